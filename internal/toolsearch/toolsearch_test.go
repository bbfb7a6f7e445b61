package toolsearch_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/host"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/portable"
	"github.com/kedge-mcp/kedge/internal/toolsearch"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type order struct {
	ID int64 `json:"id"`
}

var readOnly = mcp.ToolAnnotations{ReadOnly: true}

func add(s *kedge.Server, tool mcp.Tool) {
	kedge.AddTool(s, tool, func(_ context.Context, o order) (string, error) { return fmt.Sprint(tool.Name, " ", o.ID), nil })
}

// shop shows payroll only to those who have signed in.
func shop() *kedge.Server {
	s := kedge.NewServer("shop", "1", &kedge.ServerOptions{
		PageSize: 2,
		Visible:  func(req *mcp.Request, e kedge.Entry) bool { return e.Name != "payroll" || req.Caller != nil },
	})
	add(s, mcp.Tool{Name: "get_order", Description: "Show an order.", Annotations: readOnly})
	add(s, mcp.Tool{Name: "cancel_order", Description: "Stop an order from shipping."})
	add(s, mcp.Tool{Name: "refund", Scopes: []string{"money"}, Meta: mcp.Object{{Name: catalog.MetaExamples, Value: []byte(`["I want my cash back"]`)}}})
	add(s, mcp.Tool{Name: "payroll", Description: "Show salaries.", Annotations: readOnly})
	return s
}

// A user sends requests like its own to a Handler.
type user struct {
	*testing.T
	h    mcp.Handler
	like mcp.Request
}

func (u user) try(method, params string) (mcp.Object, error) {
	req := u.like
	req.Method = method
	req.Params, _ = mcp.ParseObject([]byte(params))
	return u.h.Handle(u.Context(), &req)
}

func (u user) send(method, params string) mcp.Object {
	u.Helper()
	result, err := u.try(method, params)
	if err != nil {
		u.Fatal(err)
	}
	return result
}

func (u user) call(tool, arguments string) (result mcp.ToolResult) {
	u.Helper()
	if err := u.send(mcp.MethodCallTool, fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments)).Decode(&result); err != nil {
		u.Fatal(err)
	}
	return result
}

func (u user) tools(holder mcp.Object) (tools []mcp.Object) {
	u.Helper()
	if err := jsonx.Unmarshal(holder.Get("tools"), &tools); err != nil {
		u.Fatal(err)
	}
	return tools
}

func (u user) list() []mcp.Object { return u.tools(u.send(mcp.MethodListTools, "")) }

func (u user) find(query string) []mcp.Object {
	u.Helper()
	found, _ := mcp.ParseObject(u.call(toolsearch.Find, fmt.Sprintf(`{"query":%q}`, query)).Structured)
	return u.tools(found)
}

func names(tools []mcp.Object) string {
	var all []string
	for _, tool := range tools {
		all = append(all, tool.Text("name"))
	}
	return strings.Join(all, " ")
}

func anyone(t *testing.T, s mcp.Handler, pinned ...string) user {
	return user{T: t, h: toolsearch.Middleware(s, toolsearch.Options{Pinned: pinned})}
}

func TestList(t *testing.T) {
	u := anyone(t, shop(), "refund", "payroll", "absent")
	for client, argumentsType := range map[string]string{"other": "object", host.CopilotStudio: "string"} {
		u.like.Client.Info.Name = client
		tools := u.list()
		if got := names(tools); got != "find_tools call_read_only_tool call_tool refund" {
			t.Fatalf("the list is %s", got)
		}
		for i, tool := range tools[:3] {
			if problems := portable.Check(tool); problems != nil {
				t.Errorf("%s has %v", tool.Text("name"), problems)
			}
			if isReadOnly := tool.Object("annotations").Get("readOnlyHint") != nil; isReadOnly != (i < 2) {
				t.Errorf("%s has the annotations %s", tool.Text("name"), tool.Get("annotations"))
			}
		}
		if got := tools[0].Text("description"); !strings.Contains(got, ": 3, covering order, refund, cancel.") {
			t.Errorf("the description is %q", got)
		}
		if got := tools[2].Object("inputSchema").Object("properties").Object("arguments").Text("type"); got != argumentsType {
			t.Errorf("%s is to give arguments as %s", client, got)
		}
	}
}

