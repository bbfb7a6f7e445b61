package kedge_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestPagination(t *testing.T) {
	expect.Bubble(t, "tools come in one page by default", func(t *testing.T) {
		s := newShop(nil)
		for i := range 3000 {
			addTool(s.Server, fmt.Sprint("tool", i))
		}
		expect.Lacks(t, serve(t, s, nil).ask("tools/list", "{}", "{}").is(t, 200, "tool999").text(), "nextCursor")
	})
	expect.Bubble(t, "other pages fit a host's smallest reply", func(t *testing.T) {
		s := kedge.NewServer("wordy", "1", nil)
		for i := range 100 {
			kedge.AddPrompt(s, mcp.Prompt{Name: fmt.Sprint(i), Description: strings.Repeat("x", 10_000)}, thank)
		}
		expect.Equal(t, len(serve(t, s, nil).ask("prompts/list", "{}", "{}").is(t, 200, "nextCursor").text()) < 450_000, true)
		expect.Equal(t, len(all(kedgetest.Connect(t, s, nil).Prompts(t.Context()))), 100)
	})
	expect.Bubble(t, "a cursor survives changes", func(t *testing.T) {
		s := kedge.NewServer("paged", "1", &kedge.ServerOptions{PageSize: 2})
		for _, name := range []string{"d", "c", "b", "a", "e"} {
			addTool(s, name)
		}
		var names string
		for tool, err := range kedgetest.Connect(t, s, nil).Tools(t.Context()) {
			names += expect.Must(tool, err).Name
			s.RemoveTool(tool.Name)
		}
		expect.Equal(t, names, "abcde")
		serve(t, s, nil).ask("tools/list", `{"cursor":"made up"}`, "{}").is(t, 200, "-32602", "list again")
	})
}

func TestEntriesVaryByCaller(t *testing.T) {
	expect.Bubble(t, "a hidden one cannot be reached", func(t *testing.T) {
		s := newShop(&kedge.ServerOptions{Visible: func(req *mcp.Request, e kedge.Entry) bool {
			return req.Caller.Subject == "owner" || e.Name == "shop://{+any}"
		}})
		kedge.AddTemplate(s.Server, mcp.Template{URITemplate: "shop://{+any}"}, func(context.Context, map[string]string) (string, error) { return "", nil })
		guest := serve(t, s, &kedge.HTTPOptions{Auth: byName})
		for _, c := range []struct{ method, params, shown string }{
			{"tools/list", "{}", "echo"},
			{"resources/list", "{}", "terms"},
			{"resources/templates/list", "{}", "orders"},
			{"prompts/list", "{}", "thank"},
			{"tools/call", callEcho, "hello"},
			{"tools/call", `{"name":"ecko"}`, "echo"},
			{"resources/read", watchTerms, "contents"},
			{"resources/read", `{"uri":"shop://orders/1"}`, "contents"},
			{"prompts/get", `{"name":"thank","arguments":{"name":"x"}}`, "messages"},
			{"completion/complete", `{"ref":{"type":"ref/prompt","name":"thank"},"argument":{"name":"tone","value":""}}`, "wry"},
			{"subscriptions/listen", `{"notifications":{"resourceSubscriptions":["shop://terms"]}}`, "terms"},
		} {
			guest.with("User", "owner").ask(c.method, c.params, "{}").is(t, 200, c.shown)
			expect.Lacks(t, guest.ask(c.method, c.params, "{}").text(), c.shown)
		}
	})
}

func TestChangesAreMerged(t *testing.T) {
	expect.Bubble(t, "and the last is never lost", func(t *testing.T) {
		s := newShop(nil)
		changes := serve(t, s, nil).session(handshake, "{}").get()
		count := func() int { return strings.Count(changes.text(), "tools/list_changed") }
		for i := range 500 {
			addTool(s.Server, fmt.Sprint("tool", i))
			synctest.Sleep(time.Millisecond)
		}
		during := count()
		s.RemoveTool("tool0")
		synctest.Sleep(time.Second)
		if during > 6 || count() != during+1 {
			t.Fatalf("%d notifications in half a second, and %d after", during, count()-during)
		}
		addTool(s.Server, "tool1") // the same as before
		synctest.Sleep(time.Second)
		expect.Equal(t, count(), during+1)
	})
}

func TestMistakesInRegistrationAreNamed(t *testing.T) {
	text := func(context.Context, words) (string, error) { return "", nil }
	for want, register := range map[string]func(*kedge.Server){
		`tool "two words"`: func(s *kedge.Server) { addTool(s, "two words") },
		`"type":"object"`: func(s *kedge.Server) {
			kedge.AddTool(s, mcp.Tool{Name: "t", InputSchema: []byte(`{"type":"array"}`)}, text)
		},
		"must return structured": func(s *kedge.Server) {
			kedge.AddTool(s, mcp.Tool{Name: "t", OutputSchema: []byte(`{"type":"object"}`)}, text)
		},
		"no field receives {id}": func(s *kedge.Server) { kedge.AddTemplate(s, mcp.Template{URITemplate: "a://{id}"}, text) },
		"needs a scheme": func(s *kedge.Server) {
			kedge.AddResource(s, mcp.Resource{URI: "terms"}, func(context.Context, string) (string, error) { return "", nil })
		},
	} {
		t.Run(want, func(t *testing.T) {
			defer func() { expect.InOrder(t, fmt.Sprint(recover()), want) }()
			register(kedge.NewServer("s", "1", nil))
		})
	}
}
