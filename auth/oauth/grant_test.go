package oauth_test

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"net/http"
	"testing"

	"github.com/kedge-mcp/kedge/auth/oauth"
)

func fixed(token string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return token, nil }
}

func TestClientSecret(t *testing.T) {
	for method, want := range map[string]map[string]string{
		"client_secret_basic": {"basic": "job:hush", "client_secret": "", "scope": "read"},
		"client_secret_post":  {"basic": "", "client_secret": "hush", "client_id": "job"},
	} {
		m := newMock(t)
		m.metadata["token_endpoint_auth_methods_supported"] = []string{method}
		m.prm["authorization_servers"] = []string{m.resource.URL + "/another", m.issuer.URL + "/"}
		tr := m.transport(oauth.Options{Grant: oauth.ClientCredentials{}, Issuer: m.issuer.URL, Client: oauth.Client{ID: "job", Secret: "hush"}})
		must(t, call(t.Context(), tr, m.url))
		m.revokeAccess()
		must(t, call(t.Context(), tr, m.url))
		wantParams(t, m.grants[1], want)
	}
}

func TestSecretGoesOnlyToItsIssuer(t *testing.T) {
	m, home := newMock(t), newMock(t)
	tr := m.transport(oauth.Options{Grant: oauth.ClientCredentials{}, Issuer: home.issuer.URL, Client: oauth.Client{ID: "job", Secret: "hush"}})
	wantError(t, call(t.Context(), tr, m.url), "not from the configured issuer")
	if m.issuerRequests+home.issuerRequests > 0 {
		t.Error("an issuer was contacted")
	}
}

func TestClientKey(t *testing.T) {
	rsaKey, err1 := rsa.GenerateKey(rand.Reader, 2048)
	ecKey, err2 := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	_, edKey, err3 := ed25519.GenerateKey(rand.Reader)
	must(t, err1, err2, err3)
	type opaque struct{ crypto.Signer } // as a hardware key is
	for _, key := range []crypto.Signer{rsaKey, ecKey, edKey, opaque{rsaKey}, opaque{ecKey}} {
		m := newMock(t)
		opts := oauth.Options{Grant: oauth.ClientCredentials{}, Issuer: m.issuer.URL, Client: oauth.Client{ID: "job", Key: key, KeyID: "k"}}
		must(t, call(t.Context(), m.transport(opts), m.url))
		claims := verify(t, m.grants[0].Get("client_assertion"), key.Public())
		if claims["iss"] != "job" || claims["sub"] != "job" || claims["aud"] != m.issuer.URL || claims["exp"] == nil {
			t.Errorf("%T: %v", key, claims)
		}
	}
}

func TestWorkload(t *testing.T) {
	m := newMock(t)
	must(t, call(t.Context(), m.transport(oauth.Options{Grant: oauth.Workload{Assertion: fixed("a.b.c\r\n")}, Issuer: m.issuer.URL}), m.url))
	wantParams(t, m.grants[0], map[string]string{"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": "a.b.c", "resource": m.url})
}

func TestEnterprise(t *testing.T) {
	m, provider := newMock(t), newMock(t)
	opts := oauth.Options{
		Grant:  oauth.Enterprise{Issuer: provider.issuer.URL, Client: oauth.Client{ID: "sso", Secret: "one"}, IDToken: fixed("id")},
		Issuer: m.issuer.URL,
		Client: oauth.Client{ID: "app", Secret: "two"},
	}
	// An ordinary access token of the provider's is not passed on.
	wantError(t, call(t.Context(), m.transport(opts), m.url), "id-jag")
	wantParams(t, provider.grants[0], map[string]string{"basic": "sso:one", "subject_token": "id", "audience": m.issuer.URL, "resource": m.url})

	provider.with(func() {
		provider.before = func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path == "/token" {
				reply(w, http.StatusOK, object{"access_token": "jag", "token_type": "N_A", "issued_token_type": r.FormValue("requested_token_type")})
			}
			return r.URL.Path == "/token"
		}
	})
	must(t, call(t.Context(), m.transport(opts), m.url))
	wantParams(t, m.grants[0], map[string]string{"basic": "app:two", "assertion": "jag", "subject_token": ""})
}

func TestDPoPKeyLastsAsLongAsTheSession(t *testing.T) {
	m, file := newMock(t), tokenFile(t)
	m.dpop = true
	must(t, call(t.Context(), m.transport(oauth.Options{TokenFile: file}), m.url+"?need=read"))
	later := m.transport(oauth.Options{TokenFile: file, Grant: oauth.Stored{}})
	must(t, call(t.Context(), later, m.url))
	m.revokeAccess()
	must(t, callTogether(t.Context(), 10, later, m.url)...)
	m.expect(1, 1)
}

func TestBadOptions(t *testing.T) {
	const issuer = "https://example.com"
	for _, test := range []struct {
		opts oauth.Options
		want string
	}{
		{oauth.Options{Client: oauth.Client{ID: "a", Secret: "b"}}, "name the issuer"},
		{oauth.Options{Grant: oauth.Workload{Assertion: fixed("")}}, "name the issuer"},
		{oauth.Options{Grant: oauth.Enterprise{Issuer: issuer, Client: oauth.Client{ID: "a"}, IDToken: fixed("")}, Client: oauth.Client{ID: "a"}}, "name the issuer"},
		{oauth.Options{Grant: oauth.Workload{}, Issuer: issuer}, "Assertion"},
		{oauth.Options{Grant: oauth.Enterprise{}}, "IDToken"},
		{oauth.Options{Grant: oauth.ClientCredentials{}}, "secret or key"},
		{oauth.Options{Issuer: issuer, Client: oauth.Client{Secret: "b"}}, "client's id"},
		{oauth.Options{Issuer: "http://example.com"}, "plain HTTP"},
		{oauth.Options{Client: oauth.Client{MetadataURL: issuer}}, "have a path"},
		{oauth.Options{Grant: oauth.Browser{RedirectURL: "http://example.com/callback"}}, "on loopback"},
	} {
		_, err := oauth.NewTransport(issuer, &test.opts)
		wantError(t, err, test.want)
	}
	_, err := oauth.NewTransport("example.com/mcp", nil)
	wantError(t, err, "must look like")
}
