package interop

import (
	"bytes"
	"testing"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/testenv"
)

func TestTypeScriptClient(t *testing.T) {
	testenv.NodeDir(t)
	eachWay(t, func(t *testing.T, revision, transport string) {
		target := kedgeServer(t).Path
		if transport == "http" {
			target = kedgeURL(t)
		}
		runScript[tour](t, "tour.js", revision, transport, target).check(t, revision)
	})
}

func TestTypeScriptClientOverLegacySSE(t *testing.T) {
	runScript[tour](t, "tour.js", handshake, "sse", kedgeURL(t)).check(t, handshake)
}

// runScript runs a script of the node folder, and decodes what it prints.
func runScript[T any](t *testing.T, args ...string) (report T) {
	t.Helper()
	var stderr bytes.Buffer
	cmd := testenv.Node(t, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err == nil {
		err = jsonx.Unmarshal(out, &report)
	}
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return report
}
