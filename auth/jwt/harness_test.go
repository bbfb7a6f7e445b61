package jwt_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/auth/jwt"
	"github.com/kedge-mcp/kedge/internal/testissuer"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

type claims = testissuer.Claims

// Every connection in these tests is in memory, whatever the URL.
const issuerURL, audience = "http://localhost/realms/shop", "https://mcp.example.com/mcp"

func transportTo(t *testing.T, h http.Handler) *http.Transport {
	return kedgetest.HTTPClient(t, h).Transport.(*http.Transport)
}

// A server has one tool, which says who called it.
type server struct {
	t       *testing.T
	handler http.Handler
	log     bytes.Buffer
}

func serve(t *testing.T, a auth.Authenticator, err error) *server {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	tools := kedge.NewServer("who", "1", nil)
	kedge.AddTool(tools, mcp.Tool{Name: "who"}, func(ctx context.Context, _ struct{}) (string, error) {
		c := kedge.RequestFrom(ctx).Caller
		return fmt.Sprint(c.Subject, " at ", c.Issuer, " ", c.Scopes, " ", c.Claims.Text("name")), nil
	})
	s := &server{t: t}
	plain := func(_ []string, a slog.Attr) slog.Attr {
		return slog.String(a.Key, strings.ReplaceAll(a.Value.String(), `"`, "'"))
	}
	log := slog.New(slog.NewTextHandler(&s.log, &slog.HandlerOptions{ReplaceAttr: plain}))
	s.handler = kedge.NewHTTPHandler(tools, &kedge.HTTPOptions{Auth: a, PublicURL: audience, Logger: log})
	return s
}

// start serves with a Verifier for a new issuer.
func start(t *testing.T, opts jwt.Options) (*server, *testissuer.Issuer) {
	issuer := testissuer.New(issuerURL)
	opts.Transport = transportTo(t, issuer)
	v, err := jwt.New(issuerURL, audience, &opts)
	return serve(t, v, err), issuer
}

func (s *server) call(token string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodPost, audience, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"who",`+
		`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`))
	r.Header = http.Header{"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"who"}}
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, r)
	return w
}

// admits checks that token gets in, and what the tool then says.
func (s *server) admits(token, says string) {
	s.t.Helper()
	if w := s.call(token); w.Code != http.StatusOK || !strings.Contains(w.Body.String(), says) {
		s.t.Fatalf("got %d %s, want %q; the log:\n%s", w.Code, w.Body, says, &s.log)
	}
}

// refuses checks the status, and that the log has the reason and none of the
// token. It returns the challenge.
func (s *server) refuses(token string, status int, reason string) string {
	s.t.Helper()
	s.log.Reset()
	w := s.call(token)
	logged, challenge := s.log.String(), w.Header().Get("WWW-Authenticate")
	if w.Code != status || !strings.Contains(logged, reason) {
		s.t.Fatalf("got %d, want %d and %q in the log:\n%s", w.Code, status, reason, logged)
	}
	for part := range strings.SplitSeq(token, ".") {
		if len(part) > 8 && strings.Contains(logged+w.Body.String()+challenge, part) {
			s.t.Fatalf("the token is quoted in:\n%s%s", logged, w.Body)
		}
	}
	if status == http.StatusServiceUnavailable && (challenge != "" || w.Header().Get("Retry-After") == "") {
		s.t.Fatalf("a 503 should have Retry-After and no challenge: %v", w.Header())
	}
	return challenge
}