func TestFind(t *testing.T) {
	u := anyone(t, shop())
	for query, want := range map[string]string{"cancelling orders": "cancel_order get_order", "cash": "refund", "zebra": ""} {
		if got := names(u.find(query)); got != want {
			t.Errorf("%q found %q, want %q", query, got, want)
		}
	}
	found := u.find("get_order")
	if found[0].Text("callWith") != toolsearch.CallReadOnly || found[1].Text("callWith") != toolsearch.Call ||
		found[0].Object("inputSchema").Object("properties").Get("id") == nil {
		t.Errorf("found %s and %s", found[0].JSON(), found[1].JSON())
	}
	if r := u.call(toolsearch.Find, `{"query":"order","limit":"1"}`); strings.Count(r.Text(), "callWith") != 1 {
		t.Errorf("with a limit of one: %s", r.Text())
	}
	if r := u.call(toolsearch.Find, `{}`); !r.IsError || !strings.Contains(r.Text(), "query") {
		t.Errorf("with no query: %s", r.Text())
	}
}

func TestExactNameComesFirstAndResultsAreBounded(t *testing.T) {
	s := kedge.NewServer("test", "1", nil)
	add(s, mcp.Tool{Name: "order"})
	for i := range 4 {
		add(s, mcp.Tool{Name: fmt.Sprint("order", i, "_order"), Description: strings.Repeat("order ", 10_000)})
	}
	if got := names(anyone(t, s).find("order")); got != "order order0_order order1_order" {
		t.Errorf("found %s", got)
	}
}

func TestCall(t *testing.T) {
	s := shop()
	add(s, mcp.Tool{Name: toolsearch.Call})
	kedge.AddTool(s, mcp.Tool{Name: "region", InputSchema: []byte(`{"type":"object","properties":{"r":{"type":"string","x-mcp-header":"Region"}}}`)},
		func(context.Context, map[string]any) (string, error) { return "routed", nil })
	u := anyone(t, s)
	u.like.Header = http.Header{}
	for _, test := range []struct{ tool, arguments, want string }{
		{toolsearch.CallReadOnly, `{"name":"get_order","arguments":{"id":9007199254740995}}`, "get_order 9007199254740995"},
		{toolsearch.CallReadOnly, `{"name":"cancel_order","arguments":{"id":1}}`, "!not marked read-only"},
		{toolsearch.CallReadOnly, `{"name":"call_tool","arguments":{"id":1}}`, "!not marked read-only"},
		{toolsearch.Call, `{"name":"call_tool","arguments":{"id":1}}`, "call_tool 1"},
		{toolsearch.Call, `{"name":"cancel_order","arguments":"{\"id\": 9007199254740995}"}`, "cancel_order 9007199254740995"},
		{toolsearch.Call, `{"name":"region","arguments":{"r":"west"}}`, "routed"},
		{toolsearch.Call, `{"name":"region","arguments":""}`, "routed"},
		{toolsearch.Call, `{"name":"region","arguments":null}`, "routed"},
		{toolsearch.Call, `{"name":"region","arguments":"r=west"}`, "!nothing has run"},
		{toolsearch.Call, `{"name":"region","r":"west"}`, "!nothing has run"},
		{toolsearch.Call, `{"name":"cancel_order"}`, "!do not fit cancel_order"},
		{toolsearch.Call, `{"name":"absent"}`, "!no tool named"},
		{"get_order", `{"id":2}`, "get_order 2"},
	} {
		want, fails := strings.CutPrefix(test.want, "!")
		if r := u.call(test.tool, test.arguments); r.IsError != fails || !strings.Contains(r.Text(), want) {
			t.Errorf("%s %s: %s", test.tool, test.arguments, r.Text())
		}
	}
}

