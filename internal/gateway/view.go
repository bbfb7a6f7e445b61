package gateway

import (
	"context"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/mailbox"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// maxAge is how old a list in use may be. From refreshAge on it is fetched
	// in the background, so that steady calls never wait for it.
	maxAge     = 30 * time.Second
	refreshAge = 20 * time.Second
	// coldWait and warmWait are how long one source may hold up the others:
	// before anything is known of it, and when there is an older list to use.
	coldWait = 5 * time.Second
	warmWait = time.Second
	// discoverWait is shorter, since clients take silence for an older server.
	discoverWait = 3 * time.Second
	fetchTimeout = 2 * time.Minute

	maxViews     = 10_000 // of one source
	maxSnapshots = 64     // that are kept for sharing
)

// discovery is fetched and kept like a list.
var discovery = &catalog.List{Method: mcp.MethodDiscover}

// A view is what one audience is offered by one source.
type view struct {
	mu       sync.Mutex
	slots    map[*catalog.List]*slot
	watchers map[*mailbox.Mailbox]int
	// former holds the earlier input schemas of each tool, newest first.
	former map[string][]mcp.Object
}

// A slot is one list of a view. It has one fetch under way at most.
type slot struct {
	last, open *fetch // the last that succeeded, and the one under way
	// Fetches are numbered. Those up to stale began before a known change.
	started, stale int
	// missed says that someone was answered without the list that they waited for.
	missed bool
}

type fetch struct {
	number, generation int
	start              time.Time
	done               chan struct{}
	snapshot           *snapshot
	err                error
	lookup             bool
	// kept is how long the source had had the list in memory.
	kept time.Duration
}

func (f *fetch) age() time.Duration { return time.Since(f.start) + f.kept }

// A demand says how recent a list must be, and how long it is worth waiting for.
type demand struct {
	// fresh wants a list that was asked for after this moment.
	fresh bool
	// lookup is on the way to a call, and so waits for a source that has to
	// start, where a client's list would make do with what it once said.
	lookup bool
	// hurried gives up on a slow source, since others are waiting.
	hurried bool
}

// get returns list l as the sender of req is offered it. If it cannot be had,
// the last one known stands in, or else nil. The error is nil if only the wait was cut short.
func (v *view) get(ctx context.Context, s *source, req *mcp.Request, l *catalog.List, d demand) (*snapshot, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	slot := v.slot(l)
	tooOld := slot.stale
	if d.fresh {
		tooOld = slot.started
	}
	recent := func(f *fetch) bool { return f != nil && f.number > tooOld && f.generation >= s.table.generation }
	if recent(slot.last) {
		if age := slot.last.age(); age < maxAge {
			if age >= refreshAge && slot.started == slot.last.number {
				v.start(ctx, s, req, l, d.lookup)
			}
			return slot.last.snapshot, nil
		}
	}
	for {
		f := slot.open
		if f == nil {
			f = v.start(ctx, s, req, l, d.lookup)
		}
		arrived, err := v.await(ctx, s, slot, f, d.hurried)
		switch {
		case arrived || slot.last == f: // it may have come as the wait ended
			if recent(f) && (!d.lookup || f.lookup || f.age() < maxAge) {
				return f.snapshot, nil
			}
		case slot.last == nil:
			slot.missed = true
			return nil, err
		default:
			slot.missed = true
			return slot.last.snapshot, err
		}
	}
}

func (v *view) slot(l *catalog.List) *slot {
	if v.slots[l] == nil {
		v.slots[l] = new(slot)
	}
	return v.slots[l]
}

// await waits for f with the lock released, and reports whether it brought a list.
func (v *view) await(ctx context.Context, s *source, slot *slot, f *fetch, hurried bool) (bool, error) {
	patience := coldWait
	if slot.last != nil {
		patience = warmWait
	}
	v.mu.Unlock()
	defer v.mu.Lock()
	var late <-chan time.Time
	if hurried {
		if time.Duration(s.feed.lag.Load()) >= patience {
			return false, nil
		}
		late = time.After(patience - time.Since(f.start))
	}
	select {
	case <-f.done:
		return f.err == nil, f.err
	case <-late:
		s.feed.lag.Store(int64(time.Since(f.start)))
		s.log.Warn("a source is slow, so lists will not wait for it", "waited", patience)
		return false, nil
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
}

// start fetches l in the background, since others may come to wait for it too.
// The caller holds the lock.
func (v *view) start(ctx context.Context, s *source, req *mcp.Request, l *catalog.List, lookup bool) *fetch {
	slot := v.slot(l)
	slot.started++
	f := &fetch{number: slot.started, generation: s.table.generation, start: time.Now(), done: make(chan struct{}), lookup: lookup}
	like := mcp.Request{Meta: req.Meta.Without(mcp.MetaProgressToken), Client: req.Client, Caller: req.Caller, Local: req.Local, Session: req.Session}
	running := s.table.gateway.background(ctx, func(ctx context.Context) {
		defer close(f.done)
		if lookup {
			ctx = catalog.AsLookup(ctx)
		}
		f.snapshot, f.err = s.fetch(catalog.WithAge(ctx, &f.kept), like, l)
		s.feed.lag.Store(int64(time.Since(f.start)))
		v.finish(l, f)
	})
	if running {
		slot.open = f
	} else {
		f.err = errClosed
		close(f.done)
	}
	return f
}

// finish keeps what f brought, and tells the watchers if it is news to them.
func (v *view) finish(l *catalog.List, f *fetch) {
	v.mu.Lock()
	defer v.mu.Unlock()
	slot := v.slot(l)
	if slot.open = nil; f.err != nil {
		return
	}
	news := slot.last == nil && slot.missed && len(f.snapshot.entries) > 0
	if last := slot.last; last != nil && last.snapshot.digest != f.snapshot.digest {
		news = slot.missed || last.number > slot.stale // or else the source has announced it
		if l == catalog.Tools {
			v.former = remember(v.former, last.snapshot, f.snapshot)
		}
	}
	if slot.last, slot.missed = f, false; news {
		for m := range v.watchers {
			m.Put(mailbox.Change{Method: l.Changed})
		}
	}
}

// announced takes note of a source's notification that lists have changed.
func (v *view) announced(method string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for l, slot := range v.slots {
		if l.Changed == method {
			slot.stale = slot.started
		}
	}
}

// watch sends m the changes that fetches find, until stop is called.
func (v *view) watch(m *mailbox.Mailbox) (stop func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.watchers[m]++
	return func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		if v.watchers[m]--; v.watchers[m] == 0 {
			delete(v.watchers, m)
		}
	}
}
