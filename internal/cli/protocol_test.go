package cli_test

import (
	"context"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/testenv"
)

// serveDepot is the server that docs/protocol.md talks to.
func serveDepot() {
	type destination struct {
		City string `json:"city"`
	}
	s := kedge.NewServer("depot", "1.0", nil)
	addTool(s, "pack", func(ctx context.Context) (string, error) {
		kedge.Progress(ctx, 1, 2, "wrapping")
		return "packed", nil
	})
	addTool(s, "ship", func(ctx context.Context) (string, error) {
		to, err := kedge.Ask[destination](ctx, "to", "Where to?")
		return "shipped to " + to.City, err
	})
	if err := kedge.ServeStdio(context.Background(), s); err != nil {
		log.Fatal(err)
	}
}

var (
	// A quoted trace is what is typed, the arguments of kedge, and what it shows.
	quotedTrace = regexp.MustCompile("(?s)```console\n\\$ (?:printf '(.*?)' \\| )?kedge (.*?)\n(.*?)```")
	timeOfLine  = regexp.MustCompile(`(?m)^ *\d+\.\d ms `)
	traceLine   = regexp.MustCompile(timeOfLine.String() + `.*\n`)
	foldedLine  = regexp.MustCompile(`\n +`)
	wholeLines  = regexp.MustCompile(`(?m)^…\n`)
)

func TestTheManualQuotesRealTraces(t *testing.T) {
	manual, err := os.ReadFile(testenv.Root(t) + "/docs/protocol.md")
	if err != nil {
		t.Fatal(err)
	}
	traces := quotedTrace.FindAllStringSubmatch(string(manual), -1)
	if blocks := strings.Count(string(manual), "```") / 2; blocks == 0 || len(traces) != blocks {
		t.Fatalf("%d of the %d blocks are traces", len(traces), blocks)
	}
	for _, trace := range traces {
		typed, args, quote := trace[1], trace[2], trace[3]
		cmd := exec.CommandContext(t.Context(), "kedge", strings.Fields(args)...)
		cmd.Env = append(os.Environ(), "XDG_STATE_HOME="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
		cmd.Stdin = strings.NewReader(strings.ReplaceAll(typed, `\n`, "\n"))
		shown, err := cmd.CombinedOutput()
		traced := strings.Join(traceLine.FindAllString(string(shown), -1), "")
		if err != nil || !patternOf(quote).MatchString(timeOfLine.ReplaceAllString(traced, "")) {
			t.Errorf("kedge %s (error: %v) shows\n%s\nbut the manual has\n%s", args, err, shown, quote)
		}
	}
}

// patternOf matches the trace, less its times, that a quote stands for. An
// ellipsis stands for part of a line or, on its own, for whole lines.
func patternOf(quote string) *regexp.Regexp {
	quote = foldedLine.ReplaceAllString(timeOfLine.ReplaceAllString(quote, ""), "")
	pattern := wholeLines.ReplaceAllLiteralString(regexp.QuoteMeta(quote), `(?:.*\n)+`)
	return regexp.MustCompile(`\A` + strings.ReplaceAll(pattern, "…", ".+") + `\z`)
}
