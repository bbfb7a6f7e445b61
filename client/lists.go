package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/schema"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	maxPages = 100_000
	// maxTTL bounds how long a list is kept, whatever the server says.
	maxTTL = 24 * time.Hour
	// maxCached bounds, in bytes, a list that is kept.
	maxCached = 64 << 20
)

// A list is one of the four that a server has.
type list struct {
	method string
	member string // of the result
	change string // the notification that says it has changed
}

var (
	toolList     = list{mcp.MethodListTools, "tools", mcp.NotifyToolsChanged}
	resourceList = list{mcp.MethodListResources, "resources", mcp.NotifyResourcesChanged}
	templateList = list{mcp.MethodListTemplates, "resourceTemplates", mcp.NotifyResourcesChanged}
	promptList   = list{mcp.MethodListPrompts, "prompts", mcp.NotifyPromptsChanged}
)

// Tools yields the server's tools, fetching pages as they are needed. An error
// comes last. An entry that is unusable is logged and left out.
//
// A list is reused for as long as the server's ttlMs allows, unless the server
// announces a change.
func (c *Client) Tools(ctx context.Context) iter.Seq2[mcp.Tool, error] {
	return c.entries(ctx, toolList, c.checkTool)
}

// Resources yields the server's resources, as [Client.Tools] does its tools.
func (c *Client) Resources(ctx context.Context) iter.Seq2[mcp.Resource, error] {
	return c.entries(ctx, resourceList, func(r *mcp.Resource) error { return require("uri", r.URI) })
}

// Templates yields the server's resource templates, as [Client.Tools] does its tools.
func (c *Client) Templates(ctx context.Context) iter.Seq2[mcp.Template, error] {
	return c.entries(ctx, templateList, func(t *mcp.Template) error { return require("uriTemplate", t.URITemplate) })
}

// Prompts yields the server's prompts, as [Client.Tools] does its tools.
func (c *Client) Prompts(ctx context.Context) iter.Seq2[mcp.Prompt, error] {
	return c.entries(ctx, promptList, func(p *mcp.Prompt) error { return require("name", p.Name) })
}

func require(member, value string) error {
	if value == "" {
		return fmt.Errorf("it has no %s", member)
	}
	return nil
}

// checkTool also notes which of the tool's arguments travel in headers.
func (c *Client) checkTool(t *mcp.Tool) error {
	if !bytes.HasPrefix(t.InputSchema, []byte("{")) {
		return errors.New("its inputSchema is not an object")
	}
	if l := c.link.Load(); l.http != nil && l.revision().Stateless() {
		params, err := schema.HeaderParams(t.InputSchema)
		if err != nil {
			return err
		}
		c.catalog.setMirrored(t.Name, params)
	}
	return require("name", t.Name)
}

// relearnTools reads the tools' schemas afresh, and reports whether it could.
func (c *Client) relearnTools(ctx context.Context) bool {
	c.catalog.forget(toolList.change)
	for _, err := range c.Tools(ctx) {
		if err != nil {
			return false
		}
	}
	return true
}

func (c *Client) entries[T any](ctx context.Context, l list, check func(*T) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := c.eachEntry(ctx, l, func(raw json.RawMessage) bool {
			var entry T
			err := jsonx.Unmarshal(raw, &entry)
			if err == nil {
				err = check(&entry)
			}
			if err == nil {
				return yield(entry, nil)
			}
			described, _ := mcp.ParseObject(raw)
			c.opts.Logger.Warn("left an unusable entry out of a list", "method", l.method, "name", fmt.Sprintf("%.100s", described.Text("name")), "reason", err)
			return true
		})
		if err != nil {
			var none T
			yield(none, c.failure(ctx, l.method, err))
		}
	}
}

func (c *Client) eachEntry(ctx context.Context, l list, yield func(json.RawMessage) bool) error {
	if _, err := c.connected(ctx); err != nil { // a new link empties the catalog
		return err
	}
	if cached, ok := c.catalog.get(l); ok {
		yieldAll(cached, yield)
		return nil
	}
	var params mcp.Object
	whole, seen := snapshot{expires: time.Now().Add(maxTTL)}, map[string]bool{}
	for len(seen) < maxPages {
		p, err := c.page(ctx, l, params)
		if err != nil {
			return err
		}
		whole.add(p, params == nil)
		if p.next == nil {
			c.catalog.put(l, whole)
		}
		if !yieldAll(p.entries, yield) || p.next == nil {
			return nil
		}
		if seen[string(p.next)] {
			c.opts.Logger.Warn("a list ends at a cursor that the server repeats", "method", l.method)
			return nil
		}
		seen[string(p.next)] = true
		params = mcp.Object{{Name: "cursor", Value: bytes.Clone(p.next)}}
	}
	return fmt.Errorf("the list has more than %d pages", maxPages)
}

func yieldAll(entries []json.RawMessage, yield func(json.RawMessage) bool) bool {
	for _, entry := range entries {
		if !yield(entry) {
			return false
		}
	}
	return true
}

// A page is one result of a list method.
type page struct {
	snapshot
	next json.RawMessage // the cursor, or nil; "" is a cursor like any other
}

func (c *Client) page(ctx context.Context, l list, params mcp.Object) (page, error) {
	p := page{version: c.catalog.currentVersion()}
	result, err := c.request(ctx, c.userRequest(ctx, l.method, params), forUser)
	if err != nil {
		return p, err
	}
	ttl, _ := strconv.ParseFloat(string(result.Get("ttlMs")), 64)
	if ttl > 0 && c.watchLists(ctx) {
		return c.page(ctx, l, params) // it may have changed before the watch began
	}
	raw := result.Get(l.member)
	if raw != nil {
		if p.entries, err = jsonx.Elements(raw); err != nil {
			return p, fmt.Errorf("the server's %s are not valid: %w", l.member, err)
		}
	}
	p.expires = time.Now().Add(time.Duration(min(max(ttl, 0), float64(maxTTL.Milliseconds()))) * time.Millisecond)
	p.size, p.next = len(raw), result.Get("nextCursor")
	return p, nil
}

// watchLists subscribes to changes for the catalog's sake, and reports whether
// this was the call that did.
func (c *Client) watchLists(ctx context.Context) bool {
	want := c.Discovery().Capabilities.Offered(mcp.Subscription{Tools: true, Prompts: true, Resources: true})
	if len(want.Lists()) == 0 || c.catalog.watched.Swap(true) {
		return false
	}
	return c.startListener(c.life, want).await(ctx) == nil // failing that, ttlMs alone decides
}
