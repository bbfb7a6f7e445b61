// Recall measures find_tools on a saved tools/list result and a file of cases:
//
//	go run ./cmd/recall CATALOGUE.json CASES.jsonl
//
// It scores the odd cases, the even ones and all, so that one half can be held
// out of tuning. Then it times whole calls of find_tools on a catalogue grown to
// 5,000 tools by copying.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/toolsearch"
	"github.com/kedge-mcp/kedge/mcp"
)

const grownSize = 5000

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: recall CATALOGUE.json CASES.jsonl")
	}
	saved, cases := load(os.Args[1], catalog.Parse), load(os.Args[2], toolsearch.ParseCases)
	if err := printRecall(saved.Tools, cases); err != nil {
		log.Fatal(err)
	}
	if err := printTimes(saved.Tools, cases); err != nil {
		log.Fatal(err)
	}
}

func load[T any](path string, parse func([]byte) (T, error)) T {
	text, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	parsed, err := parse(text)
	if err != nil {
		log.Fatalf("%s: %v", path, err)
	}
	return parsed
}

func printRecall(tools []mcp.Object, cases []toolsearch.Case) error {
	if len(cases) < 2 {
		return errors.New("two halves need two cases at least")
	}
	sets := [3][]toolsearch.Case{2: cases}
	for i, c := range cases {
		sets[i%2] = append(sets[i%2], c)
	}
	index := toolsearch.NewIndex(tools)
	for i, name := range []string{"odd", "even", "all"} {
		score, err := index.Score(sets[i])
		if err != nil {
			return err
		}
		fmt.Printf("%-4s %5d cases  recall@1 %5.1f  recall@5 %5.1f\n", name, score.Cases, score.RecallAt1, score.RecallAt5)
	}
	return nil
}

func printTimes(tools []mcp.Object, cases []toolsearch.Case) error {
	grown := make([]json.RawMessage, max(grownSize, len(tools)))
	for i := range grown {
		tool := tools[i%len(tools)]
		grown[i] = tool.With("name", jsonx.Quote(fmt.Sprintf("s%d_%s", i/len(tools), tool.Text("name")))).JSON()
	}
	list := mcp.Object{{Name: "tools", Value: jsonx.Array(grown)}}
	h := toolsearch.Middleware(mcp.HandlerFunc(func(context.Context, *mcp.Request) (mcp.Object, error) { return list, nil }), toolsearch.Options{})
	var times []time.Duration
	for _, c := range slices.Concat(cases[:1], cases) { // the first call builds the index
		req := &mcp.Request{Method: mcp.MethodCallTool, Params: mcp.Object{
			{Name: "name", Value: jsonx.Quote(toolsearch.Find)},
			{Name: "arguments", Value: mcp.Object{{Name: "query", Value: jsonx.Quote(c.Query)}}.JSON()},
		}}
		start := time.Now()
		if _, err := h.Handle(context.Background(), req); err != nil {
			return err
		}
		times = append(times, time.Since(start).Round(time.Microsecond))
	}
	first, rest := times[0], slices.Sorted(slices.Values(times[1:]))
	fmt.Printf("%d tools: indexed in %v; a call takes %v at the median and %v at the 99th percentile\n",
		len(grown), first.Round(time.Millisecond), rest[len(rest)/2], rest[len(rest)*99/100])
	return nil
}
