package gateway_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/gateway"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// bubble runs test in each era, on a fake clock.
func bubble(t *testing.T, test func(t *testing.T, w kedgetest.Wire)) {
	for _, w := range []kedgetest.Wire{{Revision: "2025-11-25"}, {}} {
		t.Run(fmt.Sprint("stateless=", w.Stateless()), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, w) })
		})
	}
}

func open(t testing.TB, c gateway.Config) *gateway.Gateway {
	t.Helper()
	g, err := gateway.New(c, slog.New(slog.NewTextHandler(t.Output(), nil)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.Close)
	return g
}

func serve(t testing.TB, sources ...gateway.Source) *gateway.Gateway {
	t.Helper()
	return open(t, gateway.Config{Sources: sources})
}

func prefixed(name string, h mcp.Handler) gateway.Source {
	return gateway.Source{Name: name, Handler: h, Prefix: name + "_"}
}

// as has every request to h come from one caller.
func as(h mcp.Handler, subject string, scopes ...string) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
		known := *req
		known.Caller = &mcp.Caller{Issuer: "test", Subject: subject, Scopes: scopes}
		return h.Handle(ctx, &known)
	})
}

// newShop returns a server with one of everything, whose answers give its name.
func newShop(name string) *kedge.Server {
	type word struct {
		Word string `json:"word" enum:"anchor,rope"`
	}
	s := kedge.NewServer(name, "1", &kedge.ServerOptions{Instructions: "This is " + name + "."})
	say := func(context.Context, struct{}) (string, error) { return name, nil }
	kedge.AddTool(s, mcp.Tool{Name: "whoami", Description: "Say who."}, say)
	kedge.AddTool(s, mcp.Tool{Name: "slow", Task: mcp.TaskOptional}, say)
	kedge.AddTool(s, mcp.Tool{Name: "link"}, func(context.Context, struct{}) ([]mcp.Content, error) {
		return []mcp.Content{
			mcp.Link(mcp.Resource{URI: "shop://words/rope", Name: "rope"}),
			mcp.Embed(mcp.ResourceContents{URI: "shop://private/key", Text: "sesame"}),
			mcp.Link(mcp.Resource{URI: "https://shop.example/", Name: "site"}),
		}, nil
	})
	kedge.AddTool(s, mcp.Tool{Name: "ask"}, func(ctx context.Context, _ struct{}) (string, error) {
		answer, err := kedge.Ask[word](ctx, "word", "Which?")
		if err == nil {
			kedge.Progress(ctx, 1, 1, "done")
		}
		return name + " " + answer.Word, err
	})
	for _, uri := range []string{"shop://sign", "shop://private/key", "ui://" + name} {
		kedge.AddResource(s, mcp.Resource{URI: uri, Name: uri}, func(context.Context, string) (string, error) { return name, nil })
	}
	withWord := func(_ context.Context, w word) (string, error) { return name + " " + w.Word, nil }
	kedge.AddTemplate(s, mcp.Template{URITemplate: "shop://words/{word}", Name: "word"}, withWord)
	kedge.AddPrompt(s, mcp.Prompt{Name: "pitch"}, withWord)
	kedge.AddMethod(s, "shop/hours", func(context.Context, struct{}) (map[string]int, error) { return map[string]int{"opens": 9}, nil })
	return s
}

// A plain is a server as others write them: it announces nothing and checks
// nothing. A call returns the parameters and headers that it got.
type plain struct {
	mu    sync.Mutex
	tools string
	delay time.Duration
	down  bool
	lists int
}

func (p *plain) set(change func(p *plain)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(p)
}

func (p *plain) offer(tools string) { p.set(func(p *plain) { p.tools = tools }) }

func (p *plain) Handle(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	p.mu.Lock()
	tools, delay, down := p.tools, p.delay, p.down
	if req.Method == mcp.MethodListTools {
		p.lists++
	}
	p.mu.Unlock()
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	switch {
	case down:
		return nil, errors.New("it is down")
	case req.Method == mcp.MethodDiscover:
		return object(`{"capabilities":{"tools":{},"future":{"x":1}}}`), nil
	case req.Method == mcp.MethodListTools:
		return object(`{"tools":[` + tools + `]}`), nil
	case req.Method == mcp.MethodCallTool:
		got := string(req.Params.JSON())
		if len(req.Header) > 0 {
			got += fmt.Sprint(" ", req.Header)
		}
		result, err := mcp.NewObject(mcp.ToolResult{Content: []mcp.Content{mcp.Text(got)}})
		return result.With("future", []byte("9007199254740995")), err
	}
	return nil, mcp.MethodNotFound(req.Method)
}

func object(text string) mcp.Object {
	o, err := mcp.ParseObject([]byte(text))
	if err != nil {
		panic(err)
	}
	return o
}

// send returns the result as JSON, or the error.
func send(t *testing.T, c *client.Client, method, params string) string {
	result, err := c.Request(t.Context(), method, object(params))
	if err != nil {
		return "error: " + err.Error()
	}
	return string(result.JSON())
}

// call returns the text of a tool's result, or the error.
func call(t *testing.T, c *client.Client, name, args string) string {
	text, err := client.Call[string](t.Context(), c, name, json.RawMessage(args))
	if err != nil {
		return "error: " + err.Error()
	}
	return text
}

func read(t *testing.T, c *client.Client, uri string) string {
	return send(t, c, mcp.MethodReadResource, fmt.Sprintf(`{"uri":%q}`, uri))
}

// keys returns the names or URIs in a list.
func keys(t *testing.T, c *client.Client, l *catalog.List) string {
	t.Helper()
	result, err := l.Fetch(t.Context(), c, mcp.Request{})
	if err != nil {
		t.Fatal(err)
	}
	entries, _ := l.Parse(result)
	var all []string
	for _, e := range entries {
		all = append(all, e.Text(l.Key))
	}
	return strings.Join(all, " ")
}

func is(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// has wants each part in got, except those that start with !, which must not be.
func has(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(got, text) == absent {
			t.Errorf("want %s in %s", part, got)
		}
	}
}

// listen returns a function that waits, and gives the changes since it last ran.
func listen(t *testing.T, c *client.Client, want mcp.Subscription) (heard func(wait time.Duration) string) {
	t.Helper()
	l, err := c.Listen(t.Context(), want)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return func(wait time.Duration) string {
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		defer cancel()
		var all []string
		for change, err := l.Next(ctx); err == nil; change, err = l.Next(ctx) {
			if change.Missed {
				t.Error("the stream broke")
			}
			all = append(all, strings.TrimPrefix(change.Method, "notifications/")+change.URI)
		}
		slices.Sort(all)
		return strings.Join(slices.Compact(all), " ")
	}
}
