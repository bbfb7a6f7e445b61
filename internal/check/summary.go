package check

import (
	"fmt"
	"strings"

	"github.com/kedge-mcp/kedge/internal/phrase"
)

// A Fact is one line of what a report says of the server.
type Fact struct{ Name, Value string }

// Facts returns those that are known.
func (r *Report) Facts() (facts []Fact) {
	if len(r.Revisions) > 0 {
		facts = append(facts, Fact{"Revisions", strings.Join(r.Revisions, ", ")})
	}
	if len(r.Capabilities) > 0 {
		facts = append(facts, Fact{"Capabilities", strings.Join(r.Capabilities, ", ")})
	}
	if r.Tools > 0 {
		facts = append(facts, Fact{"Tools", fmt.Sprintf("%d, costing about %d tokens a turn", r.Tools, r.Tokens)})
	}
	return facts
}

// Verdict sums up the findings in a sentence.
func (r *Report) Verdict() string {
	verdict := "No findings"
	if n := r.Count(Error); n > 0 {
		verdict = phrase.Count(n, "error")
	} else if len(r.Findings) > 0 {
		verdict = "No errors"
	}
	if n := r.Count(Warning); n > 0 {
		verdict += ", " + phrase.Count(n, "warning")
	}
	if n := r.Count(Advice); n > 0 {
		verdict += ", " + phrase.Count(n, "piece") + " of advice"
	}
	if r.Ignored > 0 {
		verdict += fmt.Sprintf("; %d ignored", r.Ignored)
	}
	return verdict + "."
}

// Extent says how widely f applies, or "" if that is to the server as a whole.
func (f *Finding) Extent() string {
	tools := map[string]bool{}
	for _, p := range f.Places {
		tools[p.Tool] = true
	}
	switch delete(tools, ""); {
	case len(tools) == 0:
		return ""
	case len(f.Places) > len(tools):
		return phrase.Count(len(f.Places), "place") + " in " + phrase.Count(len(tools), "tool")
	}
	return phrase.Count(len(tools), "tool")
}
