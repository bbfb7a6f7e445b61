package toollist

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	maxPages = 10_000
	maxSize  = 64 << 20 // bytes, of all pages
)

type lookupKey struct{}

// IsLookup reports whether a tools/list is made on the way to answering a call,
// and not by a client. A Handler that keeps lists can answer it with the one
// that it would hold the call to, without asking further.
func IsLookup(ctx context.Context) bool { return ctx.Value(lookupKey{}) != nil }

// fetch returns the tools/list result that next gives the sender of req, with
// every page joined into one.
func fetch(ctx context.Context, next mcp.Handler, req *mcp.Request) (mcp.Object, error) {
	list := *req
	if list.Method, list.Params = mcp.MethodListTools, nil; req.Method != list.Method {
		ctx = context.WithValue(ctx, lookupKey{}, true)
		list.Meta, list.Header, list.OnNotify = req.Meta.Without(mcp.MetaProgressToken), nil, nil
	}
	var tools []json.RawMessage
	seen, size := map[string]bool{}, 0
	for len(seen) < maxPages && size <= maxSize {
		page, err := next.Handle(ctx, new(list))
		cursor := page.Get("nextCursor")
		if err != nil || cursor == nil && list.Params == nil {
			return page, err
		}
		more, err := jsonx.Elements(page.Get("tools"))
		if err != nil {
			return nil, fmt.Errorf("the server's tools are not valid: %w", err)
		}
		tools, size = append(tools, more...), size+len(page.Get("tools"))
		if cursor == nil || seen[string(cursor)] {
			// One page's cache hints do not speak for the others.
			return page.Without("nextCursor", "ttlMs", "cacheScope").With("tools", jsonx.Array(tools)), nil
		}
		seen[string(cursor)] = true
		list.Params = mcp.Object{{Name: "cursor", Value: cursor}}
	}
	return nil, fmt.Errorf("the list of tools has more than %d pages or %d MiB", maxPages, maxSize>>20)
}

// parse takes a list apart. It leaves out an entry with no name, or with the
// name of an earlier one, since no call can reach it.
func parse(list json.RawMessage) ([]mcp.Object, error) {
	elements, err := jsonx.Elements(list)
	if err != nil && list != nil {
		return nil, fmt.Errorf("the server's tools are not valid: %w", err)
	}
	var tools []mcp.Object
	taken := map[string]bool{"": true}
	for _, raw := range elements {
		tool, _ := mcp.ParseObject(raw)
		if name := tool.Text("name"); !taken[name] {
			taken[name], tools = true, append(tools, tool)
		}
	}
	return tools, nil
}
