package gateway

import (
	"context"
	"crypto/sha256"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kedge-mcp/kedge/internal/cache"
	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/mailbox"
	"github.com/kedge-mcp/kedge/mcp"
)

// A feed is what is known of a source's catalogue. It outlives reloads.
type feed struct {
	mu    sync.Mutex // makes one view of an audience
	views *cache.Cache[audience, *view]
	// snapshots let audiences that are offered the same list share one copy.
	snapshots *cache.Cache[digest, *snapshot]
	// lag is how long the source last took, at least, to send a list.
	lag     atomic.Int64
	failing atomic.Bool
}

func newFeed() *feed {
	return &feed{views: cache.New[audience, *view](maxViews), snapshots: cache.New[digest, *snapshot](maxSnapshots)}
}

// An audience is the requests that a source cannot offer different things.
type audience struct {
	issuer, subject, scopes, session string
	revision                         string
	extensions                       digest // of their names, which may be of any size
	local, elicits, byURL            bool
	samples, roots                   bool
}

func (s *source) view(req *mcp.Request) *view {
	can := &req.Client.Capabilities
	a := audience{
		revision: req.Client.Revision, local: req.Local, samples: can.Sampling != nil, roots: can.Roots != nil,
		elicits: can.Elicitation != nil, byURL: can.Elicitation != nil && can.Elicitation.URL != nil,
	}
	if len(can.Extensions) > 0 {
		var names []byte
		for _, extension := range can.Extensions {
			names = append(append(names, extension.Name...), ' ')
		}
		a.extensions = sha256.Sum256(names)
	}
	if c := req.Caller; c != nil {
		a.issuer, a.subject, a.scopes = c.Issuer, c.Subject, strings.Join(c.Scopes, " ")
	}
	if s.PerSession && req.Session != nil {
		a.session = req.Session.ID()
	}
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()
	v, ok := s.feed.views.Get(a)
	if !ok {
		v = &view{slots: map[*catalog.List]*slot{}, watchers: map[*mailbox.Mailbox]int{}}
		s.feed.views.Put(a, v)
	}
	return v
}

type digest = [sha256.Size]byte

// A snapshot is a whole list as a source sent it.
type snapshot struct {
	result  mcp.Object
	entries []mcp.Object
	digest  digest
	// unserved is the source's error if it has no such list.
	unserved error
	shelf    atomic.Pointer[shelf]
}

func (s *source) fetch(life context.Context, like mcp.Request, l *catalog.List) (*snapshot, error) {
	ctx, cancel := context.WithTimeout(life, fetchTimeout)
	defer cancel()
	result, err := l.Fetch(ctx, mcp.HandlerFunc(s.ask), like)
	if l != discovery && catalog.NotServed(err) {
		return &snapshot{unserved: err}, nil
	}
	var got *snapshot
	if err == nil {
		got, err = s.feed.snapshot(l, result)
	} else if ctx.Err() != nil && life.Err() == nil {
		err = mcp.Errorf(mcp.CodeInternal, "%s took more than %v", l.Method, fetchTimeout)
	}
	switch failed := err != nil; {
	case life.Err() != nil || s.feed.failing.Swap(failed) == failed:
	case failed:
		s.log.Warn("a source does not answer", "method", l.Method, "error", err)
	default:
		s.log.Info("a source answers again")
	}
	return got, err
}

func (f *feed) snapshot(l *catalog.List, result mcp.Object) (*snapshot, error) {
	whole := sha256.Sum256(result.AppendJSON([]byte(l.Method)))
	if known, ok := f.snapshots.Get(whole); ok {
		return known, nil
	}
	entries, err := l.Parse(result)
	if err != nil {
		return nil, err
	}
	s := &snapshot{result: result, entries: entries, digest: sha256.Sum256(result.Get(l.Member))}
	f.snapshots.Put(whole, s)
	return s, nil
}
