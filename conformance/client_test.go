package conformance

import (
	"testing"

	"github.com/kedge-mcp/kedge/internal/testenv"
)

// Scenarios run one at a time: some measure delays, and only then does the
// suite also judge how the client exits.
func TestClient(t *testing.T) {
	for _, revision := range revisions {
		t.Run(revision.name, func(t *testing.T) {
			required, optional := scenarios(t, revision.name, "client", revision.client)
			command := `"` + testenv.Binary(t, "conformance/client") + `"` // for a shell
			test := func(t *testing.T, name string) {
				results := runSuite(t, "client", "--command", command, "--scenario", name, "--spec-version", revision.name, "--force")
				judge(t, results, name)
			}
			each(t, "required", required, test)
			each(t, "optional", optional, test)
		})
	}
}
