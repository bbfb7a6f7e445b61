// Package cluster makes one replica a member of the group that shares its
// store: it holds their common key, and carries messages between them.
package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/store"
)

// ErrUnavailable is wrapped by every error that means the store is out of
// reach. The same request may work later.
var ErrUnavailable = errors.New("the server's store is unavailable; try again shortly")

// storeTimeout bounds one operation on the store.
const storeTimeout = 3 * time.Second

// A Node is this replica's view of the group. It is safe for concurrent use.
type Node struct {
	Log *slog.Logger

	id      string
	store   store.Store
	shared  bool
	secrets []string
	root    atomic.Pointer[root]
	up      atomic.Bool
	// doubt says that the store may hold a change of which not every replica was told.
	doubt   atomic.Bool
	cleared time.Time // when doubt last made everyone resync; only the loop and Close use it
	bus     bus

	refusals *quota.Rate
	unlogged atomic.Int64 // refusals since the last that was logged

	ctx      context.Context
	cancel   context.CancelFunc
	mu       sync.Mutex
	routines sync.WaitGroup
	work     atomic.Int64
	attached sync.Map // see Once
}

// New joins the group on st. A nil st gives a group of one with a memory store,
// and like [store.None] starts no goroutine. If st is out of reach, the Node
// keeps trying. Without secrets the key is the store's own.
func New(st store.Store, secrets []string, log *slog.Logger) *Node {
	n := &Node{Log: log, id: rand.Text(), store: st, shared: st != nil && st != store.None, secrets: secrets}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.refusals = quota.NewRate(refusalsLogged)
	n.up.Store(!n.shared)
	switch {
	case n.shared:
		n.start()
	case st == nil:
		n.store = store.NewMemory()
		n.adopt(nil, newRoot())
	default:
		n.adopt(nil, &root{})
	}
	return n
}

// Shared reports whether there may be other replicas to talk to.
func (n *Node) Shared() bool { return n.shared }

// HasStore reports whether anything can be kept.
func (n *Node) HasStore() bool { return n.store != store.None }

// Ready returns [ErrUnavailable] while the store is out of reach.
func (n *Node) Ready() error {
	if !n.up.Load() {
		return ErrUnavailable
	}
	return nil
}

// Get is [store.Store.Get].
func (n *Node) Get(ctx context.Context, key string) (value []byte, err error) {
	err = n.use(ctx, func(ctx context.Context) (err error) {
		value, err = n.store.Get(ctx, key)
		return err
	})
	return value, err
}

// Swap is [store.Store.Swap]. Once begun it outlasts ctx, so that a cancellation
// never leaves the outcome unknown.
func (n *Node) Swap(ctx context.Context, key string, old, value []byte, ttl time.Duration) (swapped bool, err error) {
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	err = n.use(context.WithoutCancel(ctx), func(ctx context.Context) (err error) {
		swapped, err = n.store.Swap(ctx, key, old, value, ttl)
		return err
	})
	return swapped, err
}

// Update replaces the value under key with what change makes of it, trying
// again for as long as ctx lasts, within a bound, if another writer came first.
func (n *Node) Update(ctx context.Context, key string, ttl time.Duration, change func(old []byte) ([]byte, error)) error {
	const attempts = 1000
	for range attempts {
		old, err := n.Get(ctx, key)
		if err != nil {
			return err
		}
		value, err := change(old)
		if err != nil {
			return err
		}
		swapped, err := n.Swap(ctx, key, old, value, ttl)
		if errors.Is(err, ErrUnavailable) {
			n.doubt.Store(true) // perhaps only the reply was lost
		}
		if swapped || err != nil {
			return err
		}
	}
	return fmt.Errorf("too many writers at once: %w", ErrUnavailable)
}

// use runs one operation. What the store says of a failure goes to the log and
// not to the client, since it names addresses.
func (n *Node) use(ctx context.Context, operation func(context.Context) error) error {
	if err := n.Ready(); err != nil {
		return err
	}
	bounded := ctx
	if n.shared {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeout(ctx, storeTimeout)
		defer cancel()
	}
	err := operation(bounded)
	switch {
	case err == nil || errors.Is(err, store.ErrNone):
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	n.Log.Error("store operation failed", "error", err)
	return ErrUnavailable
}

// Go runs f in the background, with a context that ends when the Node closes.
// It reports false, and does nothing, if the Node has closed already.
func (n *Node) Go(f func(ctx context.Context)) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.ctx.Err() != nil {
		return false
	}
	n.routines.Go(func() { f(n.ctx) })
	return true
}

// Begin counts a piece of work that a graceful shutdown waits for, until [Node.End].
func (n *Node) Begin() { n.work.Add(1) }

// End undoes one [Node.Begin].
func (n *Node) End() { n.work.Add(-1) }

// Idle waits until no work is under way, or ctx ends.
func (n *Node) Idle(ctx context.Context) error {
	// Looking now and then keeps the cost to each call at one atomic add.
	for pause := time.Millisecond; n.work.Load() > 0; pause = min(2*pause, 50*time.Millisecond) {
		if pace.Sleep(ctx, pause) != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

// Close leaves the group, and waits for what [Node.Go] started. The store stays open.
func (n *Node) Close() {
	n.mu.Lock()
	first := n.ctx.Err() == nil
	n.cancel()
	n.mu.Unlock()
	n.routines.Wait()
	if first && n.shared {
		n.leave()
	}
}

type contextKey struct{}

// NewContext hands n to the Handler that ctx is given to. The store is thus
// configured once, on the transport, and reaches a server through any middleware.
func NewContext(ctx context.Context, n *Node) context.Context {
	return context.WithValue(ctx, contextKey{}, n)
}

// FromContext returns the Node of the transport that made ctx, or nil.
func FromContext(ctx context.Context) *Node {
	n, _ := ctx.Value(contextKey{}).(*Node)
	return n
}
