package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kedge-mcp/kedge/internal/config"
	"github.com/kedge-mcp/kedge/internal/display"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/internal/rank"
	"github.com/kedge-mcp/kedge/internal/toolsearch"
)

const rankCaveat = "This ranks by shared words, as find_tools does. It is a stand-in for a host's orchestrator, whose formula is unpublished."

type rankFlags struct {
	top       int
	cases     string
	threshold float64
}

func newRank() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rank [flags] (URL | FILE | --config FILE) (REQUEST | --cases FILE)\n  kedge rank [flags] (REQUEST | --cases FILE) -- COMMAND…",
		Short: "Show which tools a request would find, and why",
		Long: `Show which tools score highest for a user's request, and which words earned it.
With --cases, score a file of requests and list the misses. Each of its lines is
{"query": "a request", "tools": ["the_right_tool"]}.

` + strings.Replace(rankCaveat, "for a ", "for a\n", 1),
		Example: `  kedge rank http://127.0.0.1:8080/mcp "which customers are in Oslo?"
  kedge rank tools.json --cases requests.jsonl --threshold 80`,
	}
	f, flags := new(rankFlags), cmd.Flags()
	flags.IntVar(&f.top, "top", 5, "show this many tools for a request")
	flags.StringVar(&f.cases, "cases", "", "score the requests in this `FILE`")
	flags.Float64Var(&f.threshold, "threshold", 0, "fail if under this `PERCENT` of the cases have a right tool first")
	return catalogCommand(cmd, func(t *catalogTarget, words []string) error {
		request := strings.TrimSpace(strings.Join(words, " "))
		if err := f.check(request, flags.Changed); err != nil {
			return err
		}
		out := stdout()
		if f.cases != "" {
			return errors.Join(f.score(t, out), out.Flush())
		}
		return errors.Join(f.rank(t, out, request), out.Flush())
	})
}

func (f *rankFlags) check(request string, given func(flag string) bool) error {
	switch {
	case (request == "") == (f.cases == ""):
		return usagef("give either a request, in quotes, or --cases")
	case f.cases == "" && given("threshold"):
		return usagef("--threshold goes with --cases")
	case f.cases != "" && given("top"):
		return usagef("--top goes with a request, not with --cases")
	case f.top < 1:
		return usagef("--top must be 1 or more")
	case f.threshold != 0 && !(f.threshold > 1 && f.threshold <= 100): // 0.8 would pass nearly anything
		return usagef("--threshold is a percentage above 1 and up to 100, such as 80")
	}
	return nil
}

func (t *catalogTarget) index() (*toolsearch.Index, error) {
	c, err := t.load()
	if err != nil {
		return nil, err
	}
	if len(c.Tools) == 0 {
		return nil, errors.New("there are no tools to rank")
	}
	return toolsearch.NewIndex(c.Tools), nil
}

type rankedTool struct {
	Name    string       `json:"name"`
	Score   float64      `json:"score"`
	Matches []rank.Match `json:"matches"`
}

func (f *rankFlags) rank(t *catalogTarget, out *display.Printer, request string) error {
	index, err := t.index()
	if err != nil {
		return err
	}
	var tools []rankedTool
	for _, hit := range index.Search(request, f.top) {
		tools = append(tools, rankedTool{index.Name(hit.Doc), hit.Score, index.Explain(request, hit.Doc)})
	}
	if t.json {
		return out.JSON(struct {
			Query string       `json:"query"`
			Tools []rankedTool `json:"tools"`
		}{request, tools})
	}
	for i, tool := range tools {
		out.Text(display.Inline(fmt.Sprintf("%d. %s  %.2f", i+1, tool.Name, tool.Score)))
		printMatches(out, tool.Matches)
	}
	if len(tools) == 0 {
		out.Text("No tool has any of these words.")
	}
	printCaveat(out)
	return nil
}

// printMatches gives each field a line, the one with the best match first.
func printMatches(out *display.Printer, matches []rank.Match) {
	var fields []string
	byField := map[string][]string{}
	for _, m := range matches {
		if byField[m.Field] == nil {
			fields = append(fields, m.Field)
		}
		word := m.Word
		if !strings.EqualFold(m.Query, m.Word) {
			word = m.Query + "→" + m.Word
		}
		byField[m.Field] = append(byField[m.Field], fmt.Sprintf("%s %.2f", word, m.Score))
	}
	for _, field := range fields {
		out.Text(display.Inline(fmt.Sprintf("   %-12s %s", field, strings.Join(byField[field], ", "))))
	}
}

func printCaveat(out *display.Printer) {
	out.Text("\n")
	out.Paragraph(0, rankCaveat)
}

func (f *rankFlags) score(t *catalogTarget, out *display.Printer) error {
	text, err := config.ReadText(f.cases)
	if err != nil {
		return err
	}
	cases, err := toolsearch.ParseCases(text)
	if err != nil {
		return fmt.Errorf("%s: %w", f.cases, err)
	}
	index, err := t.index()
	if err != nil {
		return err
	}
	score, err := index.Score(cases)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", f.cases, err)
	case t.json:
		err = out.JSON(score)
	default:
		printScore(out, score)
	}
	if err == nil && score.RecallAt1 < f.threshold {
		return fmt.Errorf("%d of %d cases have a right tool first, which is under the threshold of %v%%", score.Cases-len(score.Misses), score.Cases, f.threshold)
	}
	return err
}

func printScore(out *display.Printer, score *toolsearch.Score) {
	for _, miss := range score.Misses {
		place := "does not match"
		if miss.Rank > 0 {
			place = fmt.Sprintf("is number %d", miss.Rank)
		}
		if miss.First != "" {
			place += "; " + miss.First + " is first"
		}
		out.Text(display.Inline(fmt.Sprintf("line %d: %s", miss.Line, miss.Query)))
		out.Text(display.Inline("  " + strings.Join(miss.Tools, " or ") + " " + place))
	}
	out.Text(fmt.Sprintf("%s: a right tool is first in %.1f%%, and in the first five in %.1f%%.",
		phrase.Count(score.Cases, "case"), score.RecallAt1, score.RecallAt5))
	printCaveat(out)
}
