package stores_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/mcp"
)

const patience = 30 * time.Second

// A replica is a server on a store of its own opening.
type replica struct {
	*kedge.HTTPHandler
	t *testing.T
}

func startReplica(t *testing.T, spec string, opts kedge.HTTPOptions) *replica {
	s := kedge.NewServer("counter", "1.0.0", nil)
	tool := func(name string, fn func(context.Context) (any, error)) {
		kedge.AddTool(s, mcp.Tool{Name: name, Description: "For tests.", Task: mcp.TaskOptional}, func(ctx context.Context, _ struct{}) (string, error) {
			value, err := fn(ctx)
			return fmt.Sprintf("(%v)", value), err
		})
	}
	tool("plain", func(ctx context.Context) (any, error) {
		kedge.Log(ctx, mcp.LevelInfo, "an info line")
		kedge.Log(ctx, mcp.LevelError, "an error line")
		c := kedge.RequestFrom(ctx).Client
		return fmt.Sprint(c.Info.Name, " ", c.Info.Version, " ", c.Revision, " ", c.Capabilities.Elicitation != nil), nil
	})
	tool("count", func(ctx context.Context) (any, error) {
		return kedge.UpdateSessionValue(ctx, "count", func(n int) int { return n + 1 })
	})
	tool("confirm", func(ctx context.Context) (any, error) {
		return kedge.Ask[struct {
			Sure bool `json:"sure"`
		}](ctx, "sure", "Are you sure?")
	})
	kedge.AddResource(s, mcp.Resource{URI: "test://notes", Name: "notes"}, func(context.Context, string) (string, error) { return "", nil })

	opts.Store, opts.Logger = open(t, spec), slog.New(slog.DiscardHandler)
	r := &replica{kedge.NewHTTPHandler(s, &opts), t}
	t.Cleanup(func() {
		_ = r.Shutdown(context.Background())
		_ = opts.Store.Close()
	})
	return r
}

type response struct {
	*httptest.ResponseRecorder
	t *testing.T
}

// send takes further headers as names and values in turn.
func (r *replica) send(ctx context.Context, method, session, body string, headers ...string) response {
	req := httptest.NewRequestWithContext(ctx, method, "http://localhost/mcp", strings.NewReader(body))
	req.Header.Set("Mcp-Session-Id", session)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	r.ServeHTTP(w, req)
	return response{w, r.t}
}

func (r *replica) request(session, method, params string, headers ...string) response {
	return r.send(r.t.Context(), http.MethodPost, session, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params), headers...)
}

// stateless sends a request of 2026-07-28 about target, with the members of its params.
func (r *replica) stateless(method, target, members, capabilities string) response {
	return r.request("", method, `{`+members+`,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",
		"io.modelcontextprotocol/clientCapabilities":`+capabilities+`}}`,
		"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", method, "Mcp-Name", target)
}

const (
	canAnswer = `{"elicitation":{"form":{}}}`
	canPoll   = `{"elicitation":{"form":{}},"extensions":{"` + mcp.ExtensionTasks + `":{}}}`
	sure      = `{"action":"accept","content":{"sure":true}}`
)

// confirm calls that tool and, given a request state, answers its question.
func (r *replica) confirm(state string) response {
	members := `"name":"confirm"`
	if state != "" {
		members += `,"requestState":"` + state + `","inputResponses":{"sure":` + sure + `}`
	}
	return r.stateless("tools/call", "confirm", members, canAnswer)
}

// member returns the text of a member of the result.
func (r response) member(name string) string {
	message, _ := mcp.ParseObject(r.Body.Bytes())
	return message.Object("result").Text(name)
}

func (r *replica) call(session, tool string) response {
	return r.request(session, "tools/call", `{"name":"`+tool+`"}`)
}

func (r *replica) end(session string) response {
	return r.send(r.t.Context(), http.MethodDelete, session, "")
}

func (r *replica) initialize() response {
	return r.request("", "initialize", `{"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}},"clientInfo":{"name":"host","version":"7"}}`)
}

func (r *replica) newSession() string {
	r.t.Helper()
	return r.initialize().is(200).Header().Get("Mcp-Session-Id")
}

func (r response) is(status int, parts ...string) response {
	r.t.Helper()
	if r.Code != status {
		r.t.Fatalf("got status %d; want %d\n%s", r.Code, status, r.Body)
	}
	for _, part := range parts {
		if !strings.Contains(r.Body.String(), part) {
			r.t.Fatalf("the response lacks %s\n%s", part, r.Body)
		}
	}
	return r
}

// stream opens a GET stream over a real connection, and reads up to the given text.
func (r *replica) stream(session, lastEventID, until string) {
	r.t.Helper()
	server := httptest.NewServer(r)
	defer server.Close()
	req, _ := http.NewRequest(http.MethodGet, server.URL, nil)
	req.Header = http.Header{"Mcp-Session-Id": {session}, "Mcp-Protocol-Version": {"2025-11-25"}, "Last-Event-Id": {lastEventID}}
	server.Client().Timeout = patience
	resp, err := server.Client().Do(req)
	if err != nil {
		r.t.Fatal(err)
	}
	defer resp.Body.Close()
	var seen strings.Builder
	for !strings.Contains(seen.String(), until) {
		if _, err := io.CopyN(&seen, resp.Body, 1); err != nil {
			r.t.Fatalf("the stream lacks %q: %v\n%s", until, err, &seen)
		}
	}
}
