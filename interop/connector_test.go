package interop

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/testenv"
)

// Connectors for the binary, under each kind of sign-in, pass swagger-parser.
func TestConnectorsAreValidSwagger(t *testing.T) {
	const public, key, api = "https://mcp.example.com/mcp", "a-key-that-is-never-written", "00001111-aaaa-2222-bbbb-3333cccc4444"
	testenv.NodeDir(t)
	kedge := testenv.Binary(t, "cmd/kedge")
	login := httptest.NewServer(http.HandlerFunc(serveIssuerMetadata))
	defer login.Close()

	var definitions []string
	for _, c := range []struct {
		serve, env []string
		want       string
	}{
		{[]string{"--no-auth"}, nil, `Demo sales database fictional","description":"Demo sales`},
		{nil, []string{"KEDGE_API_KEY=" + key}, `"auth":"api-key"`},
		{nil, []string{"KEDGE_API_KEY=" + key, "KEDGE_TOKEN=" + key}, `"name":"Demo sales database fictional"`},
		{[]string{"--issuer", login.URL, "--scope", "read"}, nil, `"auth":"oauth","scopes":["read"]`},
		{[]string{"--entra-authority", login.URL, "--entra-tenant", "entra.example", "--entra-client-id", api}, nil, `"auth":"entra"`},
	} {
		dir := t.TempDir()
		env := append(append(os.Environ(), "XDG_STATE_HOME="+dir), c.env...)
		serve := exec.Command(kedge, append([]string{"serve", "--demo", "--listen", "127.0.0.1:0", "--store", "memory", "--public-url", public}, c.serve...)...)
		serve.Env = env
		write := exec.Command(kedge, "connector", testenv.Serve(t, serve).URL, "--public-url", public, "--out", dir, "--json")
		write.Env = env
		out, err := write.CombinedOutput()
		if err != nil || !bytes.Contains(out, []byte(c.want)) {
			t.Fatalf("%s: %v; want %s in\n%s", write, err, c.want, out)
		}
		for _, name := range []string{"apiDefinition.swagger.json", "apiProperties.json"} {
			if data, err := os.ReadFile(filepath.Join(dir, name)); err != nil || bytes.Contains(append(data, out...), []byte(key)) {
				t.Errorf("%s is missing, or the key is in it or in the output: %v", name, err)
			}
		}
		definitions = append(definitions, filepath.Join(dir, "apiDefinition.swagger.json"))
	}

	// The last is broken on purpose, to show that the validator can say no.
	valid, _ := os.ReadFile(definitions[3])
	broken := filepath.Join(t.TempDir(), "broken.json")
	if err := os.WriteFile(broken, bytes.ReplaceAll(valid, []byte("accessCode"), []byte("code")), 0o644); err != nil {
		t.Fatal(err)
	}
	problems := runScript[[]string](t, append(append([]string{"swagger.js"}, definitions...), broken)...)
	if len(problems) != len(definitions)+1 || strings.Join(problems[:len(definitions)], "") != "" || !strings.Contains(problems[len(definitions)], "flow") {
		t.Errorf("the validator says %q", problems)
	}
}

// serveIssuerMetadata is an issuer at any path. Those under /entra.example are Entra's.
func serveIssuerMetadata(w http.ResponseWriter, r *http.Request) {
	path, ok := strings.CutSuffix(r.URL.Path, "/.well-known/openid-configuration")
	if !ok {
		http.NotFound(w, r)
		return
	}
	cloud := ""
	if strings.HasPrefix(path, "/entra.example") {
		cloud = "example"
	}
	fmt.Fprintf(w, `{"issuer":"%s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token","jwks_uri":"%[1]s/keys","cloud_instance_name":%[2]q}`,
		"http://"+r.Host+path, cloud)
}