func TestScopesAreTheInnerTools(t *testing.T) {
	const params = `{"name":"call_tool","arguments":{"name":"refund","arguments":{"id":1}}}`
	u := anyone(t, shop())
	_, err := u.try(mcp.MethodCallTool, params)
	if lacking, ok := errors.AsType[*mcp.ScopeError](err); !ok || !slices.Equal(lacking.Scopes, []string{"money"}) {
		t.Errorf("got %v", err)
	}
	u.like.Caller = &mcp.Caller{Subject: "ana", Scopes: []string{"money"}}
	if got := u.send(mcp.MethodCallTool, params).JSON(); !strings.Contains(string(got), "refund 1") {
		t.Errorf("got %s", got)
	}
}

func TestEachCallerSearchesTheirOwnTools(t *testing.T) {
	stranger := anyone(t, shop(), "payroll")
	staff := stranger
	staff.like.Caller = &mcp.Caller{Subject: "ana"}
	for _, u := range []user{staff, stranger, staff, stranger} {
		found, called := u.call(toolsearch.Find, `{"query":"salaries"}`), u.call(toolsearch.CallReadOnly, `{"name":"payroll","arguments":{"id":1}}`)
		allowed := u.like.Caller != nil
		for _, seen := range []string{string(u.send(mcp.MethodListTools, "").JSON()), found.Text()} {
			if strings.Contains(seen, "payroll") != allowed || called.IsError == allowed {
				t.Errorf("%v saw %s and got %s", u.like.Caller, seen, called.Text())
			}
		}
	}
}

func TestChangesAreFollowed(t *testing.T) {
	s := shop()
	u := anyone(t, s)
	u.find("order")
	s.RemoveTool("cancel_order")
	add(s, mcp.Tool{Name: "get_order"}) // no longer read-only
	add(s, mcp.Tool{Name: "track_order"})
	if got := names(u.find("order")); got != "get_order track_order" {
		t.Errorf("found %s", got)
	}
	if r := u.call(toolsearch.CallReadOnly, `{"name":"get_order","arguments":{"id":1}}`); !r.IsError {
		t.Errorf("got %s", r.Text())
	}
}

func TestQuestionsProgressAndTasks(t *testing.T) {
	kedgetest.Each(t, func(t *testing.T, w kedgetest.Wire) {
		synctest.Test(t, func(t *testing.T) {
			s := kedge.NewServer("test", "1", nil)
			ship := func(ctx context.Context, o order) (string, error) {
				kedge.Progress(ctx, 1, 2, "packed")
				_, err := kedge.Roots(ctx, "roots") // the one question that every revision has
				return fmt.Sprint("shipped ", o.ID), err
			}
			kedge.AddTool(s, mcp.Tool{Name: "ship"}, ship)
			kedge.AddTool(s, mcp.Tool{Name: "ship_later", Task: mcp.TaskRequired}, ship)
			var asked, reports atomic.Int32
			c := w.Connect(t, toolsearch.Middleware(s, toolsearch.Options{}), &client.Options{
				Roots: func(context.Context) ([]mcp.Root, error) { asked.Add(1); return nil, nil },
			})
			ctx, tools := client.WithProgress(t.Context(), func(mcp.Progress) { reports.Add(1) }), []string{"ship"}
			if w.Stateless() {
				tools = append(tools, "ship_later")
			}
			for _, name := range tools {
				got, err := client.Call[string](ctx, c, toolsearch.Call, map[string]any{"name": name, "arguments": order{7}})
				if got != "shipped 7" || asked.Swap(0) != 1 || reports.Load() == 0 {
					t.Errorf("%s: got %q, %v, with %d reports", name, got, err, reports.Load())
				}
			}
		})
	})
}
