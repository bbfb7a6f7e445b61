package gateway_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/internal/gateway"
	"github.com/kedge-mcp/kedge/internal/toolsearch"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestASearchUsesTheCallersOwnRecentList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		offers := map[string]*plain{"ann": {tools: `{"name":"order_ann"}`}, "bob": {tools: `{"name":"order_bob"}`}}
		own := mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
			return offers[req.Caller.Subject].Handle(ctx, req)
		})
		h := toolsearch.Middleware(serve(t, prefixed("a", own), prefixed("b", &plain{tools: oneTool})), toolsearch.Options{})
		ann, bob := kedgetest.Connect(t, as(h, "ann"), nil), kedgetest.Connect(t, as(h, "bob"), nil)
		for range 3 {
			has(t, call(t, ann, toolsearch.Find, `{"query":"order"}`), "a_order_ann", "!bob")
			has(t, call(t, bob, toolsearch.Find, `{"query":"order"}`), "a_order_bob", "!ann")
		}
		offers["ann"].set(func(p *plain) { is(t, fmt.Sprint(p.lists), "1") })

		offers["ann"].offer(`{"name":"order_anew"}`)
		time.Sleep(30 * time.Second)
		has(t, call(t, ann, toolsearch.Find, `{"query":"order"}`), "a_order_anew", "!a_order_ann")
	})
}

func TestAnOldListCannotVouchThatAToolOnlyReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const tool, args = `{"name":"sync","annotations":{"readOnlyHint":%t}}`, `{"name":"a_sync"}`
		source := &plain{tools: fmt.Sprintf(tool, true)}
		c := kedgetest.Connect(t, toolsearch.Middleware(serve(t, prefixed("a", source), prefixed("b", &plain{})), toolsearch.Options{}), nil)
		source.set(func(p *plain) { p.delay = 3 * time.Second })
		synctest.Sleep(time.Minute)
		has(t, call(t, c, toolsearch.CallReadOnly, args), `"name":"sync"`, "!error")

		source.offer(fmt.Sprintf(tool, false))
		synctest.Sleep(time.Minute)
		has(t, call(t, c, toolsearch.CallReadOnly, args), "not marked read-only, so it has not run")
		has(t, call(t, c, toolsearch.Call, args), `"name":"sync"`, "!error")
	})
}

func TestCurationHoldsBehindASearch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := curated(t, &plain{tools: issueTool + "," + oneTool + `,{"name":"drop"}`}, gateway.Curation{
			Deny:  []string{"drop"},
			Tools: map[string]gateway.ToolRule{"create": {Fixed: object(`{"org":"acme"}`)}, "t": {Scopes: []string{"admin"}}},
		})
		h := as(toolsearch.Middleware(g, toolsearch.Options{}), "ann")
		for args, want := range map[string]string{
			`{"name":"drop"}`: "no tool named",
			`{"name":"t"}`:    "admin",
			`{"name":"create","arguments":"{\"title\":\"x\",\"org\":\"other\"}"}`: "is set by the server",
		} {
			result, err := h.Handle(t.Context(), &mcp.Request{Method: mcp.MethodCallTool, Params: object(`{"name":"call_tool","arguments":` + args + `}`)})
			has(t, fmt.Sprint(string(result.JSON()), err), want)
		}
	})
}

// BenchmarkFind searches 5,000 tools of two sources, for callers who are offered different lists.
func BenchmarkFind(b *testing.B) {
	var tools []string
	for i := range 2500 {
		tools = append(tools, fmt.Sprintf(`{"name":"get_item_%d","description":"Fetch part %d of shelf %d. %s"}`, i, i%97, i%13, strings.Repeat("More text. ", 50)))
	}
	offers := map[string]*plain{"ann": {tools: strings.Join(tools, ",")}, "bob": {tools: strings.Join(tools[1:], ",")}}
	own := mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
		return offers[req.Caller.Subject].Handle(ctx, req)
	})
	h := toolsearch.Middleware(serve(b, prefixed("a", own), prefixed("b", own)), toolsearch.Options{})
	req := &mcp.Request{Method: mcp.MethodCallTool, Params: object(`{"name":"find_tools","arguments":{"query":"fetch part 7"}}`)}
	callers := []mcp.Handler{as(h, "ann"), as(h, "bob")}
	find := func(i int) {
		if got, err := callers[i%2].Handle(b.Context(), req); err != nil || got.Get("isError") != nil {
			b.Fatal(string(got.JSON()), err)
		}
	}
	find(0)
	find(1)
	for i := 0; b.Loop(); i++ {
		find(i)
	}
}
