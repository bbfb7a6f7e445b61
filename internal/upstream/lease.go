package upstream

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// A lease lasts this long, and is renewed this often.
	leaseTime, renewEvery = 8 * time.Second, 2 * time.Second
	// lookEvery is how often the lease of a silent replica is checked.
	lookEvery = 100 * time.Millisecond
)

// A group is an Upstream as one of the replicas that share a store.
type group struct {
	*Upstream
	node *cluster.Node
	post *post
	// mine is the value of our leases.
	mine []byte
	// claims orders taking a lease and starting its child with giving it up.
	claims sync.Mutex
}

type lease struct {
	stored
	Replica string `json:"replica"`
	// Holder tells an Upstream from the one that replaces it after a reload.
	Holder string `json:"holder"`
}

// join makes u a member of node's group, unless it has one.
func (u *Upstream) join(node *cluster.Node) {
	if node == nil || !node.Shared() || u.group.Load() != nil {
		return
	}
	g := &group{Upstream: u, node: node, post: node.Once(func() *post { return newPost(node) })}
	g.mine = []byte(encode(lease{stored{formatVersion}, node.ID(), rand.Text()}))
	if !u.group.CompareAndSwap(nil, g) {
		return
	}
	g.post.groups.Store(u.id, g)
	leave := func() { g.post.groups.CompareAndDelete(u.id, g) }
	if !u.work(func() { g.renew(); leave() }) {
		leave()
	}
}

func (g *group) leaseKey(k key) string { return "child/" + digest(g.id+encode(k)) }

// locate is [Upstream.locate] for a child that is not here.
func (g *group) locate(ctx context.Context, k key, caller *mcp.Caller, create bool) (*child, string, error) {
	for deadline := time.Now().Add(2 * leaseTime); time.Now().Before(deadline); {
		value, err := g.node.Get(ctx, g.leaseKey(k))
		if err != nil && !create && g.node.Alone() {
			return nil, "", nil
		} else if err != nil {
			return nil, "", err
		}
		var held lease
		if value != nil && (jsonx.Unmarshal(value, &held) != nil || held.Version != formatVersion) {
			return nil, "", fmt.Errorf("a child's lease is not in format %d; a newer Kedge may have written it", formatVersion)
		}
		switch free := value == nil || held.Replica == g.node.ID(); {
		case free && !create:
			return g.pool.find(k), "", nil
		case free:
			if c, err := g.claim(ctx, k, caller, value); c != nil || err != nil {
				return c, "", err
			}
		case g.node.Alive(held.Replica):
			return nil, held.Replica, nil
		case pace.Sleep(ctx, lookEvery) != nil: // until it speaks again, or its lease lapses
			return nil, "", context.Cause(ctx)
		}
	}
	return nil, "", cluster.ErrUnsure
}

// claim returns k's child, to be released, or nil if the lease is no longer old.
func (g *group) claim(ctx context.Context, k key, caller *mcp.Caller, old []byte) (*child, error) {
	g.claims.Lock()
	defer g.claims.Unlock()
	ctx, until := context.WithoutCancel(ctx), clock()+int64(leaseTime)
	if won, err := g.node.Swap(ctx, g.leaseKey(k), old, g.mine, leaseTime); !won {
		return nil, err
	}
	c, err := g.pool.acquire(k, caller)
	if err != nil {
		g.drop(k)
		return nil, err
	}
	c.leased.Store(until)
	return c, nil
}

// release gives up k's lease, unless k has a new child here.
func (g *group) release(k key) {
	g.claims.Lock()
	defer g.claims.Unlock()
	if c := g.pool.find(k); c != nil {
		g.pool.release(c)
		return
	}
	g.drop(k)
}

func (g *group) drop(k key) {
	_, _ = g.node.Swap(context.Background(), g.leaseKey(k), g.mine, nil, 0) // otherwise it lapses
}

// vouchesFor reports whether no other replica can have replaced c. While the
// store is away a child is kept, since most often nobody else can reach it either.
func (g *group) vouchesFor(c *child) bool {
	until := c.leased.Load()
	return until == 0 || clock() < until || g.node.Alone()
}

// renew keeps our leases until the Upstream closes.
func (g *group) renew() {
	for pace.Sleep(g.life, renewEvery) == nil {
		for k, c := range g.pool.leased() {
			until := clock() + int64(leaseTime)
			switch held, err := g.extend(k, c); {
			case held:
				c.leased.Store(until)
			case err == nil && c.life.Err() == nil:
				g.log.Warn("another replica has taken over a child, whose state is lost")
				g.pool.remove(c, "its lease lapsed")
			}
		}
	}
}

// extend also takes back a lease that lapsed unnoticed.
func (g *group) extend(k key, c *child) (bool, error) {
	g.claims.Lock()
	defer g.claims.Unlock()
	if c.life.Err() != nil {
		return false, nil
	}
	if held, err := g.node.Swap(g.life, g.leaseKey(k), g.mine, g.mine, leaseTime); held || err != nil {
		return held, err
	}
	return g.node.Swap(g.life, g.leaseKey(k), nil, g.mine, leaseTime)
}

// share tells the other replicas' watchers what k's child has announced.
func (g *group) share(k key, n mcp.Notification) {
	if !g.node.Alone() {
		// If the store is away they announce everything once it is back.
		_ = g.post.send(cluster.Everyone, frame{Kind: frameAnnounce, Upstream: g.id, Key: k, Notification: &notification{n.Method, n.Params}})
	}
}
