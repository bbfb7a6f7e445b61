package client

import (
	"encoding/json"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge/internal/mirror"
	"github.com/kedge-mcp/kedge/internal/schema"
	"github.com/kedge-mcp/kedge/mcp"
)

// maxMirrored bounds the tools whose header arguments are remembered.
const maxMirrored = 100_000

// A catalog is what the client remembers of the server's lists.
type catalog struct {
	watched atomic.Bool

	mu sync.RWMutex
	// version grows with every change, so that a list that was on its way at
	// the time is not kept.
	version  int
	lists    map[list]snapshot
	mirrored map[string][]schema.HeaderParam // by tool
}

// A snapshot is a list, or the part of one that has been read.
type snapshot struct {
	entries []json.RawMessage
	size    int
	version int // of the catalog, before the first page was asked for
	expires time.Time
}

// add appends a page, unless the whole can no longer be kept.
func (s *snapshot) add(p page, first bool) {
	if first {
		s.version = p.version
	}
	if p.expires.Before(s.expires) {
		s.expires = p.expires
	}
	if s.size += p.size; s.size > maxCached || !s.fresh() {
		s.entries, s.expires = nil, time.Time{}
		return
	}
	s.entries = append(s.entries, p.entries...)
}

func (s *snapshot) fresh() bool { return time.Now().Before(s.expires) }

func (c *catalog) currentVersion() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.version
}

func (c *catalog) get(l list) ([]json.RawMessage, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	s := c.lists[l]
	return s.entries, s.fresh()
}

func (c *catalog) put(l list, s snapshot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lists == nil {
		c.lists = map[list]snapshot{}
	}
	if s.version == c.version {
		c.lists[l] = s
	}
}

// forget drops the lists that a notification says have changed.
func (c *catalog) forget(change string) {
	if change != mcp.NotifyResourceUpdated {
		c.drop(func(l list, _ snapshot) bool { return l.change == change })
	}
}

func (c *catalog) forgetAll() { c.drop(func(list, snapshot) bool { return true }) }

func (c *catalog) drop(stale func(list, snapshot) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.version++
	maps.DeleteFunc(c.lists, stale)
}

func (c *catalog) setMirrored(tool string, params []schema.HeaderParam) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(params) == 0 {
		delete(c.mirrored, tool)
		return
	}
	if c.mirrored == nil || len(c.mirrored) >= maxMirrored {
		c.mirrored = map[string][]schema.HeaderParam{}
	}
	c.mirrored[tool] = params
}

// paramHeaders returns the headers that a tools/call needs, as far as is known.
func (c *catalog) paramHeaders(call mcp.Object) http.Header {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if len(c.mirrored) == 0 {
		return nil
	}
	return mirror.Headers(c.mirrored[call.Text("name")], call.Get("arguments"))
}
