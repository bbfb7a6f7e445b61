package main

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/testenv"
)

// command returns the built binary's serve command, with state as its state directory.
func command(t *testing.T, state string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(testenv.Binary(t, "cmd/kedge"), append([]string{"serve"}, args...)...)
	cmd.Env = append(os.Environ(), "XDG_STATE_HOME="+state, "KEDGE_KEY=", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func serveDemo(t *testing.T, args ...string) *testenv.Service {
	t.Helper()
	return testenv.Serve(t, command(t, t.TempDir(), append([]string{"--demo", "--listen", "127.0.0.1:0"}, args...)...))
}

type reply struct {
	status int
	header http.Header
	body   string
}

var httpClient = http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// send makes a request with headers given as names and values. A failure is a
// reply with no status.
func send(method, url, body string, headers ...string) reply {
	response, err := open(method, url, body, headers...)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return reply{body: err.Error()}
	}
	return reply{response.StatusCode, response.Header, string(data)}
}

func open(method, url, body string, headers ...string) (*http.Response, error) {
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	return httpClient.Do(req)
}

func (r reply) expect(t *testing.T, status int, parts ...string) reply {
	t.Helper()
	if r.status != status {
		t.Fatalf("got status %d, want %d: %s", r.status, status, r.body)
	}
	for _, part := range parts {
		if !strings.Contains(r.body, part) {
			t.Fatalf("want %s in %s", part, r.body)
		}
	}
	return r
}

const (
	sessionHeader = "Mcp-Session-Id"
	initialize    = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
)

func newSession(t *testing.T, url string) string {
	t.Helper()
	return send(http.MethodPost, url, initialize).expect(t, http.StatusOK).header.Get(sessionHeader)
}

func queryCall(sql string) string {
	return `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"run_query","arguments":{"sql":"` + sql + `"}}}`
}

func query(url, session, sql string) reply {
	return send(http.MethodPost, url, queryCall(sql), sessionHeader, session)
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	s := serveDemo(t)
	for _, want := range []string{"Demo sales database", "URL       " + s.URL, "kedge list " + s.URL} {
		testenv.Eventually(t, "it prints "+want, func() bool { return strings.Contains(s.Output(), want) })
	}
	send(http.MethodGet, "http://"+s.Addr+"/healthz", "").expect(t, http.StatusOK, "ok")
	send(http.MethodGet, "http://"+s.Addr+"/readyz", "").expect(t, http.StatusOK, "ok")
	send(http.MethodPost, "http://"+s.Addr+"/", initialize).expect(t, http.StatusNotFound, "/mcp")
	send(http.MethodGet, s.URL, "", "Accept", "text/event-stream").expect(t, http.StatusMethodNotAllowed)
	send(http.MethodPost, s.URL, initialize, "Host", "mcp.example").expect(t, http.StatusForbidden, "--allow-host")
	send(http.MethodPost, s.URL, initialize, "Origin", "https://app.example").expect(t, http.StatusForbidden, "--allow-origin")

	second := command(t, t.TempDir(), "--demo", "--listen", s.Addr)
	if output, _ := second.CombinedOutput(); second.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), s.Addr+" is in use") {
		t.Errorf("on a port in use: %v: %s", second.ProcessState, output)
	}
}

func TestFlagsOpenWhatIsClosedByDefault(t *testing.T) {
	t.Parallel()
	s := serveDemo(t, "--public-url", "https://public.example/mcp", "--no-auth",
		"--allow-host", "mcp.example", "--allow-origin", "https://app.example", "--legacy-sse")
	send(http.MethodPost, s.URL, initialize, "Host", "public.example").expect(t, http.StatusOK)
	send(http.MethodPost, s.URL, initialize, "Host", "mcp.example", "Origin", "https://app.example").expect(t, http.StatusOK)
	stream, err := open(http.MethodGet, s.URL, "", "Accept", "text/event-stream", "X-Ms-Correlation-Id", "a stream is flushed when logged too")
	if err != nil {
		t.Fatal(err)
	}
	if stream.Body.Close(); stream.StatusCode != http.StatusOK {
		t.Errorf("HTTP+SSE got status %d", stream.StatusCode)
	}
}
