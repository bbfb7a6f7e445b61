package oauth_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/auth/oauth"
)

const (
	tenant = "11111111-2222-3333-4444-555555555555"
	api    = "api://66666666-7777-8888-9999-000000000000"
)

// newEntra returns a mock with the habits of Entra ID's multi-tenant endpoint.
func newEntra(t *testing.T, scopes ...string) (m *mock, issuer string) {
	m = newMock(t)
	issuer = m.issuer.URL + "/organizations/v2.0"
	m.prm["authorization_servers"], m.prm["scopes_supported"] = []string{issuer}, scopes
	m.metadata["issuer"] = m.issuer.URL + "/{tenantid}/v2.0"
	m.metadata["cloud_instance_name"] = "microsoftonline.com"
	m.metadata["token_endpoint_auth_methods_supported"] = []string{"client_secret_post", "private_key_jwt", "client_secret_basic"}
	delete(m.metadata, "registration_endpoint")
	delete(m.metadata, "code_challenge_methods_supported")
	m.before = func(w http.ResponseWriter, r *http.Request) bool {
		refused := r.FormValue("resource") != ""
		if refused {
			reply(w, http.StatusBadRequest, object{"error": "invalid_target", "error_description": "AADSTS9010010"})
		}
		return refused
	}
	return m, issuer
}

var entraClient = oauth.Client{ID: "app"}

func TestEntraUser(t *testing.T) {
	m, _ := newEntra(t, api+"/read")
	m.answer = func(v url.Values) { v.Set("iss", m.issuer.URL+"/"+tenant+"/v2.0") }
	wantError(t, call(t.Context(), m.transport(oauth.Options{}), m.url), "http://localhost on any port, and give its client id")

	tr := m.transport(oauth.Options{Client: entraClient})
	must(t, call(t.Context(), tr, m.url), call(t.Context(), tr, m.url+"?need=write"))
	m.revokeAccess()
	must(t, call(t.Context(), tr, m.url))
	m.expect(2, 1)
	both := api + "/read " + api + "/write offline_access"
	wantParams(t, m.signIns[0], map[string]string{"scope": api + "/read offline_access", "code_challenge_method": "S256", "prompt": ""})
	wantParams(t, m.signIns[1], map[string]string{"scope": both})
	wantParams(t, m.grants[2], map[string]string{"scope": both})
	if redirect := m.signIns[0].Get("redirect_uri"); !strings.HasPrefix(redirect, "http://localhost:") {
		t.Errorf("redirect_uri = %q", redirect)
	}
}

func TestEntraDefaultScopeGivesWay(t *testing.T) {
	m, _ := newEntra(t, api+"/.default")
	must(t, call(t.Context(), m.transport(oauth.Options{Client: entraClient}), m.url+"?need=write"))
	wantParams(t, m.signIns[0], map[string]string{"scope": api + "/.default offline_access"})
	wantParams(t, m.signIns[1], map[string]string{"scope": api + "/write offline_access"})
}

func TestEntraProgram(t *testing.T) {
	m, issuer := newEntra(t, api+"/read")
	must(t,
		call(t.Context(), m.transport(oauth.Options{Issuer: issuer, Grant: oauth.ClientCredentials{}, Client: oauth.Client{ID: "app", Secret: "hush"}}), m.url),
		call(t.Context(), m.transport(oauth.Options{Issuer: issuer, Grant: oauth.Workload{Assertion: fixed("a.b.c")}, Client: entraClient}), m.url),
	)
	wantParams(t, m.grants[0], map[string]string{"scope": api + "/.default"})
	wantParams(t, m.grants[1], map[string]string{"scope": api + "/.default", "grant_type": "client_credentials", "client_assertion": "a.b.c"})
}

func TestEntraTokenIsForTheServersOwnAPI(t *testing.T) {
	const mail = "https://graph.example.com/Mail.Read"
	m, _ := newEntra(t, "Mail.Read")
	wantError(t, call(t.Context(), m.transport(oauth.Options{Client: entraClient}), m.url), "for which API")

	m, _ = newEntra(t, mail)
	wantError(t, call(t.Context(), m.transport(oauth.Options{Client: entraClient}), m.url), "may be another service")
	m.expect(0, 0)
	must(t, call(t.Context(), m.transport(oauth.Options{Client: entraClient, Scopes: []string{mail}}), m.url))

	// Nor can the server change the API later.
	m, _ = newEntra(t, api+"/read")
	tr := m.transport(oauth.Options{Client: entraClient, Scopes: []string{"read"}})
	must(t, call(t.Context(), tr, m.url))
	wantError(t, call(t.Context(), tr, m.url+"?need="+mail), "is for one API")
	m.with(func() { clear(m.access); m.prm["scopes_supported"] = []string{mail} })
	must(t, call(t.Context(), tr, m.url))
	wantParams(t, m.grants[1], map[string]string{"scope": api + "/read offline_access"})
}
