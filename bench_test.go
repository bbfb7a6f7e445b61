package kedge_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge"
)

// discard is a ResponseWriter that keeps only the size of the body.
type discard struct {
	header http.Header
	size   int
}

func (d *discard) Header() http.Header { return d.header }
func (*discard) WriteHeader(int)       {}
func (d *discard) Write(p []byte) (int, error) {
	d.size = len(p)
	return len(p), nil
}

// BenchmarkCall times Kedge's own share of a small call, without net/http's.
// The module in bench/ times whole servers, beside their rivals.
func BenchmarkCall(b *testing.B) {
	h := kedge.NewHTTPHandler(newShop(nil), nil)
	post := func(body string, headers ...string) *http.Request {
		req := httptest.NewRequestWithContext(b.Context(), http.MethodPost, "http://127.0.0.1:8080/mcp", strings.NewReader(body))
		headers = append(headers, "Content-Type", "application/json", "Accept", "application/json, text/event-stream")
		for i := 0; i < len(headers); i += 2 {
			req.Header.Set(headers[i], headers[i+1])
		}
		return req
	}
	run := func(name, body string, headers ...string) {
		b.Run(name, func(b *testing.B) {
			first := httptest.NewRecorder()
			if h.ServeHTTP(first, post(body, headers...)); !strings.Contains(first.Body.String(), `"text":"hello"`) {
				b.Fatal(first.Body)
			}
			req, w, reader := post(body, headers...), &discard{header: http.Header{}}, strings.NewReader(body)
			req.Body = io.NopCloser(reader)
			b.ReportAllocs()
			for b.Loop() {
				reader.Reset(body)
				if h.ServeHTTP(w, req); w.size != first.Body.Len() {
					b.Fatal("the reply changed")
				}
			}
		})
	}
	const withInfo = `{"name":"echo","arguments":{"text":"hello"},"_meta":{"io.modelcontextprotocol/clientInfo":{"name":"raw","version":"1"}}}`
	run("stateless", request(1, "tools/call", withMeta(withInfo, "{}")), "Mcp-Protocol-Version", stateless, "Mcp-Method", "tools/call", "Mcp-Name", "echo")

	started := httptest.NewRecorder()
	h.ServeHTTP(started, post(initialize(handshake, "{}")))
	run("session", request(1, "tools/call", callEcho), "Mcp-Protocol-Version", handshake, "Mcp-Session-Id", started.Header().Get("Mcp-Session-Id"))
}
