package portable_test

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/host"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/portable"
	"github.com/kedge-mcp/kedge/mcp"
)

// server has tools that answer with their own names, one a page.
func server(names ...string) *kedge.Server {
	s := kedge.NewServer("test", "1", &kedge.ServerOptions{PageSize: 1})
	for _, name := range names {
		tool := mcp.Tool{Name: name, Title: name, InputSchema: []byte(with(`{"type":"number","exclusiveMinimum":0}`))}
		kedge.AddTool(s, tool, func(context.Context, map[string]any) (string, error) { return name, nil })
	}
	return s
}

func send[T any](t *testing.T, h mcp.Handler, client, method, params string) (decoded T) {
	t.Helper()
	req := &mcp.Request{Method: method, Client: mcp.Client{Info: mcp.Implementation{Name: client}}}
	req.Params, _ = mcp.ParseObject([]byte(params))
	result, err := h.Handle(t.Context(), req)
	if err == nil {
		err = result.Decode(&decoded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

func list(t *testing.T, h mcp.Handler, client string) []mcp.Tool {
	t.Helper()
	return send[struct {
		Tools []mcp.Tool `json:"tools"`
	}](t, h, client, mcp.MethodListTools, "").Tools
}

func TestWhoGetsRepairs(t *testing.T) {
	for _, test := range []struct {
		client           string
		always, repaired bool
	}{{host.CopilotStudio, false, true}, {"other", true, true}, {"other", false, false}} {
		h := portable.Middleware(server("pay"), test.always)
		if got := list(t, h, test.client)[0].InputSchema; strings.Contains(string(got), "exclusive") == test.repaired {
			t.Errorf("%+v got %s", test, got)
		}
		if r := send[mcp.ToolResult](t, h, test.client, mcp.MethodCallTool, `{"name":"pay","arguments":{"p":0}}`); !r.IsError {
			t.Errorf("%+v: the real bound was not enforced", test)
		}
	}
}

func TestAliasesReachTheirToolsOnAnyReplica(t *testing.T) {
	long := strings.Repeat("x", 50)
	names := []string{"a.b", "a/b", "a_b", "A.b", "9lives", "...", long + "1" + long, long + "2" + long}
	first := list(t, portable.Middleware(server("a.b"), true), "")[0].Name
	for _, names := range [][]string{names, append(names, first)} { // the second has a tool named like an alias
		tools, replica := list(t, portable.Middleware(server(names...), true), ""), portable.Middleware(server(names...), true)
		if len(tools) != len(names) {
			t.Fatalf("%d tools of %d", len(tools), len(names))
		}
		for _, tool := range tools {
			if !regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,47}$`).MatchString(tool.Name) {
				t.Errorf("%q is not portable", tool.Name)
			}
			if r := send[mcp.ToolResult](t, replica, "", mcp.MethodCallTool, `{"name":"`+tool.Name+`"}`); r.Text() != tool.Title {
				t.Errorf("%s reached %s, not %s", tool.Name, r.Text(), tool.Title)
			}
			if tool.Title == "a.b" && (tool.Name == first) == slices.Contains(names, first) {
				t.Errorf("among %q, the alias %s became %s", names, first, tool.Name)
			}
		}
	}
}

func TestCheck(t *testing.T) {
	tool := mcp.Object{{Name: "name", Value: jsonx.Quote("天気")}, {Name: "outputSchema", Value: []byte(`{"type":"array"}`)}}
	if got, want := describe(portable.Check(tool)), "malformed-schema /inputSchema, no-items /outputSchema, odd-name /name"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
