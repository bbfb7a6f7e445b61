package interop

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/testenv"
)

// checked runs kedge check, and returns the ids of its findings by severity.
func checked(t *testing.T, args ...string) map[string][]string {
	t.Helper()
	cmd := exec.Command(testenv.Binary(t, "cmd/kedge"), append([]string{"check", "--json"}, args...)...)
	cmd.Env = append(os.Environ(), "XDG_STATE_HOME="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
	output, failure := cmd.Output()
	var report struct {
		Tools    int `json:"tools"`
		Findings []struct {
			ID       string `json:"id"`
			Severity string `json:"severity"`
		} `json:"findings"`
	}
	if err := jsonx.Unmarshal(output, &report); err != nil || report.Tools == 0 {
		t.Fatalf("no tools were checked (%v, %v): %s", failure, err, output)
	}
	found := map[string][]string{}
	for _, f := range report.Findings {
		found[f.Severity] = append(found[f.Severity], f.ID)
	}
	if (failure != nil) != (found["error"] != nil) {
		t.Errorf("it exited with %v, and found %v", failure, found)
	}
	return found
}

func TestCheckFindsSessionsLostBehindNginx(t *testing.T) {
	replica := func() *testenv.Service {
		return testenv.Serve(t, exec.Command(testenv.Binary(t, "interop/gosdk"), "-revision", handshake, "-transport", "http"))
	}
	a, b := replica(), replica()
	if found := checked(t, "--host", "copilot-studio", testenv.Nginx(t, a.Addr)+"/mcp"); found["error"] != nil {
		t.Errorf("with one replica: %v", found)
	}
	if found := checked(t, "--host", "copilot-studio", testenv.Nginx(t, a.Addr, b.Addr)+"/mcp"); !slices.Equal(found["error"], []string{"session-lost"}) {
		t.Errorf("with two replicas: %v", found)
	}
}

func TestCheckOfReferenceServers(t *testing.T) {
	packages := testenv.NodeDir(t) + "/node_modules/@modelcontextprotocol/"
	for name, args := range map[string][]string{
		"everything": {packages + "server-everything/dist/index.js", "stdio"},
		"filesystem": {packages + "server-filesystem/dist/index.js", t.TempDir()},
		"memory":     {packages + "server-memory/dist/index.js"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			command := append([]string{"--"}, testenv.Node(t, args...).Args...)
			if found := checked(t, append([]string{"--revision", handshake}, command...)...); found["error"] != nil || found["warning"] != nil {
				t.Errorf("by itself: %v", found)
			}
			serve := append([]string{"serve", "--listen", "127.0.0.1:0", "--store", "memory", "--isolation", "shared"}, command...)
			gateway := testenv.Serve(t, exec.Command(testenv.Binary(t, "cmd/kedge"), serve...))
			if found := checked(t, "--host", "copilot-studio", gateway.URL); found["error"] != nil || found["warning"] != nil {
				t.Errorf("behind kedge serve: %v", found)
			}
		})
	}
}

func TestCheckOfTheReferenceServerOverHTTP(t *testing.T) {
	address := func(transport string) string {
		return "http://" + testenv.Serve(t, testenv.Node(t, "everything.js", transport)).Addr
	}
	found := checked(t, address("streamableHttp")+"/mcp")
	if want := []string{"null-id", "stale-session", "streamed-reply", "any-origin"}; found["error"] != nil || !slices.Equal(found["warning"], want) {
		t.Errorf("got %v, want only the warnings %v", found, want)
	}
	if found := checked(t, address("sse")+"/sse"); !slices.Equal(found["error"], []string{"legacy-transport"}) {
		t.Errorf("over HTTP+SSE: %v", found)
	}
}
