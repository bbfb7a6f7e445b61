package connector_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/auth/jwt"
	"github.com/kedge-mcp/kedge/internal/connector"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	public = "https://mcp.example.com/sales/mcp"
	apiID  = "00001111-aaaa-2222-bbbb-3333cccc4444"
)

func listen(t *testing.T, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

// issuer publishes metadata under any path, with extra members.
func issuer(t *testing.T, extra string) string {
	return listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path, ok := strings.CutSuffix(r.URL.Path, "/.well-known/openid-configuration")
		if !ok {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, `{"issuer":"%s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token"%s}`, "http://"+r.Host+path, extra)
	}))
}

func handler(t *testing.T, who auth.Authenticator, publicURL string) http.Handler {
	s := kedge.NewServer("shop", "1", nil)
	kedge.AddTool(s, mcp.Tool{Name: "ping"}, func(context.Context, struct{}) (string, error) { return "", nil })
	h := kedge.NewHTTPHandler(s, &kedge.HTTPOptions{Auth: who, PublicURL: publicURL, Logger: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { _ = h.Shutdown(context.Background()) })
	return h
}

func refusing(status int) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
}

// generate returns the two files, without their layout. It can reach only loopback.
func generate(t *testing.T, h http.Handler, a connector.Auth) (definition, properties string, err error) {
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, addr string) (net.Conn, error) {
		if !strings.HasPrefix(addr, "127.0.0.1:") {
			return nil, fmt.Errorf("%s is not deployed yet", addr)
		}
		return new(net.Dialer).DialContext(ctx, network, addr)
	}}
	c := connector.Connector{URL: expect.Must(connector.ParsePublicURL(public)), Auth: a}
	server := connector.Server{Public: c.URL, Transport: transport}
	if h != nil {
		server.URL = expect.Must(url.Parse(listen(t, h) + "/mcp"))
	}
	if _, err := c.Auth.Discover(t.Context(), server); err != nil {
		return "", "", err
	}
	c.Describe(nil)
	dir := t.TempDir()
	if err := c.Write(dir, false); err != nil {
		t.Fatal(err)
	}
	read := func(i int) string { return string(jsonx.Canonical(expect.Must(os.ReadFile(connector.Paths(dir)[i])))) }
	return read(0), read(1), nil
}

func TestEachKindIsFoundWithoutCredentials(t *testing.T) {
	login := issuer(t, `,"scopes_supported":["openid","offline_access"]`)
	cloud := issuer(t, `,"cloud_instance_name":"example","scopes_supported":["offline_access"]`)
	tokens := expect.Must(jwt.New(login, public, &jwt.Options{Scopes: []string{"read"}}))
	entra := func(tenant string, opts jwt.EntraOptions) http.Handler {
		opts.Authority = cloud
		return handler(t, expect.Must(jwt.Entra(tenant, apiID, &opts)), public)
	}
	named := jwt.EntraOptions{Scopes: []string{"Data.Read"}}
	oauth := []string{
		`"security":[{"oauth2_auth":["read","offline_access"]}]`, `"scopes":{"offline_access":"offline_access","read":"read"}`,
		`"flow":"accessCode"`, `"tokenUrl":"` + login + `/token"`, `"identityProvider":"oauth2"`, `"scopes":["read","offline_access"]`,
		`"authorizationUrl":{"value":"` + login + `/authorize"}`, `"refreshUrl":{"value":"` + login + `/token"}`,
	}
	key := []string{`"api_key":{"in":"header","name":"X-API-Key","type":"apiKey"}`, `"security":[{"api_key":[]}]`, `"api_key":{"type":"securestring"`}
	protected, open := handler(t, tokens, public), handler(t, nil, "")
	for name, c := range map[string]struct {
		server http.Handler
		given  connector.Auth
		want   []string
	}{
		"open":                    {server: open, want: []string{`"security":[],"securityDefinitions":{}`, `"connectionParameters":{}`}},
		"key":                     {server: handler(t, expect.Must(auth.Keys(auth.Key{Name: "a", Secret: strings.Repeat("k", 20)})), public), want: key},
		"401 on every path":       {server: refusing(401), want: key},
		"key checked by a proxy":  {open, connector.Auth{KeyHeader: "Ocp-Key"}, []string{`"name":"Ocp-Key"`}},
		"key in place of tokens":  {protected, connector.Auth{Kind: connector.APIKey}, key},
		"OAuth, not yet deployed": {server: protected, want: oauth},
		"OAuth, no public URL":    {server: handler(t, tokens, ""), want: oauth},
		"OAuth, no challenge": {server: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				w.WriteHeader(http.StatusUnauthorized)
			} else {
				protected.ServeHTTP(w, r)
			}
		}), want: oauth},
		"OAuth, no server": {nil, connector.Auth{Issuer: login, Scopes: []string{"read"}, ClientID: "studio"}, append(oauth, `"clientId":"studio"`)},
		"Entra": {server: entra("contoso.example", named), want: []string{
			`"identityProvider":"aad"`, `"scopes":["Data.Read"]`, `"security":[{"oauth2_auth":["Data.Read"]}]`, `"tenantId":{"value":"contoso.example"}`,
			`"loginUri":{"value":"` + cloud + `"}`, `"resourceUri":{"value":"api://` + apiID + `"}`, `"AzureActiveDirectoryResourceId":"api://` + apiID + `"`,
		}},
		"Entra, several tenants": {server: entra("organizations", jwt.EntraOptions{Tenants: []string{apiID}}), want: []string{
			`"tenantId":{"value":"common"}`, `"scopes":[]`, `"scopes":{}`, `"resourceUri":{"value":"api://` + apiID + `"}`,
		}},
		"Entra, a scope by its short name": {entra("contoso.example", named), connector.Auth{Scopes: []string{"Data.Write"}}, []string{
			`"scopes":["Data.Write"]`, `"resourceUri":{"value":"api://` + apiID + `"}`,
		}},
		"Entra as plain OAuth": {entra("contoso.example", named), connector.Auth{Kind: connector.OAuth}, []string{
			`"identityProvider":"oauth2"`, `"scopes":["api://` + apiID + `/Data.Read","offline_access"]`,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			definition, properties, err := generate(t, c.server, c.given)
			if err != nil {
				t.Fatal(err)
			}
			expect.Contains(t, definition+properties, c.want...)
			expect.Contains(t, definition, `"host":"mcp.example.com"`, `"paths":{"/sales/mcp":{"post":`, `"x-ms-agentic-protocol":"mcp-streamable-1.0"`, `"parameters":[]`)
		})
	}
}

