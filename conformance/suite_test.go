package conformance

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/testenv"
)

// skippable are the checks that the suite skips through no lack of ours.
var skippable = []string{
	"tasks-status-notifications",                // switched off in the suite
	"sep-2243-client-includes-standard-headers", // also looks for initialize, which the stateless era lacks
}

// revisions has the number of scenarios that the suite lists for each side.
var revisions = []struct {
	name           string
	server, client count
}{
	{"2025-11-25", count{required: 30, optional: 3}, count{required: 18, optional: 7}},
	{"2026-07-28", count{required: 37, optional: 13}, count{required: 32, optional: 7}},
}

type count struct{ required, optional int }

const (
	suiteDir  = "node_modules/@modelcontextprotocol/conformance"
	suiteMain = suiteDir + "/dist/index.js"
)

// scenarios returns what the suite lists for one side, "server" or "client".
func scenarios(t *testing.T, revision, side string, want count) (required, optional []string) {
	t.Helper()
	var list struct {
		Server, Client []string
		NotScored      []struct{ Scenario, Leg string } `yaml:"not_scored"`
	}
	decodeFile(t, filepath.Join(testenv.NodeDir(t), suiteDir, "requirements", revision+".yaml"), yaml.Unmarshal, &list)
	required = map[string][]string{"server": list.Server, "client": list.Client}[side]
	for _, entry := range list.NotScored {
		if entry.Leg == side {
			optional = append(optional, entry.Scenario)
		}
	}
	if got := (count{len(required), len(optional)}); got != want {
		t.Fatalf("the suite lists %+v scenarios, want %+v", got, want)
	}
	return required, optional
}

// each runs test for every scenario, and reports how many passed.
func each(t *testing.T, kind string, names []string, test func(t *testing.T, name string)) {
	t.Helper()
	passed := 0
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			if test(t, name); !t.Failed() {
				passed++
			}
		})
	}
	t.Logf("%d/%d %s scenarios pass", passed, len(names), kind)
}

// runSuite runs the suite, and returns the folder of its results.
func runSuite(t *testing.T, args ...string) string {
	t.Helper()
	results := t.TempDir()
	cmd := testenv.Node(t, slices.Concat([]string{suiteMain}, args, []string{"--output-dir", results})...)
	cmd.Env = append(cmd.Environ(), "GORACE=atexit_sleep_ms=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%s: %v\n%s", cmd, err, out)
	}
	return results
}

// judge reads one scenario's results. It is stricter than the suite, which lets
// warnings, skipped checks and optional scenarios go. Only the excused checks
// may fail.
func judge(t *testing.T, results, name string, excused ...string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(results, name+"-????-??-??T*", "checks.json"))
	if len(files) != 1 {
		t.Fatalf("the suite left %d results, want 1", len(files))
	}
	var checks []struct {
		ID          string `json:"id"`
		Status      string `json:"status"`
		Description string `json:"description"`
		Problem     string `json:"errorMessage"`
	}
	decodeFile(t, files[0], func(data []byte, v any) error { return jsonx.Unmarshal(data, v) }, &checks)
	if len(checks) == 0 {
		t.Error("the scenario checked nothing")
	}
	for _, c := range checks {
		if slices.Contains(excused, c.ID) {
			continue
		}
		if c.Status != "SUCCESS" && c.Status != "INFO" && (c.Status != "SKIPPED" || !slices.Contains(skippable, c.ID)) {
			t.Errorf("%s %s: %s: %s", c.Status, c.ID, c.Description, c.Problem)
		}
	}
}

func decodeFile(t *testing.T, file string, decode func([]byte, any) error, v any) {
	t.Helper()
	data, err := os.ReadFile(file)
	if err == nil {
		err = decode(data, v)
	}
	if err != nil {
		t.Fatal(err)
	}
}
