package oauth_test

import (
	"cmp"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lestrrat-go/jwx/v4/jws"
	"golang.org/x/oauth2"

	"github.com/kedge-mcp/kedge/auth/oauth"
	"github.com/kedge-mcp/kedge/internal/jsonx"
)

type object = map[string]any

// A mock is an issuer and an MCP server on loopback. The issuer checks PKCE and
// rotates refresh tokens; the server echoes a request's body to a caller who has
// the scopes in its "need" parameter.
type mock struct {
	t                *testing.T
	issuer, resource *httptest.Server
	url              string // the MCP endpoint

	mu               sync.Mutex
	metadata, prm    object
	lifetime         int // of access tokens, in seconds
	dpop             bool
	before           func(w http.ResponseWriter, r *http.Request) (handled bool)
	answer           func(url.Values) // edits an authorization response
	codes            map[string]url.Values
	access, refresh  map[string]issued
	signIns, grants  []url.Values
	registrations    int
	issuerRequests   int
	tokensAtResource []string
}

type issued struct{ scope, key string }

func newMock(t *testing.T) *mock {
	m := &mock{t: t, lifetime: 3600, codes: map[string]url.Values{}, access: map[string]issued{}, refresh: map[string]issued{}}
	m.issuer, m.resource = serve(t, m.locked(m.serveIssuer)), serve(t, m.locked(m.serveResource))
	m.url = m.resource.URL + "/mcp"
	m.prm = object{"resource": m.url, "authorization_servers": []string{m.issuer.URL}, "scopes_supported": []string{"read"}}
	m.metadata = object{
		"issuer":                           m.issuer.URL,
		"authorization_endpoint":           m.issuer.URL + "/authorize",
		"token_endpoint":                   m.issuer.URL + "/token",
		"registration_endpoint":            m.issuer.URL + "/register",
		"code_challenge_methods_supported": []string{"S256"},
	}
	return m
}

func serve(t *testing.T, h http.HandlerFunc) *httptest.Server {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s
}

func (m *mock) locked(h http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.before == nil || !m.before(w, r) {
			h(w, r)
		}
	}
}

func reply(w http.ResponseWriter, status int, body object) {
	data, _ := jsonx.Marshal(body)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(data)
}

