package gateway_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/gateway"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

// search is a tool whose schema allows any name, as many do.
func search(properties string) string {
	return `{"name":"search","inputSchema":{"type":"object","additionalProperties":true,"properties":{"q":{"type":"string"},` + properties + `}}}`
}

func TestAParameterThatHasGoneIsRefused(t *testing.T) {
	bubble(t, func(t *testing.T, w kedgetest.Wire) {
		source := &plain{tools: search(`"limit":{"type":"integer"},"sort":{"items":{"additionalProperties":true,"properties":{"by":{}}}}`)}
		c := w.Connect(t, serve(t, gateway.Source{Handler: source}), nil)
		has(t, call(t, c, "search", `{"q":"x","limit":"5"}`), `{"q":"x","limit":5}`)

		source.offer(search(`"max":{"type":"integer"},"sort":{"items":{"additionalProperties":true,"properties":{}}}`))
		time.Sleep(30 * time.Second)
		has(t, call(t, c, "search", `{"q":"x","limit":5}`), "has not run", "no longer has the parameter limit", "- limit: removed", "- max: added", `"max":{"type":"integer"}`)
		has(t, call(t, c, "search", `{"sort":[{"by":"name"}]}`), "no longer has the parameter sort.by")
		has(t, call(t, c, "search", `{"q":"x","extra":1}`), `{"q":"x","extra":1}`, "!error")

		source.offer(search(`"limit":{"type":"integer"}`))
		has(t, call(t, c, "search", `{"limit":5}`), `{"limit":5}`, "!error")
	})
}

func TestASilentChangeIsAnnounced(t *testing.T) {
	bubble(t, func(t *testing.T, w kedgetest.Wire) {
		source := &plain{tools: oneTool}
		g := serve(t, gateway.Source{Handler: source})
		fingerprint := func() string {
			d, _ := g.Handle(t.Context(), &mcp.Request{Method: mcp.MethodDiscover})
			return d.Object("_meta").Text(mcp.MetaCatalog)
		}
		before, heard := fingerprint(), listen(t, w.Connect(t, g, nil), mcp.Subscription{Tools: true})
		for _, wait := range []time.Duration{time.Second, 19 * time.Second, 71 * time.Second} {
			is(t, heard(wait), "")
			source.offer(search(fmt.Sprintf(`"p%d":{}`, wait)))
			is(t, heard(30*time.Second), "tools/list_changed")
		}
		if fingerprint() == before {
			t.Error("the fingerprint has not changed")
		}
	})
}

func TestSteadyCallsNeitherListNorWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &plain{tools: oneTool, delay: time.Second}
		c := kedgetest.Connect(t, serve(t, gateway.Source{Handler: source}), nil)
		began := time.Now()
		for range 100 {
			call(t, c, "t", `{}`)
		}
		source.set(func(p *plain) { is(t, fmt.Sprint(time.Since(began), p.lists), "1m40s 6") })
	})
}

func TestANewToolCanBeCalledAtOnce(t *testing.T) {
	bubble(t, func(t *testing.T, w kedgetest.Wire) {
		source := &plain{tools: oneTool}
		c := w.Connect(t, serve(t, gateway.Source{Handler: source}), nil)
		source.offer(`{"name":"odd","inputSchema":{"type":"object","properties":{"x":{"$ref":"#/nowhere"}}}},7,{"title":"nameless"}`)
		has(t, call(t, c, "odd", `{"y":1}`), `{"y":1}`, "!error")
		is(t, keys(t, c, catalog.Tools), "odd")
	})
}

func TestACompleteCatalogueNeedsEverySource(t *testing.T) {
	g := open(t, gateway.Config{Complete: true, Sources: []gateway.Source{prefixed("a", &plain{}), prefixed("b", &plain{down: true})}})
	_, err := catalog.Fetch(t.Context(), g, mcp.Request{})
	is(t, fmt.Sprint(err), "source b: it is down")
}
