package oauth_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kedge-mcp/kedge/auth/oauth"
)

func TestParallelCallsShareOneSignInAndOneRefresh(t *testing.T) {
	m := newMock(t)
	tr := m.transport(oauth.Options{})
	must(t, callTogether(t.Context(), 10, tr, m.url)...)
	m.expect(1, 0)
	m.revokeAccess()
	must(t, callTogether(t.Context(), 10, tr, m.url)...)
	m.expect(1, 1)
	wantParams(t, m.signIns[0], map[string]string{"resource": m.url, "scope": "read", "code_challenge_method": "S256"})
	for _, form := range m.grants {
		wantParams(t, form, map[string]string{"resource": m.url, "client_id": "client-1"})
	}
}

func TestExpiredTokenIsNotSent(t *testing.T) {
	m := newMock(t)
	m.lifetime = -1
	tr := m.transport(oauth.Options{})
	must(t, tr.SignIn(t.Context()))
	m.with(func() { m.lifetime = 3600; clear(m.access) })
	must(t, callTogether(t.Context(), 10, tr, m.url)...)
	m.expect(1, 1)
	if len(m.tokensAtResource) != 10 {
		t.Errorf("10 calls took %d requests", len(m.tokensAtResource))
	}
}

func TestRefreshOutlivesItsRequest(t *testing.T) {
	m := newMock(t)
	tr := m.transport(oauth.Options{})
	must(t, call(t.Context(), tr, m.url))
	ctx, cancel := context.WithCancel(t.Context())
	gaveUp := make(chan struct{})
	m.with(func() {
		clear(m.access)
		m.before = func(_ http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path == "/token" {
				cancel()
				<-gaveUp
			}
			return false
		}
	})
	err := call(ctx, tr, m.url)
	close(gaveUp)
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	must(t, call(t.Context(), tr, m.url))
	m.expect(1, 1)
}

func TestIssuerOutageKeepsTheSession(t *testing.T) {
	m := newMock(t)
	tr := m.transport(oauth.Options{})
	must(t, call(t.Context(), tr, m.url))
	m.with(func() {
		clear(m.access)
		m.before = func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path == "/token" {
				http.Error(w, "failed on "+r.FormValue("refresh_token"), http.StatusBadGateway)
			}
			return r.URL.Path == "/token"
		}
	})
	wantError(t, call(t.Context(), tr, m.url), "HTTP 502")
	m.with(func() { m.before = nil })
	must(t, call(t.Context(), tr, m.url))
	m.expect(1, 1)
}

func TestStepUp(t *testing.T) {
	m := newMock(t)
	tr := m.transport(oauth.Options{})
	must(t, call(t.Context(), tr, m.url))
	must(t, callTogether(t.Context(), 10, tr, m.url+"?need=write")...)
	m.expect(2, 0)
	wantParams(t, m.signIns[1], map[string]string{"scope": "read write", "client_id": "client-1"})

	errs := make([]error, 5)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() { errs[i] = call(t.Context(), tr, fmt.Sprint(m.url, "?need=s", i)) })
	}
	wg.Wait()
	must(t, errs...)

	// The scopes also survive the death of the refresh token.
	m.with(func() { clear(m.access); clear(m.refresh) })
	must(t, call(t.Context(), tr, m.url))
	wantParams(t, m.signIns[len(m.signIns)-1], map[string]string{"scope": "read s0 s1 s2 s3 s4 write"})
}

func TestServerThatIsNeverSatisfied(t *testing.T) {
	for name, test := range map[string]struct {
		status                    int
		params                    func() string
		want                      string
		calls, signIns, refreshes int
	}{
		"one scope":  {403, func() string { return `error=insufficient_scope, scope=admin` }, "more than was granted", 3, 2, 0},
		"new scopes": {403, func() string { return `error=insufficient_scope, scope=` + rand.Text() }, "3 new tokens", 1, 3, 0},
		"any token":  {401, func() string { return `error_description="wrong audience"` }, "wrong audience", 3, 1, 1},
		"no reason":  {403, func() string { return `realm=x` }, "HTTP 403", 3, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMock(t)
			m.before = func(w http.ResponseWriter, r *http.Request) bool {
				if r.Header.Get("Authorization") == "" {
					return false
				}
				w.Header().Set("WWW-Authenticate", "Bearer "+test.params())
				w.WriteHeader(test.status)
				return true
			}
			tr := m.transport(oauth.Options{})
			for range test.calls {
				wantError(t, call(t.Context(), tr, m.url), test.want)
			}
			m.expect(test.signIns, test.refreshes)
		})
	}
}

func TestEndingASessionOpensNoBrowser(t *testing.T) {
	m := newMock(t)
	req := httptest.NewRequestWithContext(t.Context(), http.MethodDelete, m.url, nil)
	resp, err := m.transport(oauth.Options{}).RoundTrip(req)
	if err == nil {
		resp.Body.Close()
	}
	wantError(t, err, "sign in first")
	m.expect(0, 0)
}

