package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/display"
	"github.com/kedge-mcp/kedge/internal/phrase"
)

func newDiff() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff [flags] (URL | FILE | --config FILE | -- COMMAND…)",
		Short: "Grade the changes to a server's catalogue since it was locked",
		Long: `Compare a server's catalogue with its lock file, and grade each change as
breaking, compatible or wording. A breaking change makes the exit status 1.`,
		Example: `  kedge diff http://127.0.0.1:8080/mcp
  kedge diff --config kedge.yaml --json
  kedge diff --lock old.json new.json`,
	}
	flag := lockFlag(cmd, "compare with")
	return catalogCommand(cmd, func(t *catalogTarget, words []string) error {
		if len(words) > 0 {
			return usagef("diff takes one server or file; name the older catalogue with --lock")
		}
		before, err := readLock(t.lockPath(*flag))
		if err != nil {
			return err
		}
		now, err := t.load()
		if err != nil {
			return err
		}
		changes, summary := catalog.Diff(before, now), "No changes."
		n := tally(changes)
		if len(changes) > 0 {
			summary = fmt.Sprintf("%d breaking, %d compatible, %d of wording.", n[catalog.Breaking], n[catalog.Compatible], n[catalog.Wording])
		}
		if err := printChanges(t.json, changes, summary); err != nil || n[catalog.Breaking] == 0 {
			return err
		}
		return fmt.Errorf("%s; once clients are ready, run `kedge lock`", phrase.Count(n[catalog.Breaking], "breaking change"))
	})
}

func tally(changes []catalog.Change) map[catalog.Grade]int {
	n := map[catalog.Grade]int{}
	for _, c := range changes {
		n[c.Grade]++
	}
	return n
}

func printChanges(asJSON bool, changes []catalog.Change, summary string) error {
	out := stdout()
	if asJSON {
		n := tally(changes)
		if err := out.JSON(struct {
			Breaking   int              `json:"breaking"`
			Compatible int              `json:"compatible"`
			Wording    int              `json:"wording"`
			Changes    []catalog.Change `json:"changes"`
		}{n[catalog.Breaking], n[catalog.Compatible], n[catalog.Wording], changes}); err != nil {
			return err
		}
		return out.Flush()
	}
	for _, c := range changes {
		out.Text(display.Inline(fmt.Sprintf("%-10s  %s: %s", c.Grade, display.Join(" ", c.Kind, c.Name), c.Detail())))
	}
	out.Text(summary)
	return out.Flush()
}
