// Package upstream makes another MCP server, a command or a URL, an
// [mcp.Handler] that many callers can use without seeing one another's state.
//
// State lives in a child: a process, or a session with a handshake-era URL.
// Children start when a call needs one, and end when idle. Where replicas share
// a store, one holds a child's lease and the others forward to it.
package upstream

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/internal/session"
	"github.com/kedge-mcp/kedge/mcp"
	"github.com/kedge-mcp/kedge/store"
)

// maxMoves bounds how often one request is routed afresh.
const maxMoves = 4

var (
	// errMoved says that a request has not run, and belongs to another child.
	errMoved  = errors.New("the upstream server keeps changing its replica or its revision; try again shortly")
	errClosed = errors.New("the upstream has been shut down")
)

// An Upstream is safe for concurrent use.
type Upstream struct {
	spec Spec
	log  *slog.Logger
	// id is the same on every replica that serves the same upstream.
	id string

	server   *server
	pool     pool
	memory   memory
	watchers watchers
	group    atomic.Pointer[group] // nil unless there is a shared store

	life    context.Context
	end     context.CancelFunc
	mu      sync.Mutex
	workers sync.WaitGroup
}

// New checks spec. It starts nothing. A nil log is [slog.Default].
func New(spec Spec, log *slog.Logger) (*Upstream, error) {
	if err := spec.validate(); err != nil {
		return nil, err
	}
	spec.fillDefaults()
	u := &Upstream{spec: spec, log: cmp.Or(log, slog.Default()).With("upstream", spec.Name), memory: newMemory()}
	u.id = digest(encode(append([]string{spec.Name, spec.URL, string(spec.Isolation)}, spec.Command...)))
	u.life, u.end = context.WithCancel(context.Background())
	u.server = newServer(&u.spec, u.log)
	u.pool = pool{upstream: u, children: map[key]*child{}, leaving: map[key]*child{}, slots: make(chan struct{}, spec.MaxChildren)}
	u.pool.shares = quota.New(int64(spec.MaxChildren), "children")
	return u, nil
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:16])
}

// Close ends every child and gives up their leases, for which the store must
// still be open. Open calls fail. It may be called more than once.
func (u *Upstream) Close() error {
	u.mu.Lock()
	u.end()
	u.mu.Unlock()
	u.workers.Wait()
	return nil
}

// work runs f on a goroutine that Close waits for, or reports that it is too late.
func (u *Upstream) work(f func()) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.life.Err() != nil {
		return false
	}
	u.workers.Go(f)
	return true
}

// Handle passes req to its sender's child, which Client, Caller, Local and
// Session determine. Lists, server/discover, subscriptions to lists and
// notifications give the sender no child if it has none.
//
// The server's own errors are returned bare. Any other is logged, and only a
// local sender is told the details. The ids of tasks are not tied to a caller
// here, so whoever serves an Upstream must seal them.
func (u *Upstream) Handle(ctx context.Context, req *mcp.Request) (result mcp.Object, err error) {
	switch {
	case req.Local:
	case req.Method == notifyRootsChanged: // the server would ask outside any call, in vain
		return nil, nil
	case !u.spec.RemoteRoots:
		req = withoutRoots(req)
	}
	u.join(cluster.FromContext(ctx))
	for range maxMoves {
		if result, err = u.route(ctx, req); !errors.Is(err, errMoved) {
			break
		}
	}
	return result, err
}

func (u *Upstream) route(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	if watchesLists(req) {
		return nil, u.watch(ctx, req)
	}
	switch k := u.keyOf(req); {
	case k.Owner.lasting():
		return u.serveOwner(ctx, k, req)
	case describes(req.Method):
		return u.describe(ctx, k, req)
	default:
		return u.serveByTicket(ctx, k, req)
	}
}

