package session

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/quota"
)

const (
	// maxHolders bounds the sessions with subscriptions or data on one replica.
	maxHolders = 100_000
	// A session counts once more for each this many bytes of them.
	bytesPerHolder = 1 << 10
)

// holders are the sessions that this replica has seen holding something. One
// timer watches them all, so an idle session costs no goroutine.
type holders struct {
	quota *quota.Quota

	mu       sync.Mutex
	sessions map[string]holder
	armed    bool
}

// A holder is a session, and what its owner was charged for it.
type holder struct {
	*Session
	weight int
}

func (h *holders) all() []holder {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.sessions))
}

func (h *holders) remove(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s, ok := h.sessions[id]; ok {
		h.quota.Release(s.Owner, s.weight)
		delete(h.sessions, id)
	}
}

// refund is for a session that has let go of everything. It stays watched, since
// another request may just have had it hold something again.
func (h *holders) refund(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s, ok := h.sessions[id]; ok {
		h.quota.Release(s.Owner, s.weight)
		h.sessions[id] = holder{Session: s.Session}
	}
}

// slack is how stale a record's time of last use may grow. It spares the store
// a write for every call.
func (m *Manager) slack() time.Duration {
	if m.lifetime.Idle == 0 {
		return math.MaxInt64
	}
	return m.lifetime.Idle / 30
}

// lapsed reports whether a session with the given record has run out of time.
func (m *Manager) lapsed(s *Session, r *record) bool {
	idle := m.lifetime.Idle > 0 && r.holds() && time.Since(r.seen()) > m.lifetime.Idle+m.slack()
	return s.expired() || idle && !m.observer.Busy(s.id)
}

func (m *Manager) watch(s *Session) {
	if m.lifetime.Idle == 0 {
		return
	}
	h := &m.holders
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.sessions == nil {
		h.sessions = map[string]holder{}
	}
	weight := s.record.Load().weight()
	h.quota.Charge(s.Owner, weight-h.sessions[s.id].weight) // it may have grown on another replica
	h.sessions[s.id] = holder{s, weight}
	m.arm()
}

// arm schedules the next sweep. The caller holds the lock.
func (m *Manager) arm() {
	if h := &m.holders; !h.armed && len(h.sessions) > 0 {
		h.armed = true
		time.AfterFunc(m.slack(), func() { m.node.Go(m.sweep) })
	}
}

func (m *Manager) sweep(ctx context.Context) {
	h := &m.holders
	for _, s := range h.all() {
		m.review(ctx, s.Session)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.armed = false
	m.arm()
}

var errInUse = errors.New("in use elsewhere")

// review keeps a busy session alive and ends one that has lapsed. If the store
// fails, the next sweep tries again.
func (m *Manager) review(ctx context.Context, s *Session) {
	switch r := s.record.Load(); {
	case !r.holds():
		m.holders.remove(s.id)
	case m.observer.Busy(s.id):
		_ = s.touch(ctx)
	case m.lapsed(s, r):
		// Write ends it if the stored record agrees. If not, the replica that
		// has seen it since is watching it.
		if _, err := s.write(ctx, func(*record) error { return errInUse }); errors.Is(err, errInUse) {
			m.holders.remove(s.id)
		}
	}
}
