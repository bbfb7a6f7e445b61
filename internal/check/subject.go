package check

import (
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/kedge-mcp/kedge/internal/check/probe"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/portable"
	"github.com/kedge-mcp/kedge/internal/toolsearch"
	"github.com/kedge-mcp/kedge/mcp"
)

// bytesPerToken is the usual figure for JSON and English.
const bytesPerToken = 4

// A subject is the evidence, taken apart once for all the rules.
type subject struct {
	*probe.Evidence
	// list is what any client is offered. Copilot is the same list, unless that
	// host is offered another.
	*list
	copilot *list
	index   *toolsearch.Index
	// nearest holds, for each tool, the other that is most like it.
	nearest []neighbour
}

type list struct {
	tools []*tool
	// size is in bytes, on the wire. Tokens counts what a model is shown.
	size, tokens int
}

type tool struct {
	entry, hints      mcp.Object
	name, description string
	parameters        []parameter
	// unportable holds the paths that hosts break on, by rule.
	unportable  map[string][]string
	size, shown int
}

type parameter struct {
	name, description string
	described         bool
}

func newSubject(e *probe.Evidence) *subject {
	var entries []mcp.Object
	if e.Catalog != nil {
		entries = e.Catalog.Tools
	}
	s := &subject{Evidence: e}
	var indexing sync.WaitGroup
	indexing.Go(func() { s.index = toolsearch.NewIndex(entries) })
	s.list = newList(entries)
	same := func(a, b mcp.Object) bool {
		return a.Text("name") == b.Text("name") && slices.Equal(a.Get("inputSchema"), b.Get("inputSchema")) && slices.Equal(a.Get("outputSchema"), b.Get("outputSchema"))
	}
	if s.copilot = s.list; e.CopilotTools != nil && !slices.EqualFunc(entries, e.CopilotTools, same) {
		s.copilot = newList(e.CopilotTools)
	}
	indexing.Wait()
	s.nearest = inParallel(len(entries), s.findNearest)
	return s
}

func newList(entries []mcp.Object) *list {
	l := &list{tools: inParallel(len(entries), func(i int) *tool { return newTool(entries[i]) })}
	for _, t := range l.tools {
		l.size, l.tokens = l.size+t.size, l.tokens+t.shown/bytesPerToken
	}
	return l
}

func newTool(entry mcp.Object) *tool {
	compact, _ := jsonx.Marshal(entry) // a saved list may be indented; it was valid
	entry, _ = mcp.ParseObject(compact)
	t := &tool{
		entry: entry, hints: entry.Object("annotations"), unportable: map[string][]string{}, size: len(compact),
		name: entry.Text("name"), description: strings.TrimSpace(entry.Text("description")),
	}
	values := pointers{"": compact}
	for _, p := range portable.Check(entry) {
		id := ruleFor(t, values, p)
		t.unportable[id] = append(t.unportable[id], p.Path)
	}
	t.shown = len(t.name) + len(t.description) + len(entry.Get("inputSchema"))
	for _, m := range entry.Object("inputSchema").Object("properties") {
		p, _ := mcp.ParseObject(m.Value)
		description := strings.TrimSpace(p.Text("description"))
		// A definition or a branch may be where the description is.
		elsewhere := p.Get("$ref") != nil || strings.Contains(string(p.Get("anyOf")), `"description":`)
		t.parameters = append(t.parameters, parameter{m.Name, description, description != "" || elsewhere})
	}
	return t
}

// inParallel returns f of each number below n.
func inParallel[T any](n int, f func(int) T) []T {
	results, workers := make([]T, n), runtime.GOMAXPROCS(0)
	var all sync.WaitGroup
	for first := range workers {
		all.Go(func() {
			for i := first; i < n; i += workers {
				results[i] = f(i)
			}
		})
	}
	all.Wait()
	return results
}

// eachTool makes a finder of a function that looks at one tool.
func eachTool(find func(*tool) []Place) finder {
	return func(s *subject) (places []Place) {
		for _, t := range s.tools {
			for _, p := range find(t) {
				p.Tool = t.name
				places = append(places, p)
			}
		}
		return places
	}
}
