package main

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kedge-mcp/kedge/internal/testenv"
	"github.com/kedge-mcp/kedge/internal/testissuer"
)

func writeFile(t *testing.T, data []byte) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func serveWith(t *testing.T, variable string, args ...string) *testenv.Service {
	t.Helper()
	cmd := command(t, t.TempDir(), append([]string{"--demo", "--listen", "127.0.0.1:0"}, args...)...)
	cmd.Env = append(cmd.Env, variable)
	return testenv.Serve(t, cmd)
}

func awaitLog(t *testing.T, s *testenv.Service, text string) {
	t.Helper()
	testenv.Eventually(t, "it prints "+text, func() bool { return strings.Contains(s.Output(), text) })
}

func TestAPIKeys(t *testing.T) {
	t.Parallel()
	// As Windows PowerShell saves a file.
	keys, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte("ada  open-sesame-for-ada==\r\n\r\n# spare\r\nbob\topen-sesame-for-bob\r\n"))
	s := serveWith(t, "KEDGE_API_KEY=open-sesame-for-all\n", "--api-keys", writeFile(t, keys), "--public-url", "https://public.example",
		"--rate-limit", "2", "--allow-origin", "https://app.example")
	awaitLog(t, s, "Access    3 API keys")

	send(http.MethodGet, "http://"+s.Addr+"/healthz", "").expect(t, http.StatusOK)
	send(http.MethodOptions, s.URL, "", "Origin", "https://app.example", "Access-Control-Request-Method", "POST").expect(t, http.StatusNoContent)
	send(http.MethodPost, s.URL, initialize).expect(t, http.StatusUnauthorized)
	send(http.MethodPost, s.URL, initialize, "X-API-Key", "open-sesame-for-eve").expect(t, http.StatusUnauthorized)
	send(http.MethodPost, s.URL, initialize, "Authorization", "open-sesame-for-all").expect(t, http.StatusOK)
	session := send(http.MethodPost, s.URL, initialize, "X-API-Key", "open-sesame-for-ada==").expect(t, http.StatusOK).header.Get(sessionHeader)
	as := func(key string) reply {
		return send(http.MethodPost, s.URL, queryCall("SELECT 6*7"), sessionHeader, session, "Authorization", "Bearer "+key)
	}
	as("open-sesame-for-bob").expect(t, http.StatusNotFound)
	as("open-sesame-for-ada==").expect(t, http.StatusOK, "42")
	if as("open-sesame-for-ada==").expect(t, http.StatusTooManyRequests).header.Get("Retry-After") == "" {
		t.Error("got no Retry-After")
	}
	awaitLog(t, s, "over the limit")
	if strings.Contains(s.Output(), "sesame") {
		t.Error("a key is in the log")
	}
}

func TestAKeyHoldsTheScopesOnItsLine(t *testing.T) {
	t.Parallel()
	config := writeFile(t, []byte("version: 1\nsources:\n  sales: {demo: true, scopes: [sales.read, sales.eu]}\n"))
	keys := writeFile(t, []byte("ada open-sesame-for-ada scope=sales.read scope=sales.eu\nbob open-sesame-for-bob scope=sales.read\n"))
	s := testenv.Serve(t, command(t, t.TempDir(), "--config", config, "--api-keys", keys, "--listen", "127.0.0.1:0"))
	for key, want := range map[string]int{"open-sesame-for-ada": http.StatusOK, "open-sesame-for-bob": http.StatusForbidden} {
		session := send(http.MethodPost, s.URL, initialize, "X-API-Key", key).expect(t, http.StatusOK).header.Get(sessionHeader)
		send(http.MethodPost, s.URL, queryCall("SELECT 6*7"), sessionHeader, session, "X-API-Key", key).expect(t, want)
	}
}

func TestIssuer(t *testing.T) {
	t.Parallel()
	web := httptest.NewUnstartedServer(nil)
	issuer := testissuer.New("http://" + web.Listener.Addr().String())
	web.Config.Handler = issuer
	web.Start()
	defer web.Close()
	const origin, endpoint = "https://public.example", "https://public.example/mcp"
	s := serveWith(t, "KEDGE_INTROSPECTION_SECRET="+testissuer.ClientSecret, "--issuer", issuer.URL, "--public-url", origin,
		"--introspection-client", testissuer.ClientID, "--scope", "read", "--scope-implies", "admin=read")

	for _, path := range []string{"", "/mcp"} {
		send(http.MethodGet, "http://"+s.Addr+"/.well-known/oauth-protected-resource"+path, "").
			expect(t, http.StatusOK, `"resource":"`+endpoint+`"`, issuer.URL, `"scopes_supported":["read"]`)
	}
	with := func(token string) reply {
		return send(http.MethodPost, s.URL, initialize, "Authorization", "Bearer "+token)
	}
	issuer.Grant("opaque", issuer.Claims(endpoint, "ada", "read"))
	with("opaque").expect(t, http.StatusOK)
	with(issuer.Sign(issuer.Claims(endpoint, "ada", "read"))).expect(t, http.StatusOK)
	with(issuer.Sign(issuer.Claims(origin, "ada", "admin"))).expect(t, http.StatusOK)
	with(issuer.Sign(issuer.Claims(endpoint, "ada", "other"))).expect(t, http.StatusForbidden)
	with(issuer.Sign(issuer.Claims("api://other", "ada", "read"))).expect(t, http.StatusUnauthorized)
	awaitLog(t, s, `audience was \"api://other\", expected \"`+endpoint)
}

func TestEntraStartsWhileItsIssuerIsAway(t *testing.T) {
	t.Parallel()
	away := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer away.Close()
	const tenant, api = "aaaaaaaa-0000-0000-0000-000000000001", "bbbbbbbb-0000-0000-0000-000000000001"
	s := serveDemo(t, "--entra-authority", away.URL, "--entra-tenant", "organizations", "--entra-allow-tenant", tenant,
		"--entra-client-id", api, "--audience", "api://shop", "--scope", "Data.Read")
	awaitLog(t, s, "the issuer cannot be used")
	send(http.MethodGet, "http://"+s.Addr+"/.well-known/oauth-protected-resource/mcp", "").
		expect(t, http.StatusOK, `"resource":"`+s.URL, away.URL+"/organizations/v2.0", `["api://shop/Data.Read"]`)
	token := testissuer.RSAKey("k").Sign(testissuer.Claims{"ver": "2.0", "tid": tenant, "oid": "o", "azp": "a", "aud": api, "scp": "Data.Read", "exp": 1 << 33}, nil)
	send(http.MethodPost, s.URL, initialize, "Authorization", "Bearer "+token).expect(t, http.StatusServiceUnavailable)
}

func TestTLSAndATokenFromTheEnvironment(t *testing.T) {
	t.Parallel()
	donor := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	cert := writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}))
	s := serveWith(t, "KEDGE_API_KEY=open-sesame-for-all", "--tls-cert", cert, "--tls-key", writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	send(http.MethodGet, "http://"+s.Addr+"/healthz", "").expect(t, http.StatusBadRequest, "HTTPS")

	call := exec.Command(testenv.Binary(t, "cmd/kedge"), "call", s.URL, "run_query", "sql=SELECT 6*7")
	call.Env = append(os.Environ(), "SSL_CERT_FILE="+cert, "KEDGE_TOKEN=open-sesame-for-all", "GORACE=atexit_sleep_ms=0")
	out, err := call.CombinedOutput()
	if err = errors.Join(err, s.Stop()); err != nil || !strings.Contains(string(out), "42") {
		t.Errorf("got %v: %s", err, out)
	}
}
