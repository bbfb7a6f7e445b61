package conformance

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/testenv"
)

func TestGatewayBeforeTheGoSDK(t *testing.T) {
	testenv.NodeDir(t)
	// The SDK is a dependency of the interop module alone.
	server := filepath.Join(t.TempDir(), "everything-server.exe")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", server, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
	build.Dir = filepath.Join(testenv.Root(t), "interop")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", build, err, out)
	}
	testGateway(t, nil, "--", server)
}

func TestGatewayBeforeOneEra(t *testing.T) {
	testenv.NodeDir(t)
	for _, revision := range revisions {
		t.Run(revision.name, func(t *testing.T) {
			testGateway(t, inexpressible[revision.name], "--upstream-revision", revision.name, "--", testenv.Binary(t, "conformance/server"))
		})
	}
}

// A gap is a scenario that the upstream's era has no means to play in full.
type gap struct {
	checks []string
	why    string
}

// inexpressible has the gaps for each revision of the upstream. The stateless
// era has none.
var inexpressible = map[string]map[string]gap{"2025-11-25": {
	"input-required-result-basic-elicitation": {
		[]string{"sep-2322-elicitation-incomplete"},
		"it expects the key user_name, and a handshake-era question has no key",
	},
	"input-required-result-ignore-extra-params": {
		[]string{"sep-2322-ignore-unexpected-params"},
		"it answers under that key before being asked",
	},
	"input-required-result-multiple-input-requests": {
		[]string{"sep-2322-multiple-inputs-incomplete"},
		"it expects three questions in one round, and handshake-era questions come one by one",
	},
	"server-stateless": {
		[]string{"sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400"},
		"it expects -32021 for a missing capability, and the handshake era has no such error",
	},
}}

// testGateway runs the required scenarios of both eras through one gateway.
func testGateway(t *testing.T, gaps map[string]gap, args ...string) {
	t.Helper()
	args = slices.Concat([]string{"serve", "--listen", "127.0.0.1:0", "--store", "memory"}, args)
	gateway := testenv.Serve(t, exec.Command(testenv.Binary(t, "cmd/kedge"), args...))
	for _, revision := range revisions {
		t.Run(revision.name, func(t *testing.T) {
			required, _ := scenarios(t, revision.name, "server", revision.server)
			results := runSuite(t, "server", "--url", gateway.URL, "--requirements", revision.name, "--expected-failures", baseline(t, gaps, required))
			each(t, "required", required, func(t *testing.T, name string) {
				gap, partial := gaps[name]
				if judge(t, results, "server-"+name, gap.checks...); partial {
					t.Skip("passes only in part: " + gap.why)
				}
			})
		})
	}
	if err := gateway.Stop(); err != nil {
		t.Errorf("shutdown: %v", err)
	}
}

// baseline returns a file that has the suite expect the gaps among the given
// scenarios, and complain if one has closed.
func baseline(t *testing.T, gaps map[string]gap, names []string) string {
	t.Helper()
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return gaps[name].checks == nil })
	file := filepath.Join(t.TempDir(), "baseline.yaml")
	if err := os.WriteFile(file, []byte("server: ["+strings.Join(names, ", ")+"]\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}
