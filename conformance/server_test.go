package conformance

import (
	"net/http"
	"os/exec"
	"testing"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/testenv"
)

// One process passes the scenarios of both eras.
func TestServer(t *testing.T) {
	testenv.NodeDir(t)
	server := startServer(t, "memory")
	ready, err := http.Get("http://" + server.Addr + "/readyz")
	if err != nil {
		t.Fatal(err)
	}
	if ready.Body.Close(); ready.StatusCode != http.StatusOK {
		t.Errorf("/readyz: %s", ready.Status)
	}
	testEndpoint(t, server.URL)
	if err := server.Stop(); err != nil {
		t.Errorf("shutdown: %v", err)
	}
}

// So do two replicas that share Redis, though each request goes to the other one.
func TestReplicasBehindNginx(t *testing.T) {
	testenv.NodeDir(t)
	redis := testenv.Redis(t)
	url := testenv.Nginx(t, startServer(t, redis.URL).Addr, startServer(t, redis.URL).Addr) + "/mcp"
	checkTakingTurns(t, url)
	testEndpoint(t, url)
}

// checkTakingTurns shows that the proxy alternates: each process counts its own editions.
func checkTakingTurns(t *testing.T, url string) {
	t.Helper()
	c, err := client.Dial(t.Context(), url, &client.Options{Revision: "2025-11-25"})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	for _, want := range []string{"This is edition 1.", "This is edition 1.", "This is edition 2.", "This is edition 2."} {
		if got, err := client.Call[string](t.Context(), c, "test_trigger_tool_change", nil); got != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	}
}

func startServer(t *testing.T, store string) *testenv.Service {
	t.Helper()
	return testenv.Serve(t, exec.Command(testenv.Binary(t, "conformance/server"), "-http", "127.0.0.1:0", "-store", store))
}

func testEndpoint(t *testing.T, url string) {
	for _, revision := range revisions {
		t.Run(revision.name, func(t *testing.T) {
			required, optional := scenarios(t, revision.name, "server", revision.server)
			results := runSuite(t, "server", "--url", url, "--requirements", revision.name)
			test := func(t *testing.T, name string) { judge(t, results, "server-"+name) }
			each(t, "required", required, test)
			each(t, "optional", optional, test)
		})
	}
}
