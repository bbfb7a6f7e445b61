package client_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	stateless = "2026-07-28"
	handshake = "2025-11-25"
)

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		playChild(role)
		return
	}
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

// everyWire runs test in a bubble, for each revision and transport.
func everyWire(t *testing.T, test func(*testing.T, kedgetest.Wire)) {
	kedgetest.Each(t, func(t *testing.T, w kedgetest.Wire) {
		synctest.Test(t, func(t *testing.T) { test(t, w) })
	})
}

func object(text string) mcp.Object { return expect.Must(mcp.ParseObject([]byte(text))) }

// failure checks that err is a *client.Error that mentions text.
func failure(t *testing.T, err error, text string) client.Error {
	t.Helper()
	e, ok := errors.AsType[*client.Error](err)
	if !ok || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %T %v, want a *client.Error about %q", err, err, text)
	}
	return *e
}

func code(err error) int {
	if coded, ok := errors.AsType[*mcp.Error](err); ok {
		return coded.Code
	}
	return 0
}

func toolNames(tools iter.Seq2[mcp.Tool, error]) string {
	var names []string
	for tool, err := range tools {
		names = append(names, expect.Must(tool, err).Name)
	}
	return strings.Join(names, " ")
}

// A record is a list that several goroutines add to.
type record struct {
	mu    sync.Mutex
	items []string
}

func (r *record) add(item string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.items = append(r.items, item)
}

func (r *record) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.items, " ")
}

func (r *record) count(text string) int { return strings.Count(r.String(), text) }

// trace notes the methods that a client sends.
func (r *record) trace(f client.Frame) {
	if m, _ := jsonrpc.Parse(f.Data); f.Sent && m.Method != "" {
		r.add(m.Method)
	}
}

type pair struct {
	A int64 `json:"a"`
	B int64 `json:"b"`
}

type sum struct {
	Sum int64 `json:"sum"`
}

type nameForm struct {
	Name  string `json:"name"`
	Title string `json:"title" default:"Dr"`
}

// A shop is a server with a little of everything.
type shop struct {
	*kedge.Server
	greeted, cancelled atomic.Int32
}

func newShop(opts *kedge.ServerOptions) *shop {
	s := &shop{Server: kedge.NewServer("shop", "1.0.0", opts)}
	kedge.AddTool(s.Server, mcp.Tool{Name: "add"}, func(_ context.Context, p pair) (sum, error) { return sum{p.A + p.B}, nil })
	s.tool("fail", func(context.Context) (string, error) { return "", errors.New("out of stock") })
	s.tool("greet", s.greet)
	s.tool("wait", s.wait)
	s.tool("work", func(ctx context.Context) (string, error) {
		for step := range 3 {
			kedge.Progress(ctx, float64(step+1), 3, "")
		}
		kedge.Log(ctx, mcp.LevelDebug, "fine")
		kedge.Log(ctx, mcp.LevelError, "grave")
		return "[1,2]", kedge.Notify(ctx, "notifications/shop/bell", nil)
	})
	kedge.AddResource(s.Server, mcp.Resource{URI: "shop://stock", Name: "stock"}, func(context.Context, string) (string, error) { return "plenty", nil })
	return s
}

func (s *shop) tool(name string, f func(context.Context) (string, error)) {
	kedge.AddTool(s.Server, mcp.Tool{Name: name}, func(ctx context.Context, _ struct{}) (string, error) { return f(ctx) })
}

func (s *shop) greet(ctx context.Context) (string, error) {
	form, err := kedge.Ask[nameForm](ctx, "name", "Who are you?")
	if err != nil {
		return "", err
	}
	s.greeted.Add(1)
	return form.Title + " " + form.Name, nil
}

func (s *shop) wait(ctx context.Context) (string, error) {
	select {
	case <-ctx.Done():
		s.cancelled.Add(1)
		return "", ctx.Err()
	case <-time.After(time.Hour):
		return "waited", nil
	}
}

func answerAs(name string) func(context.Context, mcp.ElicitParams) (mcp.ElicitResult, error) {
	return func(context.Context, mcp.ElicitParams) (mcp.ElicitResult, error) {
		return mcp.ElicitResult{Action: mcp.ActionAccept, Content: object(`{"name":"` + name + `"}`)}, nil
	}
}

// A script is a server that says exactly what a test wants. It returns what to
// send for each message, with $ID for the message's id, or "" to act as a plain
// handshake-era server would.
type script func(m *jsonrpc.Message) string

