package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/kedge-mcp/kedge/internal/cache"
	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/mcp"
)

// A table is one configuration, ready to route by. It never changes.
type table struct {
	Config
	gateway    *Gateway
	generation int
	replaced   chan struct{}

	sources  []*source
	byPrefix []*source // longest first
	// renamed and documents are the tools that rules have moved, by their new
	// names and URIs.
	renamed, documents map[string]origin
	lock               *lock
	// joined holds lists of tools, by the sums of their shelves.
	joined *cache.Cache[string, json.RawMessage]
}

// An origin is where something that the gateway serves comes from.
type origin struct {
	source *source
	name   string // or URI, as the source knows it
}

// A source is a [Source] within one table.
type source struct {
	Source
	table *table
	lock  *lock // the table's, or nil
	feed  *feed
	log   *slog.Logger
	// scheme goes before the source's URIs. It is "" for a sole source.
	scheme string
	// warnOnce keeps instructions that are held back from being logged for each client.
	warnOnce sync.Once
}

func newTable(g *Gateway, c Config, old *table) (*table, error) {
	if len(c.Sources) == 0 {
		return nil, errors.New("there is no source to serve")
	}
	t := &table{
		Config: c, gateway: g, generation: old.generation + 1, replaced: make(chan struct{}), lock: newLock(c.Lock),
		renamed: map[string]origin{}, documents: map[string]origin{}, joined: cache.New[string, json.RawMessage](maxJoined),
	}
	for _, given := range c.Sources {
		s := &source{Source: given, table: t, feed: newFeed(), log: g.log.With("source", given.Name)}
		if !s.BuiltIn {
			s.lock = t.lock
		}
		s.Allow, s.Deny = withoutVariables(s.Allow), withoutVariables(s.Deny)
		if before := old.named(s.Name); before != nil {
			s.feed = before.feed
		}
		if len(c.Sources) > 1 {
			s.scheme = schemeFor(s.Name)
		}
		if err := cmp.Or(s.Validate(), t.add(s)); err != nil {
			return nil, fmt.Errorf("source %s: %w", s.Name, err)
		}
	}
	t.byPrefix = slices.SortedStableFunc(slices.Values(t.sources), func(a, b *source) int { return len(b.Prefix) - len(a.Prefix) })
	return t, nil
}

func (t *table) add(s *source) error {
	for _, earlier := range t.sources {
		if earlier.scheme == s.scheme {
			return fmt.Errorf("its name is too like that of %s; rename one of them", earlier.Name)
		}
		if earlier.Prefix == s.Prefix && earlier.Allow == nil {
			return fmt.Errorf("%s has the prefix %q too, and would take every name; give them different prefixes, or list what %[1]s serves under allow", earlier.Name, s.Prefix)
		}
	}
	t.sources = append(t.sources, s)
	for name, rule := range s.Tools {
		moved, to := t.renamed, rule.Name
		if rule.Resource != "" {
			moved, to = t.documents, rule.Resource
		}
		if to == "" || !s.admitsName(name) {
			continue
		}
		if taken, ok := moved[to]; ok {
			return fmt.Errorf("its tool %s and %s of %s would both be served as %s", name, taken.name, taken.source.Name, to)
		}
		moved[to] = origin{s, name}
	}
	return nil
}

func (t *table) named(name string) *source {
	if i := slices.IndexFunc(t.sources, func(s *source) bool { return s.Name == name }); i >= 0 {
		return t.sources[i]
	}
	return nil
}

// sole returns nil if there are several sources.
func (t *table) sole() *source {
	if len(t.sources) > 1 {
		return nil
	}
	return t.sources[0]
}

// transparent returns the sole source if nothing of it is held back, or else nil.
func (t *table) transparent() *source {
	if s := t.sole(); s != nil && !s.restricts() && t.lock == nil {
		return s
	}
	return nil
}

// owner returns where the tool or prompt that is served under name comes from.
// Its source is nil if the configuration serves no such name.
func (t *table) owner(l *catalog.List, name string) origin {
	if o, ok := t.renamed[name]; ok && l == catalog.Tools {
		return o
	}
	if _, isResource := t.documents[name]; isResource {
		return origin{}
	}
	for _, s := range t.byPrefix {
		own, ok := strings.CutPrefix(name, s.Prefix)
		if !ok || !s.admitsName(own) {
			continue
		}
		if rule := s.Tools[own]; l != catalog.Tools || rule.Name == "" && rule.Resource == "" {
			return origin{s, own}
		}
	}
	return origin{}
}

// each calls f for every source at once, and waits.
func (t *table) each(f func(i int, s *source)) {
	var all sync.WaitGroup
	for i, s := range t.sources[1:] {
		all.Go(func() { f(i+1, s) })
	}
	f(0, t.sources[0])
	all.Wait()
}

// ask is Handle for the gateway's own goroutines, where no transport would catch a panic.
func (s *source) ask(ctx context.Context, req *mcp.Request) (result mcp.Object, err error) {
	defer func() {
		if p := recover(); p != nil {
			s.log.Error("panic in a source", "method", req.Method, "panic", p, "stack", string(debug.Stack()))
			result, err = nil, mcp.Errorf(mcp.CodeInternal, "the server failed on this request; its log has the details")
		}
	}()
	return s.Handler.Handle(ctx, req)
}

// require refuses a caller who lacks the scopes for the source's tool.
func (s *source) require(req *mcp.Request, tool string) error {
	if own := s.Tools[tool].Scopes; len(own) > 0 {
		return req.Require(slices.Concat(s.Scopes, own)...)
	}
	return req.Require(s.Scopes...)
}
