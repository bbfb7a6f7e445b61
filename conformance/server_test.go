package conformance

import (
	"os/exec"
	"testing"

	"github.com/kedge-mcp/kedge/internal/testenv"
)

// One process passes the scenarios of both eras.
func TestServer(t *testing.T) {
	testenv.NodeDir(t)
	server := startServer(t, "memory")
	testEndpoint(t, server.URL)
	if err := server.Stop(); err != nil {
		t.Errorf("shutdown: %v", err)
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