func TestWhatCannotWorkIsRefused(t *testing.T) {
	login, cloud := issuer(t, ""), issuer(t, `,"cloud_instance_name":"example"`)
	tokens := func(issuer, publicURL string) http.Handler {
		return handler(t, expect.Must(jwt.New(issuer, publicURL, nil)), publicURL)
	}
	for want, c := range map[string]struct {
		server http.Handler
		given  connector.Auth
	}{
		"say so with --auth":         {server: refusing(403)},
		"HTTP 502":                   {server: refusing(502)},
		"give it with --issuer":      {refusing(401), connector.Auth{Kind: connector.OAuth}},
		"authorization-code flow":    {server: tokens(issuer(t, `,"grant_types_supported":["client_credentials"]`), public)},
		"authorization-server metad": {server: tokens(listen(t, refusing(500)), public)},
		"Check that --public-url":    {server: tokens(login, "https://mcp.example.com/other")},
		"is not Entra ID":            {tokens(login, public), connector.Auth{Kind: connector.Entra}},
		"give a scope in full":       {nil, connector.Auth{Issuer: cloud + "/t/v2.0", Scopes: []string{"Data.Read"}}},
		"for one API":                {nil, connector.Auth{Issuer: cloud + "/t/v2.0", Scopes: []string{"api://a/x", "api://b/x"}}},
		"a GUID":                     {nil, connector.Auth{Issuer: cloud + "/t/v2.0", Scopes: []string{"api://a/x"}, ClientID: "a~secret"}},
	} {
		_, _, err := generate(t, c.server, c.given)
		expect.Contains(t, fmt.Sprint(err), want)
	}
}

func TestPublicURLs(t *testing.T) {
	for text, want := range map[string]string{
		"http://example.com/hunter2": "https://", "https://u:hunter2@example.com": "credentials", "https://example.com/?key=hunter2": "credentials",
		"https://localhost/hunter2": "this machine", "https://[2001:db8::1]/mcp": "host name", "": "https://",
	} {
		_, err := connector.ParsePublicURL(text)
		if expect.Contains(t, fmt.Sprint(err), want); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the error quotes the URL: %v", err)
		}
	}
}

func TestDescribe(t *testing.T) {
	info := expect.Must(jsonx.Marshal(mcp.Implementation{Name: "x", Title: "Ventes d’été (\x1b2031) for the whole company"}))
	c := connector.Connector{URL: expect.Must(url.Parse(public))}
	described := c.Describe(&mcp.Discovery{Instructions: "Line\none. " + strings.Repeat("é ", 400), Meta: mcp.Object{{Name: mcp.MetaServerInfo, Value: info}}})
	if !described || c.Name != "Ventes d été 2031 for the" || !strings.HasPrefix(c.Description, "Line one. é") || len([]rune(c.Description)) != 499 {
		t.Errorf("described: %v, as %q: %q", described, c.Name, c.Description)
	}
}