// serveOwner finds the child of a user or a session, wherever it is.
func (u *Upstream) serveOwner(ctx context.Context, k key, req *mcp.Request) (mcp.Object, error) {
	needsChild := !describes(req.Method) && !mcp.IsNotification(req.Method)
	hadChild := k.Owner.Kind == aSession && req.Session.Get(u.sessionMark()) != nil
	c, replica, err := u.locate(ctx, k, req.Caller, needsChild && !hadChild)
	switch {
	case c != nil:
		defer u.pool.release(c)
		if needsChild && k.Owner.Kind == aSession {
			if err := u.bind(ctx, c, req); err != nil {
				return nil, err
			}
		}
		return u.call(ctx, c, req)
	case replica != "":
		return u.group.Load().forward(ctx, replica, k, req)
	case err != nil || mcp.IsNotification(req.Method):
		return nil, err
	case hadChild:
		return nil, u.endSession(ctx, req.Session)
	}
	return u.describe(ctx, k, req)
}

// locate returns k's child, to be released, or else the replica that has it.
// Unless create is set, there may be neither.
func (u *Upstream) locate(ctx context.Context, k key, caller *mcp.Caller, create bool) (c *child, replica string, err error) {
	g := u.group.Load()
	if c = u.pool.find(k); c != nil {
		return c, "", nil
	}
	if g != nil {
		return g.locate(ctx, k, caller, create)
	}
	if create {
		c, err = u.pool.acquire(k, caller)
	}
	return c, "", err
}

// call runs req on a child that is here.
func (u *Upstream) call(ctx context.Context, c *child, req *mcp.Request) (mcp.Object, error) {
	// A gateway polls lists, which would keep every connected user's child for ever.
	if !describes(req.Method) {
		defer c.touch()
	}
	switch {
	case req.Method == notifyInUse:
		return nil, nil
	case req.Method == mcp.NotifySessionEnded && u.spec.Isolation == Session:
		u.pool.remove(c, "its session ended")
		return nil, nil
	}
	if err := c.await(ctx); err != nil {
		return nil, u.explain(ctx, req, err)
	}
	if g := u.group.Load(); g != nil && !g.vouchesFor(c) {
		return nil, cluster.ErrUnavailable
	}
	return u.relay(ctx, c, req)
}

// relay is call for a child that is ready.
func (u *Upstream) relay(ctx context.Context, c *child, req *mcp.Request) (mcp.Object, error) {
	result, err := c.client.Handle(ctx, req)
	u.pool.notePending(c, req, result)
	if err == nil {
		return result, nil
	}
	if !c.profile.Handshake && refusesEra(err) {
		// One caller's bad request must not end a child that others are using.
		if _, err := c.client.Handle(ctx, &mcp.Request{Method: mcp.MethodDiscover}); refusesEra(err) {
			u.pool.remove(c, "it no longer speaks its revision")
			return nil, errMoved
		}
	}
	return nil, u.explain(ctx, req, err)
}

func (u *Upstream) sessionMark() string { return "upstream/" + u.id }

var errHadChild = errors.New("the session has had a child already")

// bind records in the session that it has a child, so that it cannot go on with
// another as if nothing had been lost.
func (u *Upstream) bind(ctx context.Context, c *child, req *mcp.Request) error {
	if err := c.await(ctx); err != nil || c.bound.Swap(true) {
		return u.explain(ctx, req, err)
	}
	err := req.Session.Update(context.WithoutCancel(ctx), u.sessionMark(), func(old json.RawMessage) (json.RawMessage, error) {
		if old != nil {
			return nil, errHadChild
		}
		return jsonx.Marshal(stored{Version: formatVersion})
	})
	switch {
	case errors.Is(err, errHadChild):
		return u.endSession(ctx, req.Session)
	case errors.Is(err, store.ErrNone):
		return nil
	case errors.Is(err, session.ErrNotFound):
		u.pool.remove(c, "its session ended")
		return session.ErrUnserved
	case err != nil:
		c.bound.Store(false)
	}
	return err
}

func (u *Upstream) endSession(ctx context.Context, s mcp.Session) error {
	u.log.Info("ending a session whose child is gone", "session", s.ID())
	if err := s.End(context.WithoutCancel(ctx)); err != nil && !errors.Is(err, session.ErrNotFound) {
		return err
	}
	return session.ErrUnserved
}

// formatVersion is that of everything stored, sealed or sent to another replica.
const formatVersion = 1

// stored begins each of those.
type stored struct {
	Version int `json:"v"`
}
