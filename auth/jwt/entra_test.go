package jwt_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge/auth/jwt"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/testissuer"
)

// The tokens and documents here are shaped as Microsoft's documentation
// describes. None comes from a live tenant.

const (
	home, partner, outsider = "aaaaaaaa-0000-0000-0000-000000000001", "aaaaaaaa-0000-0000-0000-000000000002", "aaaaaaaa-0000-0000-0000-000000000003"
	api, app, user          = "bbbbbbbb-0000-0000-0000-000000000001", "cccccccc-0000-0000-0000-000000000001", "dddddddd-0000-0000-0000-000000000001"
	authority               = "http://localhost"
)

func v1Issuer(tenant string) string { return "https://sts.windows.net/" + tenant + "/" }
func v2Issuer(tenant string) string { return authority + "/" + tenant + "/v2.0" }

// Each version has its own keys here, to show that a token meets its own metadata.
func entraKeys() (v1, v2, ofOutsider testissuer.Key) {
	v1, v2, ofOutsider = testissuer.RSAKey("one"), testissuer.RSAKey("two"), testissuer.RSAKey("theirs")
	v2.Fields, ofOutsider.Fields = claims{"issuer": v2Issuer("{tenantid}")}, claims{"issuer": v2Issuer(outsider)}
	return v1, v2, ofOutsider
}

func entraDocument(w http.ResponseWriter, r *http.Request) {
	v1, v2, ofOutsider := entraKeys()
	tenant, rest, _ := strings.Cut(r.URL.Path[1:], "/")
	keys := authority + "/" + tenant + "/discovery"
	tenant = strings.NewReplacer("organizations", "{tenantid}", "shop.onmicrosoft.com", home).Replace(tenant)
	doc, ok := map[string]claims{
		".well-known/openid-configuration":      {"issuer": v1Issuer(tenant), "jwks_uri": keys + "/keys"},
		"v2.0/.well-known/openid-configuration": {"issuer": v2Issuer(tenant), "jwks_uri": keys + "/v2.0/keys"},
		"discovery/keys":                        {"keys": []claims{v1.Public()}},
		"discovery/v2.0/keys":                   {"keys": []claims{v2.Public(), ofOutsider.Public()}},
	}[rest]
	if !ok {
		w.WriteHeader(http.StatusNotFound)
	}
	body, _ := jsonx.Marshal(doc)
	_, _ = w.Write(body)
}

func startEntra(t *testing.T, tenant string, opts jwt.EntraOptions) (*server, *jwt.Verifier) {
	opts.Authority, opts.Transport = authority, transportTo(t, http.HandlerFunc(entraDocument))
	v, err := jwt.Entra(tenant, strings.ToUpper(api), &opts)
	return serve(t, v, err), v
}

func entraClaims(tenant string) claims {
	now := time.Now().Unix()
	return claims{"tid": tenant, "oid": user, "sub": "pairwise", "scp": "Data.Read", "iat": now, "nbf": now, "exp": now + 4500, "aio": "x", "uti": "x"}
}

func v1Token(tenant string, changes claims) string {
	key, _, _ := entraKeys()
	c := entraClaims(tenant).With(claims{"ver": "1.0", "iss": v1Issuer(tenant), "aud": "api://" + api, "appid": app, "appidacr": "1"})
	return key.Sign(c.With(changes), claims{"x5t": key.ID})
}

func v2Claims(tenant string) claims {
	return entraClaims(tenant).With(claims{"ver": "2.0", "iss": v2Issuer(tenant), "aud": api, "azp": app, "azpacr": "1"})
}

func v2Token(tenant string, changes claims) string {
	_, key, _ := entraKeys()
	return key.Sign(v2Claims(tenant).With(changes), nil)
}

