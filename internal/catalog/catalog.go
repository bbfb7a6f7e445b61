// Package catalog holds what a server offers, as fetched, saved or locked, and
// grades the differences between two such catalogues.
package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// Bounds on one list, over all its pages.
const (
	maxPages = 10_000
	maxBytes = 64 << 20
)

// MetaExamples names, in a tool's _meta, an array of requests that the tool is
// the answer to.
const MetaExamples = "kedge/examples"

// A Catalog is what a server offers, with each entry as it was sent. A nil list
// is unknown, as the prompts are in a saved tools/list result.
type Catalog struct {
	Server mcp.Implementation
	// Instructions are nil if unknown.
	Instructions                         *string
	Tools, Prompts, Resources, Templates []mcp.Object
	// Documents are the tools that some of the resources stand for.
	Documents []mcp.Object
}

// A List is one kind of entry in a catalogue.
type List struct {
	// Noun is what an entry is called.
	Noun   string
	Method string
	// Member holds the entries in a result, and Key identifies one.
	Member, Key string
	// Changed is the notification that says the list is stale.
	Changed string
}

// The lists that a server has.
var (
	Tools     = &List{"tool", mcp.MethodListTools, "tools", "name", mcp.NotifyToolsChanged}
	Prompts   = &List{"prompt", mcp.MethodListPrompts, "prompts", "name", mcp.NotifyPromptsChanged}
	Resources = &List{"resource", mcp.MethodListResources, "resources", "uri", mcp.NotifyResourcesChanged}
	Templates = &List{"template", mcp.MethodListTemplates, "resourceTemplates", "uriTemplate", mcp.NotifyResourcesChanged}

	Lists = []*List{Tools, Prompts, Resources, Templates}
)

// Entries returns the field of c that holds l.
func (c *Catalog) Entries(l *List) *[]mcp.Object {
	switch l {
	case Tools:
		return &c.Tools
	case Prompts:
		return &c.Prompts
	case Resources:
		return &c.Resources
	case Documents:
		return &c.Documents
	}
	return &c.Templates
}

// Fetch asks h for all that it offers to the sender of like.
func Fetch(ctx context.Context, h mcp.Handler, like mcp.Request) (*Catalog, error) {
	like.Method = mcp.MethodDiscover
	result, err := h.Handle(ctx, &like)
	if err != nil {
		return nil, err
	}
	var d mcp.Discovery
	if err := result.Decode(&d); err != nil {
		return nil, fmt.Errorf("the server's description of itself cannot be read: %w", err)
	}
	c := &Catalog{Server: d.Info(), Instructions: &d.Instructions}
	for _, l := range Lists {
		var whole mcp.Object
		if d.Capabilities.Serves(l.Method) {
			if whole, err = l.Fetch(ctx, h, like); err != nil && !NotServed(err) {
				return nil, err
			}
		}
		if *c.Entries(l), err = l.Parse(whole); err != nil {
			return nil, err
		}
	}
	c.Documents = documentsIn(c.Resources)
	return c, nil
}

// NotServed reports whether err says that the server has no such method. Those
// with resources often have none for templates.
func NotServed(err error) bool {
	coded, ok := errors.AsType[*mcp.Error](err)
	return ok && coded.Code == mcp.CodeMethodNotFound
}

// Fetch asks h for every page of l, as the sender of like, and returns them as
// one result.
func (l *List) Fetch(ctx context.Context, h mcp.Handler, like mcp.Request) (mcp.Object, error) {
	var first, params mcp.Object
	all, seen := []byte("["), map[string]bool{}
	for len(seen) < maxPages {
		req := like
		req.Method, req.Params = l.Method, params
		page, err := h.Handle(ctx, &req)
		if err != nil {
			return nil, err
		}
		cursor := page.Get("nextCursor")
		if len(seen) == 0 {
			if first = page; cursor == nil {
				return first, nil
			}
		}
		if len(all)+len(page.Get(l.Member)) > maxBytes {
			return nil, fmt.Errorf("%s has more than %d MiB", l.Method, maxBytes>>20)
		}
		if all, err = appendElements(all, page.Get(l.Member)); err != nil {
			return nil, fmt.Errorf("the %s are not a list: %w", l.Member, err)
		}
		if cursor == nil || seen[string(cursor)] {
			// One page's cache hints do not speak for the others.
			return first.Without("nextCursor", "ttlMs", "cacheScope").With(l.Member, append(all, ']')), nil
		}
		seen[string(cursor)], params = true, mcp.Object{{Name: "cursor", Value: cursor}}
	}
	return nil, fmt.Errorf("%s has more than %d pages", l.Method, maxPages)
}

// appendElements continues an open JSON array with those of array, which may be nil.
func appendElements(open, array []byte) ([]byte, error) {
	if array == nil {
		return open, nil
	}
	elements, err := jsonx.Elements(array)
	for _, e := range elements {
		if len(open) > 1 {
			open = append(open, ',')
		}
		open = append(open, e...)
	}
	return open, err
}

// Parse returns the entries in a result of l, and never nil. One that is not an
// object is left out.
func (l *List) Parse(result mcp.Object) ([]mcp.Object, error) {
	entries := []mcp.Object{}
	if result.Get(l.Member) == nil {
		return entries, nil
	}
	elements, err := jsonx.Elements(result.Get(l.Member))
	if err != nil {
		return nil, fmt.Errorf("the %s are not a list: %w", l.Member, err)
	}
	for _, element := range elements {
		if entry, err := mcp.ParseObject(element); err == nil && entry != nil {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// Index returns entries of l by their keys. Of two with one key, the first counts.
func (l *List) Index(entries []mcp.Object) map[string]mcp.Object {
	index := make(map[string]mcp.Object, len(entries))
	for _, e := range entries {
		if key := e.Text(l.Key); index[key] == nil {
			index[key] = e
		}
	}
	return index
}
