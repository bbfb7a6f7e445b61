// Package feature is the table of what is measured through every interface.
package feature

import (
	"context"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/bench/internal/app"
	"github.com/kedge-mcp/kedge/bench/internal/load"
)

// A Feature is one thing that a client does, at one size.
type Feature struct {
	Name, Title string
	// Catalog and Large say what the server must have registered.
	Catalog string
	Large   bool

	call func(*app.Size) load.Call
	use  func(*app.Size) Use
}

// A Use has a client do something once, with a serial in its arguments if it
// takes any, and checks the outcome.
type Use func(ctx context.Context, c Client, serial string) error

// Call returns f as it is on the wire.
func (f Feature) Call() load.Call { return f.call(new(app.NewSize(f.Large))) }

// Task reports whether f runs as a task.
func (f Feature) Task() bool { return strings.HasPrefix(f.Name, "task") }

// Use returns f as a program does it through a client.
func (f Feature) Use() Use { return f.use(new(app.NewSize(f.Large))) }

// All has the small cases, each before its large one.
var All = []Feature{
	{"small", "Small typed call", app.Basic, false, greetCall, greet},
	{"order", "A 20-line order in and out", app.Basic, false, orderCall, order},
	{"large", "256 KB of text in and out", app.Basic, true, titleCall, title},
	{"list", "`tools/list`, 100 tools", app.Tools, false, listCall, list},
	{"list-large", "`tools/list`, 1,000 tools", app.Tools, true, listCall, list},
	{"resource", "A text resource of 4 KB", app.Basic, false, handbookCall, handbook},
	{"resource-large", "A text resource of 1 MB", app.Basic, true, handbookCall, handbook},
	{"blob", "A blob of 4 KB", app.Basic, false, scanCall, scan},
	{"blob-large", "A blob of 1 MB", app.Basic, true, scanCall, scan},
	{"template", "One template among 1,000", app.Templates, false, templateCall, template},
	{"prompt", "A short prompt", app.Basic, false, promptCall, prompt},
	{"prompt-large", "A prompt of 64 KB", app.Basic, true, promptCall, prompt},
	{"completion", "5 completions", app.Basic, false, completionCall, completion},
	{"completion-large", "100 completions", app.Basic, true, completionCall, completion},
	{"progress", "10 progress notifications", app.Basic, false, progressCall, progress},
	{"progress-large", "1,000 progress notifications", app.Basic, true, progressCall, progress},
	{"question", "A question of 1 field", app.Basic, false, questionCall, question},
	{"question-large", "A question of 20 fields", app.Basic, true, questionCall, question},
	{"task", "A task, short result", app.Basic, false, taskCall, task},
	{"task-large", "A task, 64 KB result", app.Basic, true, taskCall, task},
}

// Named returns one of [All]. It panics if there is none, a mistake in a suite.
func Named(name string) Feature {
	return All[slices.IndexFunc(All, func(f Feature) bool { return f.Name == name })]
}