func (m *mock) serveIssuer(w http.ResponseWriter, r *http.Request) {
	m.issuerRequests++
	switch {
	case strings.HasSuffix(r.URL.Path, "/.well-known/openid-configuration"):
		reply(w, http.StatusOK, m.metadata)
	case r.URL.Path == "/register":
		m.registrations++
		reply(w, http.StatusCreated, object{"client_id": fmt.Sprint("client-", m.registrations)})
	case r.URL.Path == "/authorize":
		query, code := r.URL.Query(), rand.Text()
		m.signIns, m.codes[code] = append(m.signIns, query), query
		answer := url.Values{"code": {code}, "state": query["state"]}
		if m.answer != nil {
			m.answer(answer)
		}
		http.Redirect(w, r, query.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
	case r.URL.Path == "/token":
		m.serveToken(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (m *mock) serveToken(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm()
	form := maps.Clone(r.PostForm)
	if id, secret, ok := r.BasicAuth(); ok {
		form.Set("basic", id+":"+secret)
	}
	grant, valid, renewable := issued{scope: form.Get("scope")}, true, true
	if m.dpop {
		if grant.key, valid = m.checkProof(w, r, ""); !valid {
			reply(w, http.StatusBadRequest, object{"error": "use_dpop_nonce"})
			return
		}
	}
	m.grants = append(m.grants, form)
	switch form.Get("grant_type") {
	case "authorization_code":
		asked := m.codes[form.Get("code")]
		grant.scope = asked.Get("scope")
		valid = asked.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(form.Get("code_verifier")) &&
			asked.Get("redirect_uri") == form.Get("redirect_uri")
	case "refresh_token":
		old, known := m.refresh[form.Get("refresh_token")]
		delete(m.refresh, form.Get("refresh_token"))
		grant.scope, valid = old.scope, known && old.key == grant.key
	default:
		renewable = false
	}
	if !valid {
		reply(w, http.StatusBadRequest, object{"error": "invalid_grant", "error_description": "no good: " + form.Get("refresh_token")})
		return
	}
	access, refresh := "access-"+rand.Text(), "refresh-"+rand.Text()
	m.access[access], m.refresh[refresh] = grant, grant
	body := object{"access_token": access, "token_type": m.scheme(), "expires_in": m.lifetime}
	if renewable {
		body["refresh_token"] = refresh
	}
	reply(w, http.StatusOK, body)
}

func (m *mock) scheme() string {
	if m.dpop {
		return "DPoP"
	}
	return "Bearer"
}

func (m *mock) serveResource(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/metadata" {
		reply(w, http.StatusOK, m.prm)
		return
	}
	challenge := func(status int, params string) {
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`%s resource_metadata="%s/metadata", %s`, m.scheme(), m.resource.URL, params))
		w.WriteHeader(status)
	}
	token := strings.TrimPrefix(r.Header.Get("Authorization"), m.scheme()+" ")
	if token != "" {
		m.tokensAtResource = append(m.tokensAtResource, token)
	}
	grant, known := m.access[token]
	if !known {
		challenge(http.StatusUnauthorized, `error="invalid_token", error_description="unknown: `+token+`"`)
		return
	}
	if m.dpop {
		if key, ok := m.checkProof(w, r, token); !ok || key != grant.key {
			challenge(http.StatusUnauthorized, `error="use_dpop_nonce"`)
			return
		}
	}
	need := r.URL.Query().Get("need")
	has := func(scope string) bool { return scope == need || strings.HasSuffix(scope, "/"+need) }
	if need != "" && !slices.ContainsFunc(strings.Fields(grant.scope), has) {
		challenge(http.StatusForbidden, `error="insufficient_scope", scope="`+need+`"`)
		return
	}
	_, _ = io.Copy(w, r.Body)
}

// checkProof returns the thumbprint of a DPoP proof's key, and whether the proof
// has the nonce of the server that it was sent to.
func (m *mock) checkProof(w http.ResponseWriter, r *http.Request, token string) (string, bool) {
	proof := []byte(r.Header.Get("DPoP"))
	message, err := jws.Parse(proof)
	if err != nil {
		m.t.Errorf("DPoP proof: %v", err)
		return "", false
	}
	key, _ := message.Signatures()[0].ProtectedHeaders().JWK()
	claims := verify(m.t, string(proof), key)
	var hash any
	if sum := sha256.Sum256([]byte(token)); token != "" {
		hash = base64.RawURLEncoding.EncodeToString(sum[:])
	}
	if claims["htm"] != r.Method || claims["htu"] != "http://"+r.Host+r.URL.Path || claims["ath"] != hash {
		m.t.Errorf("the proof for %s claims %v", r.URL, claims)
	}
	thumbprint, _ := key.Thumbprint(crypto.SHA256)
	w.Header().Set("DPoP-Nonce", r.Host)
	return string(thumbprint), claims["nonce"] == r.Host
}

func verify(t *testing.T, jwt string, key any) (claims object) {
	message, err := jws.Parse([]byte(jwt))
	if err == nil {
		alg, _ := message.Signatures()[0].ProtectedHeaders().Algorithm()
		_, err = jws.Verify([]byte(jwt), jws.WithKey(alg, key))
	}
	if err != nil || jsonx.Unmarshal(message.Payload(), &claims) != nil {
		t.Errorf("bad JWT: %v", err)
	}
	return claims
}

// with runs f while the servers are idle.
func (m *mock) with(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

func (m *mock) revokeAccess() { m.with(func() { clear(m.access) }) }

// expect checks how often the user was asked, and how often a token refreshed.
func (m *mock) expect(signIns, refreshes int) {
	m.t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	got := 0
	for _, form := range m.grants {
		if form.Has("refresh_token") {
			got++
		}
	}
	if len(m.signIns) != signIns || got != refreshes {
		m.t.Errorf("%d sign-ins and %d refreshes, want %d and %d", len(m.signIns), got, signIns, refreshes)
	}
}

// transport returns a transport for m, by default with a user who agrees at once.
func (m *mock) transport(opts oauth.Options) *oauth.Transport {
	m.t.Helper()
	if opts.Grant == nil {
		opts.Grant = oauth.Browser{Open: agree}
	}
	return newTransport(m.t, m.url, opts)
}

func newTransport(t *testing.T, server string, opts oauth.Options) *oauth.Transport {
	t.Helper()
	tr, err := oauth.NewTransport(server, &opts)
	must(t, err)
	t.Cleanup(tr.CloseIdleConnections)
	return tr
}

func agree(ctx context.Context, page string) error {
	_, _, err := visit(ctx, page)
	return err
}

func visit(ctx context.Context, page string) (http.Header, string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, page, nil)
	if err != nil {
		return nil, "", err
	}
	resp, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(req)
	if err != nil {
		return nil, "", err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return resp.Header, string(text), err
}

// call posts a body that can be read only once, and expects it back.
func call(ctx context.Context, tr *oauth.Transport, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, io.MultiReader(strings.NewReader("hello")))
	if err != nil {
		return err
	}
	resp, err := tr.Client().Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if body, err := io.ReadAll(resp.Body); string(body) != "hello" {
		return cmp.Or(err, fmt.Errorf("HTTP %d: %q", resp.StatusCode, body))
	}
	return nil
}

// callTogether makes n calls at once, and returns their errors.
func callTogether(ctx context.Context, n int, tr *oauth.Transport, url string) []error {
	errs := make([]error, n)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() { errs[i] = call(ctx, tr, url) })
	}
	wg.Wait()
	return errs
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := cmp.Or(errs...); err != nil {
		t.Fatal(err)
	}
}

// wantError also checks that the error holds none of the mock's tokens.
func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
	if strings.Contains(err.Error(), "access-") || strings.Contains(err.Error(), "refresh-") {
		t.Errorf("a token is in the error %v", err)
	}
}

func wantParams(t *testing.T, got url.Values, want map[string]string) {
	t.Helper()
	for name, value := range want {
		if got.Get(name) != value {
			t.Errorf("%s = %q, want %q", name, got.Get(name), value)
		}
	}
}