func TestEntra(t *testing.T) {
	for _, tenant := range []string{home, "Shop.onmicrosoft.com"} {
		expect.Bubble(t, "one tenant, "+tenant, func(t *testing.T) {
			s, v := startEntra(t, tenant, jwt.EntraOptions{})
			same := user + " at " + v2Issuer(home)
			s.admits(v1Token(home, nil), same+" [Data.Read]")
			s.admits(v1Token(home, claims{"aud": api}), same)
			s.admits(v2Token(home, claims{"scp": "Data.Read Data.Write", "roles": []string{"Admin"}}), same+" [Data.Read Data.Write Admin]")
			s.admits(v2Token(home, claims{"scp": nil, "roles": []string{"Data.Read.All"}, "idtyp": "app"}), "[Data.Read.All]")
			expect.Equal(t, v.Resource().Issuers[0], v2Issuer(home))
			expect.Equal(t, s.refuses("", 401, "no credentials"), `Bearer scope="api://`+api+`/.default", `+metadata)

			s.refuses(v2Token(outsider, nil), 401, outsider)
			s.refuses(v1Token(outsider, nil), 401, outsider)
			s.refuses(v2Token(outsider, claims{"iss": v2Issuer(home)}), 401, "tenant was '"+outsider)
			s.refuses(v2Token(home, claims{"aud": "00000003-0000-0000-c000-000000000000"}), 401, "audience was")
			s.refuses(v2Token(home, claims{"aud": audience}), 401, "expected 'api://"+api+" or "+api)
			s.refuses(v2Token(home, claims{"iss": v1Issuer(home)}), 401, "issuer was")
			s.refuses(v2Token(home, claims{"ver": "1.0", "iss": v1Issuer(home)}), 401, "does not publish")
			s.refuses(v2Token(home, claims{"ver": nil}), 401, "version was")
			s.refuses(v2Token(home, claims{"oid": nil}), 401, "oid")
			s.refuses(v2Token(home, claims{"scp": nil}), 401, "neither scp nor roles")
			s.refuses(v2Token(home, claims{"scp": nil, "azp": nil, "roles": []string{"Admin"}}), 401, "ID token")
			s.refuses(v2Token(home, claims{"nonce": "n"}), 401, "ID token")
		})
	}
	expect.Bubble(t, "several tenants", func(t *testing.T) {
		s, v := startEntra(t, "organizations", jwt.EntraOptions{Tenants: []string{home, strings.ToUpper(partner)}})
		s.admits(v2Token(home, nil), v2Issuer(home))
		s.admits(v2Token(partner, nil), v2Issuer(partner))
		s.admits(v1Token(partner, nil), v2Issuer(partner))
		expect.Equal(t, v.Resource().Issuers[0], v2Issuer("organizations"))

		_, _, ofOutsider := entraKeys()
		s.refuses(v2Token(outsider, nil), 401, "tenant was '"+outsider)
		s.refuses(v2Token(home, claims{"iss": v2Issuer(partner)}), 401, "issuer was")
		s.refuses(v2Token(home, claims{"iss": v2Issuer("{tenantid}")}), 401, "issuer was")
		s.refuses(ofOutsider.Sign(v2Claims(home), nil), 401, "signs only for")
	})
	expect.Bubble(t, "scopes are asked for by their long names", func(t *testing.T) {
		s, _ := startEntra(t, home, jwt.EntraOptions{AppURI: "api://shop", Options: jwt.Options{
			Scopes: []string{"Data.Write"}, Implies: map[string][]string{"Data.Write.All": {"Data.Write"}},
		}})
		expect.Equal(t, s.refuses(v2Token(home, nil), 403, "Data.Write"), `Bearer error="insufficient_scope", scope="api://shop/Data.Write", `+metadata)
		s.admits(v1Token(home, claims{"aud": "api://shop", "scp": "Data.Write"}), user)
		s.admits(v2Token(home, claims{"scp": nil, "roles": []string{"Data.Write.All"}}), user)
	})
}

func TestBadEntraSetUp(t *testing.T) {
	for _, c := range []struct {
		tenant, client string
		opts           *jwt.EntraOptions
		want           string
	}{
		{"common", api, nil, "every organization"},
		{"organizations", api, &jwt.EntraOptions{Tenants: []string{"shop.com"}}, "a GUID"},
		{home, api, &jwt.EntraOptions{Tenants: []string{partner}}, `give "organizations"`},
		{v2Issuer(home), api, nil, "Directory (tenant) ID"},
		{home, "api://" + api, nil, "Application (client) ID"},
		{home, api, &jwt.EntraOptions{Options: jwt.Options{Scopes: []string{"api://x/Read"}}}, "name alone"},
		{home, api, &jwt.EntraOptions{Authority: "http://login.example.com"}, "only on loopback"},
	} {
		if _, err := jwt.Entra(c.tenant, c.client, c.opts); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
