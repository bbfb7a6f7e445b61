package check_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/kedge-mcp/kedge/internal/check"
	"github.com/kedge-mcp/kedge/internal/testenv"
)

// alongside are the other findings that an example cannot avoid. No other may
// appear, since a false cause is worse than none.
var alongside = map[string][]string{
	"stray-output":     {"no-tools", "no-instructions"},
	"legacy-transport": {"no-tools", "no-instructions"},
	"stateless-only":   {"no-instructions", "no-description", "no-annotations"},
	"tool-limit":       {"many-tools"},
	"tool-cutoff":      {"many-tools"},
	"large-reply":      {"token-cost"},
	"entra-scope":      {"entra-resource", "manual-registration"},
	"entra-resource":   {"manual-registration"},
}

func TestEveryRuleHasAFailingAndAPassingExample(t *testing.T) {
	t.Parallel()
	if len(examples) != len(check.Rules) {
		t.Errorf("%d examples for %d rules", len(examples), len(check.Rules))
	}
	for _, rule := range check.Rules {
		t.Run(rule.ID, func(t *testing.T) {
			t.Parallel()
			e, ok := examples[rule.ID]
			if !ok {
				t.Fatal("it has no example")
			}
			r := run(t, e.bad(t), check.Options{})
			want := append([]string{rule.ID}, alongside[rule.ID]...)
			if got := ids(r); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Fatalf("the failing example has %v, want %v: %+v", got, want, r.Handshake)
			}
			if f := finding(r, rule.ID); f.Config != "" || f.Gateway {
				t.Run("cure", func(t *testing.T) { testCure(t, r, f) })
			}
			if e.good == nil {
				e.good = faulty(nil)
			}
			if f := finding(run(t, e.good(t), check.Options{}), rule.ID); f != nil {
				t.Errorf("the passing example has %+v", f.Places)
			}
		})
	}
}

// testCure puts a failing example behind kedge serve, with the lines that its
// finding gives, just as they are.
func testCure(t *testing.T, before *check.Report, f *check.Finding) {
	path := filepath.Join(t.TempDir(), "kedge.yaml")
	command := strconv.Quote(os.Args[0]) + `, stdio, "Listening\n"`
	if err := os.WriteFile(path, merged(t, command, before.Config, f.Config), 0o600); err != nil {
		t.Fatal(err)
	}
	after := run(t, atURL(serve(t, "--config", path)), check.Options{})
	for _, left := range after.Findings {
		if left.ID == f.ID || left.Severity == check.Error {
			t.Errorf("%s is there, at %+v, with\n%s", left.ID, left.Places, f.Config)
		}
	}
	if after.Tools == 0 && before.Tools > 0 {
		t.Error("the tools are gone")
	}
	if blank := strings.Contains(f.Config, `"<what`); blank != (finding(after, "placeholder") != nil) {
		t.Errorf("a blank that is left must be reported, and nothing else as one: %v", ids(after))
	}
	if f.ID == "manual-as-description" && !strings.Contains(f.Config, `those of $${CUSTOMER}, by \"date\"."}`) {
		t.Errorf("the opening sentence is not kept: %s", f.Config)
	}
}

// merged adds up files as a user would, filling in the command.
func merged(t *testing.T, command string, files ...string) []byte {
	all := map[string]any{}
	for _, file := range files {
		var part map[string]any
		if err := yaml.Unmarshal([]byte(strings.Replace(file, `"<the server's command>"`, command, 1)), &part); err != nil {
			t.Fatalf("%v:\n%s", err, file)
		}
		merge(all, part)
	}
	text, err := yaml.Marshal(all)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func merge(into, part map[string]any) {
	for key, value := range part {
		if inner, ok := into[key].(map[string]any); ok {
			merge(inner, value.(map[string]any))
		} else {
			into[key] = value
		}
	}
}

func serve(t *testing.T, args ...string) string {
	cmd := exec.Command(testenv.Binary(t, "cmd/kedge"), append([]string{"serve", "--listen", "127.0.0.1:0", "--store", "memory"}, args...)...)
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	return testenv.Serve(t, cmd).URL
}

func TestEveryRuleIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "check.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, g := range check.Groups {
		table := "### " + g.Name + "\n\n| Id | Severity | Hosts | Why it matters | Fix |\n|---|---|---|---|---|\n"
		for _, r := range g.Rules {
			table += fmt.Sprintf("| `%s` | %s | %s | %s | %s |\n", r.ID, r.Severity, check.HostNames(r.Hosts), r.Why, r.Fix)
		}
		if table = strings.ReplaceAll(table, "$", `\$`); !strings.Contains(strings.ReplaceAll(string(manual), "\r", ""), table) {
			t.Errorf("docs/check.md lacks this table:\n%s", table)
		}
	}
}
