package check_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/check"
	"github.com/kedge-mcp/kedge/internal/check/probe"
	"github.com/kedge-mcp/kedge/internal/header"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "stdio" {
		fmt.Print(os.Args[2])
		_ = kedge.ServeStdio(context.Background(), kedge.NewServer("child", "1", nil))
		return
	}
	slog.SetDefault(slog.New(slog.DiscardHandler)) // servers log the requests that they refuse
	goleak.VerifyTestMain(m)
}

const goodTool = `{"name":"find_orders","description":"Find a customer's purchases by date or product.","annotations":{"readOnlyHint":true},
	"inputSchema":{"type":"object","properties":{"customer":{"type":"string","description":"Their name or email address"}}}}`

// A server is a small one of the handshake era, written by hand so that it can
// be given any fault. As it is, it has none.
type server struct {
	// tools are the entries of the list, and hello the members of the reply to
	// initialize besides its revision.
	tools, hello string
	// fault sees each request first, and reports whether it has replied.
	fault func(*request) bool

	mu               sync.Mutex
	open             map[string]bool
	opened, requests int
	methods          []string
}

type request struct {
	*http.Request
	*server
	w    http.ResponseWriter
	body string
	m    *jsonrpc.Message
}

func (r *request) refuse(status int, text string) bool {
	http.Error(r.w, text, status)
	return true
}

func (r *request) json(format string, args ...any) bool {
	r.w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(r.w, format, args...)
	return true
}

func (r *request) reply(result string) bool {
	return r.json(`{"jsonrpc":"2.0","id":%s,"result":%s}`, r.m.ID, result)
}

func (r *request) fail(code int) bool {
	return r.json(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"no"}}`, r.m.ID, code)
}

// drop closes the connection, as a crash does.
func (r *request) drop() bool {
	conn, _, err := http.NewResponseController(r.w).Hijack()
	return err == nil && conn.Close() == nil
}

// hang sends nothing until the client has gone.
func (r *request) hang() bool {
	r.mu.Unlock()
	defer r.mu.Lock()
	<-r.Context().Done()
	return true
}

func (r *request) is(method string) bool { return r.m.Method == method }
func (r *request) session() string       { return r.Header.Get(header.Session) }

func (s *server) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	r := &request{Request: req, server: s, w: w, body: string(body)}
	r.m, _ = jsonrpc.Parse(body)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests, s.methods = s.requests+1, append(s.methods, r.m.Method)
	if s.fault == nil || !s.fault(r) {
		r.serve()
	}
}

func (r *request) serve() bool {
	switch {
	case strings.TrimSuffix(r.URL.Path, "/") != "/mcp":
		return r.refuse(http.StatusNotFound, "")
	case r.Header.Get("Origin") != "":
		return r.refuse(http.StatusForbidden, "")
	case r.is("initialize"):
		return r.initialize(r.m.Params.Text("protocolVersion"))
	case r.session() == "":
		return r.refuse(http.StatusBadRequest, "initialize first")
	case !r.open[r.session()]:
		return r.refuse(http.StatusNotFound, "no session "+r.session())
	case r.Method == http.MethodDelete:
		delete(r.open, r.session())
	case r.Method == http.MethodGet:
		return r.refuse(http.StatusMethodNotAllowed, "")
	case !r.m.IsRequest():
		r.w.WriteHeader(http.StatusAccepted)
	case r.is("ping"):
		return r.reply(`{}`)
	case r.is("tools/list"):
		return r.reply(`{"tools":[` + cmp.Or(r.tools, goodTool) + `]}`)
	case r.is("tools/call"):
		return r.reply(`{"content":[]}`)
	default:
		return r.fail(mcp.CodeMethodNotFound)
	}
	return true
}

func (r *request) initialize(revision string) bool {
	r.opened++
	id := fmt.Sprintf("s3ss10n-%d", r.opened)
	r.open[id] = true
	r.w.Header().Set(header.Session, id)
	return r.reply(fmt.Sprintf(`{"protocolVersion":%q,%s}`, revision, cmp.Or(r.hello, hello(`"tools":{}`))))
}

func hello(capabilities string) string {
	return `"capabilities":{` + capabilities + `},"serverInfo":{"name":"shop","version":"1"},"instructions":"A shop's orders."`
}

func listen(t *testing.T, h http.Handler) string {
	if s, ok := h.(*server); ok {
		s.open = map[string]bool{}
	}
	listening := httptest.NewServer(h)
	t.Cleanup(listening.Close)
	return listening.URL + "/mcp"
}

func atURL(url string) probe.Target {
	return probe.Target{URL: url, Options: options(), Connect: func(ctx context.Context, opts *client.Options) (*client.Client, error) {
		return client.Dial(ctx, url, opts)
	}}
}

// child is a server on stdio that first prints a banner.
func child(banner string) probe.Target {
	return probe.Target{Options: options(), Connect: func(ctx context.Context, opts *client.Options) (*client.Client, error) {
		cmd := exec.Command(os.Args[0], "stdio", banner)
		cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
		return client.Spawn(ctx, cmd, opts)
	}}
}

func options() client.Options {
	return client.Options{Info: mcp.Implementation{Name: "test", Version: "1"}, Logger: slog.New(slog.DiscardHandler), Header: http.Header{}}
}

func run(t *testing.T, target probe.Target, opts check.Options) *check.Report {
	t.Helper()
	e, err := probe.Run(t.Context(), target)
	if err != nil {
		t.Fatal(err)
	}
	opts.Source.URL = target.URL
	return check.Run(e, opts)
}

func ids(r *check.Report) (all []string) {
	for _, f := range r.Findings {
		all = append(all, f.ID)
	}
	return all
}

func finding(r *check.Report, id string) *check.Finding {
	for i, f := range r.Findings {
		if f.ID == id {
			return &r.Findings[i]
		}
	}
	return nil
}
