// Package toolsearch puts a large catalogue of tools behind a search, so that a
// host has three tools to choose from in place of hundreds.
package toolsearch

import (
	"context"
	"errors"
	"fmt"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/host"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// Options configure [Middleware].
type Options struct {
	// Pinned names the tools that stay in the list, for callers who can see them.
	Pinned []string
	// Searches, if set, is middleware for the calls of [Find], which next never sees.
	Searches func(mcp.Handler) mcp.Handler
}

// Middleware lists [Find], [CallReadOnly], [Call] and the pinned tools in place
// of next's. It searches the list that next gives the same caller at that moment,
// and runs tools through next, so next's rules on who may do what still hold.
func Middleware(next mcp.Handler, opts Options) mcp.Handler {
	m := &middleware{next: next, toolboxes: catalog.NewMemo(next, func(tools []mcp.Object) *toolbox { return newToolbox(tools, opts.Pinned) })}
	m.finder = mcp.HandlerFunc(m.find)
	if opts.Searches != nil {
		m.finder = opts.Searches(m.finder)
	}
	return m
}

type middleware struct {
	next, finder mcp.Handler
	toolboxes    *catalog.Memo[*toolbox]
}

func (m *middleware) Handle(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	switch {
	case req.Method == mcp.MethodListTools:
		return m.list(ctx, req)
	case req.Method != mcp.MethodCallTool || !isOwn(req.Target()):
		return m.next.Handle(ctx, req)
	case req.Target() == Find:
		return m.finder.Handle(ctx, req)
	}
	return m.call(ctx, req)
}

func (m *middleware) list(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	box, result, err := m.toolboxes.Get(ctx, req)
	if err != nil {
		return nil, err
	}
	if host.IsCopilotStudio(&req.Client) {
		return result.Without("cacheScope").With("tools", box.listedAsText), nil
	}
	return result.With("tools", box.listed), nil
}

func (m *middleware) find(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	var args findArguments
	prepared, err := findInput.Prepare(req.Params.Get("arguments"), true)
	if err == nil {
		err = jsonx.Unmarshal(prepared, &args)
	}
	if err != nil {
		return refuse("The arguments do not fit %s: %v", Find, err)
	}
	box, _, err := m.toolboxes.Get(ctx, req)
	if err != nil {
		return nil, err
	}
	tools := box.find(args.Query, args.Limit)
	found := mcp.Object{{Name: "tools", Value: jsonx.Array(tools)}}
	if len(tools) == 0 {
		found = found.With("hint", jsonx.Quote("No tool has any of these words, so try others. "+box.subject))
	}
	text := found.JSON()
	return mcp.NewObject(mcp.ToolResult{Content: []mcp.Content{mcp.Text(string(text))}, Structured: text})
}

func (m *middleware) call(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	// Dropping a blank is safe even for a write: it can only be the arguments as a whole.
	prepared, err := callInput.Prepare(req.Params.Get("arguments"), true)
	if err != nil {
		return refuse("The arguments do not fit %s, and nothing has run: %v\n"+
			"Give the tool's name as name, and its own arguments as one JSON object in arguments.", req.Target(), err)
	}
	args, err := mcp.ParseObject(prepared)
	if err != nil {
		return nil, err
	}
	box, _, err := m.toolboxes.Get(ctx, req)
	if err != nil {
		return nil, err
	}
	name := args.Text("name")
	i, ok := box.index.byName[name]
	if !ok {
		return refuse("There is no tool named %.100q. Use %s, and give a name exactly as it returns it.", name, Find)
	}
	// The rest of the request stays: answers, state, the progress token. Headers
	// mirror the arguments of the tool that the client called, which has none such.
	inner := *req
	inner.Header = nil
	inner.Params = req.Params.With("name", jsonx.Quote(name)).With("arguments", args.Object("arguments").JSON())
	if req.Target() == Call {
		return m.next.Handle(ctx, &inner)
	}
	// The list may be the last that a slow source gave, so next has the last word.
	if catalog.IsReadOnly(box.tools[i]) {
		if result, err := m.next.Handle(catalog.AsRead(ctx), &inner); !errors.Is(err, catalog.ErrNotReadOnly) {
			return result, err
		}
	}
	return refuse("%s is not marked read-only, so it has not run. Run it with %s.", name, Call)
}

// refuse returns a failure that the model reads.
func refuse(format string, args ...any) (mcp.Object, error) {
	return mcp.NewObject(mcp.ToolResult{Content: []mcp.Content{mcp.Text(fmt.Sprintf(format, args...))}, IsError: true})
}