const silence = " "

func result(members string) string { return `{"jsonrpc":"2.0","id":$ID,"result":{` + members + `}}` }

func rpcError(code int, data string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":$ID,"error":{"code":%d,"message":"no","data":%s}}`, code, data)
}

func text(s string) string { return result(`"content":[{"type":"text","text":"` + s + `"}]`) }

var discovered = result(`"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}`)

// on is a script for one method.
func on(method, reply string) script {
	return func(m *jsonrpc.Message) string {
		if m.Method == method {
			return reply
		}
		return ""
	}
}

func (s script) reply(m *jsonrpc.Message) string {
	reply := s(m)
	switch {
	case reply != "" || !m.IsRequest():
	case m.Method == "initialize":
		reply = result(`"protocolVersion":` + string(m.Params.Get("protocolVersion")) + `,"serverInfo":{"name":"script","version":"1"},` +
			`"capabilities":{"tools":{"listChanged":true},"resources":{"subscribe":true},"logging":{}}`)
	case m.Method == mcp.MethodDiscover:
		reply = rpcError(mcp.CodeMethodNotFound, "null")
	default:
		reply = result("")
	}
	return strings.ReplaceAll(reply, "$ID", string(m.ID))
}

func (s script) serveLines(r io.Reader, w io.Writer) {
	for lines := bufio.NewScanner(r); lines.Scan(); {
		m, _ := jsonrpc.Parse([]byte(lines.Text()))
		if reply := s.reply(m); reply != "" {
			_, _ = io.WriteString(w, reply+"\n")
		}
	}
}

// connect also returns the server's end, through which to speak unasked.
func (s script) connect(t *testing.T, opts *client.Options) (*client.Client, net.Conn, error) {
	near, far := net.Pipe()
	go s.serveLines(far, far)
	c, err := client.Connect(t.Context(), near, opts)
	if err == nil {
		t.Cleanup(func() { _ = c.Close() })
	}
	return c, far, err
}

func (s script) client(t *testing.T, opts *client.Options) *client.Client {
	c, _, err := s.connect(t, opts)
	return expect.Must(c, err)
}

// overHTTP plays the script, except for the requests that intercept answers.
func (s script) overHTTP(intercept func(http.ResponseWriter, *http.Request, *jsonrpc.Message) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m, _ := jsonrpc.Parse(body)
		switch {
		case intercept != nil && intercept(w, r, m):
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case !m.IsRequest():
			s.reply(m)
			w.WriteHeader(http.StatusAccepted)
		default:
			w.Header().Set("Mcp-Session-Id", "one")
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, s.reply(m))
		}
	}
}

var plain script = func(*jsonrpc.Message) string { return "" }

// events sends part of an event stream, with $ID as in a script.
func events(w http.ResponseWriter, id []byte, stream string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, strings.ReplaceAll(stream, "$ID", string(id)))
	_ = http.NewResponseController(w).Flush()
}

func dial(t *testing.T, h http.Handler, opts client.Options) (*client.Client, error) {
	opts.HTTPClient = kedgetest.HTTPClient(t, h)
	c, err := client.Dial(t.Context(), kedgetest.URL+"?key=secret", &opts)
	if err == nil {
		t.Cleanup(func() { _ = c.Close() })
	}
	return c, err
}

// A deployment is a URL whose server can be replaced.
type deployment struct {
	current atomic.Pointer[kedge.HTTPHandler]
}

// start replaces the server with one that knows no session. Nil leaves none.
func (d *deployment) start(t *testing.T, h mcp.Handler) {
	var next *kedge.HTTPHandler
	if h != nil {
		next = kedge.NewHTTPHandler(h, nil)
		t.Cleanup(func() { _ = next.Shutdown(t.Context()) })
	}
	if old := d.current.Swap(next); old != nil {
		_ = old.Shutdown(t.Context())
	}
}

func (d *deployment) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if h := d.current.Load(); h != nil {
		h.ServeHTTP(w, r)
	} else {
		http.Error(w, "no upstream", http.StatusBadGateway)
	}
}

// changes returns what l reports until it has been quiet for a minute.
func changes(l *client.Listener) []client.Change {
	var all []client.Change
	for {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		change, err := l.Next(ctx)
		if cancel(); err != nil {
			return all
		}
		all = append(all, change)
	}
}