func TestTokenStaysWithItsResource(t *testing.T) {
	m := newMock(t)
	var requests, credentials atomic.Int32
	record := func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.Header.Get("Authorization") != "" {
			credentials.Add(1)
		}
		w.WriteHeader(http.StatusUnauthorized)
	}
	other := serve(t, record)
	m.before = func(w http.ResponseWriter, r *http.Request) bool {
		switch to := r.URL.Query().Get("to"); {
		case to != "":
			http.Redirect(w, r, to, http.StatusSeeOther)
		case strings.Contains(r.URL.Path, "other"):
			record(w, r)
		default:
			return false
		}
		return true
	}
	tr := m.transport(oauth.Options{})
	must(t, call(t.Context(), tr, m.url), call(t.Context(), tr, m.url+"/"))
	for _, target := range []string{other.URL + "/mcp", m.url + "-other", m.url + "/../other"} {
		wantError(t, call(t.Context(), tr, target), "HTTP 401")
		wantError(t, call(t.Context(), tr, m.url+"?to="+url.QueryEscape(target)), "HTTP 401")
	}
	if requests.Load() != 6 || credentials.Load() != 0 {
		t.Errorf("%d of %d requests elsewhere had credentials, want 0 of 6", credentials.Load(), requests.Load())
	}
}

func TestLegacyServerTakesMessagesBesideItsStream(t *testing.T) {
	m := newMock(t)
	m.url = m.resource.URL + "/sse"
	m.prm["resource"] = m.url
	must(t, call(t.Context(), m.transport(oauth.Options{}), m.resource.URL+"/messages?session=1"))
}

func TestTokenRequestFollowsNoRedirect(t *testing.T) {
	m := newMock(t)
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the code was sent elsewhere") })
	m.metadata["token_endpoint"] = serve(t, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect).ServeHTTP).URL
	wantError(t, call(t.Context(), m.transport(oauth.Options{}), m.url), "HTTP 307")
}

func TestNewIssuerGetsNothingOfTheOld(t *testing.T) {
	m, next := newMock(t), newMock(t)
	next.access, next.registrations = m.access, 10
	tr := m.transport(oauth.Options{})
	must(t, call(t.Context(), tr, m.url))
	m.with(func() { clear(m.access); m.prm["authorization_servers"] = []string{next.issuer.URL} })
	must(t, call(t.Context(), tr, m.url))
	m.expect(1, 0)
	next.expect(1, 0)
	wantParams(t, next.grants[0], map[string]string{"client_id": "client-11"})
}

// dialOnly returns a transport that connects to s whatever the URL says.
func dialOnly(s *httptest.Server) *http.Transport {
	base := s.Client().Transport.(*http.Transport).Clone()
	base.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, s.Listener.Addr().String())
	}
	return base
}

func TestNoSignInOverPlainHTTP(t *testing.T) {
	m := newMock(t)
	m.url = "http://example.com/mcp"
	wantError(t, call(t.Context(), m.transport(oauth.Options{Base: dialOnly(m.resource)}), m.url), "plain HTTP")
	m.expect(0, 0)
}

func TestRemoteServerCannotPointAtLoopback(t *testing.T) {
	const remote = "https://example.com"
	local := newMock(t)
	for name, test := range map[string]struct{ metadata, issuer, authorize, register string }{
		"resource metadata":      {metadata: local.resource.URL},
		"issuer":                 {metadata: remote, issuer: local.issuer.URL},
		"authorization endpoint": {remote, remote, local.issuer.URL, remote},
		"registration endpoint":  {remote, remote, remote, local.issuer.URL},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/mcp" {
					w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+test.metadata+`/metadata"`)
					w.WriteHeader(http.StatusUnauthorized)
					return
				}
				reply(w, http.StatusOK, object{
					"resource": remote, "authorization_servers": []string{test.issuer},
					"issuer": remote, "code_challenge_methods_supported": []string{"S256"},
					"authorization_endpoint": test.authorize + "/authorize", "registration_endpoint": test.register + "/register",
				})
			}))
			defer server.Close()
			open := func(context.Context, string) error { return errors.New("the browser was opened") }
			tr := newTransport(t, remote+"/mcp", oauth.Options{Base: dialOnly(server), Grant: oauth.Browser{Open: open}})
			wantError(t, call(t.Context(), tr, remote+"/mcp"), "loopback or private address")
		})
	}
}

func TestServerWithoutMetadata(t *testing.T) {
	m := newMock(t)
	selfIssuing := true
	server := serve(t, m.locked(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/open":
		case r.URL.Path == "/mcp" && r.Header.Get("Authorization") == "":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/mcp":
			m.serveResource(w, r)
		case selfIssuing && !strings.Contains(r.URL.Path, ".well-known"):
			m.serveIssuer(w, r)
		default:
			http.NotFound(w, r)
		}
	}))
	m.url = server.URL + "/mcp"
	must(t, call(t.Context(), m.transport(oauth.Options{}), m.url))
	m.with(func() { selfIssuing = false })
	wantError(t, call(t.Context(), m.transport(oauth.Options{}), m.url), "may want an API key")
	m.url = server.URL + "/open"
	wantError(t, m.transport(oauth.Options{}).SignIn(t.Context()), "does not ask for a sign-in")
}
