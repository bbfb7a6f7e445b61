package toolsearch

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/rank"
	"github.com/kedge-mcp/kedge/internal/suggest"
)

// A Case is a request, with the tools of which any is a right answer.
type Case struct {
	Line  int      `json:"line"`
	Query string   `json:"query"`
	Tools []string `json:"tools"`
}

// ParseCases reads one case a line, each a JSON object.
func ParseCases(text []byte) (cases []Case, err error) {
	const form = `write each case on one line, as {"query": "a request", "tools": ["the_right_tool"]}`
	n := 0
	for line := range bytes.Lines(text) {
		if n++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var c Case
		if err := jsonx.Unmarshal(line, &c); err != nil {
			_, cause := jsonx.Locate(err)
			return nil, fmt.Errorf("line %d: %w; %s", n, cause, form)
		}
		if c.Line = n; strings.TrimSpace(c.Query) == "" || len(c.Tools) == 0 {
			return nil, fmt.Errorf(`line %d lacks a "query" or "tools"; %s`, n, form)
		}
		cases = append(cases, c)
	}
	if cases == nil {
		return nil, errors.New("there are no cases; " + form)
	}
	return cases, nil
}

// A Score says how well a set of cases is answered.
type Score struct {
	Cases int `json:"cases"`
	// RecallAt1 and RecallAt5 are the percentages of cases with a right tool
	// first, and among the first five.
	RecallAt1 float64 `json:"recallAt1"`
	RecallAt5 float64 `json:"recallAt5"`
	// Misses are the cases whose first tool is wrong.
	Misses []Miss `json:"misses"`
}

// A Miss is a case whose first tool is wrong.
type Miss struct {
	Case
	// Rank is the place of the best right tool, from 1, or 0 if none matches at all.
	Rank int `json:"rank"`
	// First is the tool that came first, if any did.
	First string `json:"first,omitempty"`
}

// Score runs cases, of which there must be some. It is an error for one to name
// a tool that x lacks.
func (x *Index) Score(cases []Case) (*Score, error) {
	score, inFive := &Score{Cases: len(cases)}, 0
	for _, c := range cases {
		if err := x.checkNames(c); err != nil {
			return nil, err
		}
		right := func(hit rank.Hit) bool { return slices.Contains(c.Tools, x.Name(hit.Doc)) }
		hits := x.Search(c.Query, 5)
		if slices.ContainsFunc(hits, right) {
			inFive++
		} else {
			hits = x.Search(c.Query, x.Len())
		}
		if place := slices.IndexFunc(hits, right) + 1; place != 1 {
			miss := Miss{Case: c, Rank: place}
			if len(hits) > 0 {
				miss.First = x.Name(hits[0].Doc)
			}
			score.Misses = append(score.Misses, miss)
		}
	}
	score.RecallAt1 = float64(100*(len(cases)-len(score.Misses))) / float64(len(cases))
	score.RecallAt5 = float64(100*inFive) / float64(len(cases))
	return score, nil
}

func (x *Index) checkNames(c Case) error {
	for _, name := range c.Tools {
		if _, ok := x.byName[name]; ok {
			continue
		}
		problem := fmt.Sprintf("line %d: there is no tool named %.100q", c.Line, name)
		if near := suggest.Nearest(name, x.names); len(near) > 0 {
			problem += "; did you mean " + strings.Join(near, " or ") + "?"
		}
		return errors.New(problem)
	}
	return nil
}
