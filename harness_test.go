package kedge_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/mcp"
	"github.com/kedge-mcp/kedge/store"
)

// This file lets tests speak to a server in raw bytes, inside a synctest bubble.

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

const (
	handshake = "2025-11-25"
	stateless = "2026-07-28"
	// canAnswer declares every kind of question.
	canAnswer = `{"elicitation":{"form":{},"url":{}},"sampling":{},"roots":{}}`
)

// output collects what a server writes.
type output struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.data.Write(p)
}

// text returns all that has been written, once the server has nothing left to do.
func (o *output) text() string {
	synctest.Wait()
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.data.String()
}

// A reply is an HTTP response, which may still be open.
type reply struct {
	output
	status int
	header http.Header
	hangUp context.CancelFunc
	ended  chan struct{}
}

func (r *reply) Header() http.Header    { return r.header }
func (r *reply) WriteHeader(status int) { r.status = status }
func (r *reply) Flush()                 {}

func (r *reply) open() bool {
	synctest.Wait()
	select {
	case <-r.ended:
		return false
	default:
		return true
	}
}

// is checks the status and the body.
func (r *reply) is(t *testing.T, status int, parts ...string) *reply {
	t.Helper()
	text := r.text()
	if r.status != status {
		t.Fatalf("status %d, want %d: %.2000s", r.status, status, text)
	}
	expect.InOrder(t, text, parts...)
	return r
}

// last returns the last message in the body.
func (r *reply) last(t *testing.T) mcp.Object {
	t.Helper()
	text := r.text()
	if _, rest, streamed := strings.CutLast(text, "data: {"); streamed {
		text, _, _ = strings.Cut("{"+rest, "\n")
	}
	message, err := mcp.ParseObject([]byte(text))
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return message
}

func (r *reply) lastEventID() string {
	_, rest, _ := strings.CutLast(r.text(), "\nid: ")
	id, _, _ := strings.Cut(rest, "\n")
	return id
}

// A web is a client of one replica, with the headers that it sends every time.
type web struct {
	t       *testing.T
	handler *kedge.HTTPHandler
	headers []string
}

func serve(t *testing.T, h mcp.Handler, opts *kedge.HTTPOptions) web {
	handler := kedge.NewHTTPHandler(h, opts)
	t.Cleanup(func() {
		now, cancel := context.WithCancel(context.Background())
		cancel()
		_ = handler.Shutdown(now) // it reports the calls that a test left open
	})
	return web{t, handler, []string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}}
}

// replicas serves each handler as one replica of a group.
func replicas(t *testing.T, a, b mcp.Handler) (web, web) {
	opts := &kedge.HTTPOptions{Store: store.NewMemory(), Auth: byName, LegacySSE: true}
	first, second := serve(t, a, opts), serve(t, b, opts)
	synctest.Sleep(time.Second)
	return first, second
}

// byName believes the User header.
var byName = auth.Func(func(r *http.Request) (*mcp.Caller, error) {
	return &mcp.Caller{Issuer: "test", Subject: r.Header.Get("User")}, nil
})

// with adds headers, as names and values. An empty value removes one.
func (w web) with(headers ...string) web {
	w.headers = append(w.headers[:len(w.headers):len(w.headers)], headers...)
	return w
}

// at moves the client to another replica.
func (w web) at(replica web) web {
	w.handler = replica.handler
	return w
}

func (w web) do(method, query string, body io.Reader) *reply {
	ctx, cancel := context.WithCancel(w.t.Context())
	req := httptest.NewRequestWithContext(ctx, method, "http://127.0.0.1:8080/mcp"+query, body)
	for i := 0; i < len(w.headers); i += 2 {
		if req.Header.Set(w.headers[i], w.headers[i+1]); w.headers[i+1] == "" {
			req.Header.Del(w.headers[i])
		}
	}
	r := &reply{status: http.StatusOK, header: http.Header{}, hangUp: cancel, ended: make(chan struct{})}
	go func() {
		defer close(r.ended)
		w.handler.ServeHTTP(r, req)
	}()
	synctest.Wait()
	return r
}

func (w web) post(body string) *reply { return w.do(http.MethodPost, "", strings.NewReader(body)) }
func (w web) get() *reply             { return w.do(http.MethodGet, "", nil) }
func (w web) delete() *reply          { return w.do(http.MethodDelete, "", nil) }

// send posts a handshake-era request with id 1.
func (w web) send(method, params string) *reply { return w.post(request(1, method, params)) }

// session returns a client that has been through the handshake.
func (w web) session(revision, capabilities string) web {
	w.t.Helper()
	r := w.post(initialize(revision, capabilities)).is(w.t, 200)
	w = w.with("Mcp-Session-Id", r.header.Get("Mcp-Session-Id"))
	w.post(initialized).is(w.t, 202)
	return w
}

// ask posts a stateless-era request, with the headers that mirror it.
func (w web) ask(method, params, capabilities string) *reply {
	object, _ := mcp.ParseObject([]byte(params))
	target := (&mcp.Request{Method: method, Params: object}).Target()
	return w.with("Mcp-Protocol-Version", stateless, "Mcp-Method", method, "Mcp-Name", target).
		post(request(1, method, withMeta(params, capabilities)))
}

const initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`

func initialize(revision, capabilities string) string {
	return request(0, "initialize", fmt.Sprintf(`{"protocolVersion":%q,"capabilities":%s,"clientInfo":{"name":"raw","version":"1"}}`, revision, capabilities))
}

func request(id int, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, id, method, params)
}

func cancellation(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id)
}

func response(id json.RawMessage, result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, id, result)
}

// withMeta adds what the stateless era requires to params.
func withMeta(params, capabilities string) string {
	object, _ := mcp.ParseObject([]byte(params))
	meta := object.Object("_meta").
		With("io.modelcontextprotocol/protocolVersion", []byte(`"`+stateless+`"`)).
		With("io.modelcontextprotocol/clientCapabilities", []byte(capabilities))
	return string(object.With("_meta", meta.JSON()).JSON())
}

// A pipe is a client on stdio.
type pipe struct {
	output
	stdin  *io.PipeWriter
	exited chan error
}

func serveStream(t *testing.T, h mcp.Handler) *pipe {
	r, w := io.Pipe()
	p := &pipe{stdin: w, exited: make(chan error, 1)}
	go func() { p.exited <- kedge.ServeStream(t.Context(), h, r, p) }()
	t.Cleanup(func() {
		_ = w.Close()
		synctest.Sleep(time.Minute)
	})
	return p
}

// say writes lines, and returns what the server says in return.
func (p *pipe) say(lines ...string) string {
	before := len(p.text())
	_, _ = io.WriteString(p.stdin, strings.Join(lines, "\n")+"\n")
	return p.text()[before:]
}
