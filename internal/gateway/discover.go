package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

func (t *table) discover(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	found, errs := make([]*snapshot, len(t.sources)), make([]error, len(t.sources))
	offers, sums := make([]mcp.Discovery, len(t.sources)), make([][]byte, len(t.sources))
	brief, cancel := context.WithTimeout(ctx, discoverWait)
	defer cancel()
	if !t.patient() {
		ctx = brief
	}
	t.each(func(i int, s *source) {
		v := s.view(req)
		if found[i], errs[i] = v.get(ctx, s, req, discovery, demand{hurried: !t.patient()}); found[i] == nil {
			// A session's capabilities are fixed at its start, so there must be room for what a late source may bring.
			offers[i].Capabilities = mcp.ServerCapabilities{
				Tools: changing, Prompts: changing, Resources: &mcp.ResourceCapability{Subscribe: true}, Completions: &struct{}{}, Logging: &struct{}{},
			}
			return
		}
		_ = found[i].result.Decode(&offers[i]) // what cannot be read is not offered
		for _, l := range catalog.Lists {
			if offers[i].Capabilities.Serves(l.Method) {
				sh, _ := s.shelf(brief, v, req, l, demand{hurried: true})
				sums[i] = append(sums[i], sh.sum[:]...)
			}
		}
	})
	for i, err := range errs {
		if err := t.fatal(t.sources[i], found[i], err); err != nil {
			return nil, err
		}
	}
	var result mcp.Object
	if t.sole() != nil {
		result = cacheHints(req, found[0].result)
	}
	sum := sha256.Sum256(slices.Concat(sums...))
	return t.describe(result, offers, fmt.Sprintf("%x", sum[:8]))
}

var changing = &mcp.ListCapability{ListChanged: true}

// describe writes the gateway's discovery over that of a sole source, or over nil.
func (t *table) describe(result mcp.Object, offers []mcp.Discovery, fingerprint string) (mcp.Object, error) {
	merged, err := mcp.NewObject(t.capabilities(offers))
	if err != nil {
		return nil, err
	}
	capabilities := result.Object("capabilities").Without("extensions", "experimental")
	for _, m := range merged {
		capabilities = capabilities.With(m.Name, m.Value)
	}
	meta := result.Object("_meta").With(mcp.MetaCatalog, jsonx.Quote(fingerprint))
	if t.Name != "" || meta.Get(mcp.MetaServerInfo) == nil {
		info, _ := jsonx.Marshal(mcp.Implementation{Name: cmp.Or(t.Name, "kedge"), Version: t.Version}) // strings always encode
		meta = meta.With(mcp.MetaServerInfo, info)
	}
	if instructions := t.instructions(offers); instructions != "" {
		result = result.With("instructions", jsonx.Quote(instructions))
	} else {
		result = result.Without("instructions")
	}
	return result.With("capabilities", capabilities.JSON()).With("_meta", meta.JSON()), nil
}

// capabilities are those of all the sources. The gateway announces changes to
// any list, whether or not its source does.
func (t *table) capabilities(offers []mcp.Discovery) (all mcp.ServerCapabilities) {
	if t.transparent() != nil {
		all.Extensions, all.Experimental = offers[0].Capabilities.Extensions, offers[0].Capabilities.Experimental
	}
	var resources, subscribe bool
	for _, offer := range offers {
		c := offer.Capabilities
		if c.Tools != nil {
			all.Tools = changing
		}
		if c.Prompts != nil {
			all.Prompts = changing
		}
		if c.Resources != nil {
			resources, subscribe = true, subscribe || c.Resources.Subscribe
		}
		all.Completions, all.Logging = cmp.Or(all.Completions, c.Completions), cmp.Or(all.Logging, c.Logging)
		if tasks := c.Extensions.Get(mcp.ExtensionTasks); tasks != nil {
			all.Extensions = all.Extensions.With(mcp.ExtensionTasks, tasks)
		}
	}
	if resources || len(t.documents) > 0 {
		all.Resources = &mcp.ResourceCapability{ListChanged: true, Subscribe: subscribe}
	}
	return all
}

// paragraph parts the instructions of one source from the next.
const paragraph = "\n\n"

// instructions are the configuration's, or else those of the sources that the lock lets through.
func (t *table) instructions(offers []mcp.Discovery) string {
	if t.Instructions != "" {
		return t.Instructions
	}
	var parts []string
	for i, s := range t.sources {
		part := offers[i].Instructions
		if part == "" {
			continue
		}
		if s.Prefix != "" {
			part = fmt.Sprintf("About %s, whose tools have %s before their names:\n%s", s.Name, s.Prefix, part)
		}
		if s.lock.hasInstructions(part) {
			parts = append(parts, part)
		} else {
			s.warnOnce.Do(func() { s.log.Warn("the text of the instructions is not served", "reason", errChanged) })
		}
	}
	return strings.Join(parts, paragraph)
}
