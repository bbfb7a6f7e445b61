package upstream

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

// settleTime bounds each step that a new child takes after connecting.
const settleTime = 2 * time.Second

// A child is one client of the server. It restarts a process that dies.
type child struct {
	profile profile
	life    context.Context
	stop    context.CancelFunc
	gone    chan struct{} // closed once nothing of it is left

	ready  chan struct{} // closed once client and err are set
	client *client.Client
	err    error

	bound   atomic.Bool  // its session knows of it
	changed atomic.Bool  // its lists may differ from a new child's
	used    atomic.Int64 // when it was last needed, as a [clock] reading
	leased  atomic.Int64 // until when, as a [clock] reading

	// The pool's lock guards the rest, but quiet changes only on adoption.
	owner   owner
	payer   *mcp.Caller // against whose share it counts
	users   int
	pending map[string]time.Time // open questions and tasks, and when each lapses
	reaper  *time.Timer
	readers int           // those of its users who took it as a spare
	quiet   chan struct{} // closed once they have gone
}

func (c *child) key() key { return key{c.owner, c.profile} }

func (c *child) touch() { c.used.Store(clock()) }

// await returns once c can take its owner's calls.
func (c *child) await(ctx context.Context) error {
	if c.quiet != nil {
		if err := wait(ctx, c.quiet); err != nil {
			return err
		}
	}
	return c.started(ctx)
}

func (c *child) started(ctx context.Context) error {
	if err := wait(ctx, c.ready); err != nil {
		return err
	}
	return c.err
}

func wait(ctx context.Context, done <-chan struct{}) error {
	if closed(done) {
		return nil
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// run is the life of c, which begins once that of its predecessor is over.
func (p *pool) run(c, predecessor *child) {
	u := p.upstream
	defer p.bury(c)
	if predecessor != nil {
		<-predecessor.gone
	}
	p.slots <- struct{}{} // held by others only until they have exited
	defer func() { <-p.slots }()

	c.client, c.err = u.server.start(c.life, c.profile, func(n mcp.Notification) { u.announce(c, n) })
	if c.err != nil {
		p.retire(c)
		close(c.ready)
		return
	}
	u.log.Debug("started a child", "revision", c.client.Revision())
	stopped := u.settle(c)
	close(c.ready)
	<-c.life.Done()
	p.retire(c)
	if err := c.client.Close(); err != nil {
		u.log.Debug("a child did not close cleanly", "error", err)
	}
	<-stopped
	u.reverted(c)
}

// retire frees c's key, here and in the group.
func (p *pool) retire(c *child) {
	p.remove(c, "it could not start, or the upstream is closing")
	if g, k := p.upstream.group.Load(), p.keyOf(c); g != nil && k.Owner.lasting() {
		g.release(k)
	}
}

// settle subscribes to the changes of c's lists before any call can cause one.
// The channel closes when that subscription is over.
func (u *Upstream) settle(c *child) <-chan struct{} {
	ctx, cancel := context.WithTimeout(c.life, settleTime)
	defer cancel()
	if c.profile.Handshake {
		// What a server asks as it starts then finds no call to be mistaken for.
		_, _ = c.client.Handle(ctx, &mcp.Request{Method: revision.MethodPing})
	}
	stopped := make(chan struct{})
	want := c.client.Discovery().Capabilities.Offered(allLists)
	if len(want.Lists()) == 0 {
		close(stopped)
		return stopped
	}
	inEffect, acknowledge := context.WithTimeout(c.life, settleTime)
	defer acknowledge()
	params, _ := mcp.NewObject(mcp.ListenParams{Notifications: want}) // flags always encode
	req := &mcp.Request{Method: mcp.MethodListen, Params: params, OnNotify: func(n mcp.Notification) error {
		if n.Method == mcp.NotifyAcknowledged {
			acknowledge()
		} else {
			u.announce(c, n)
		}
		return nil
	}}
	go func() {
		defer close(stopped)
		defer acknowledge()
		if _, err := c.client.Handle(c.life, req); c.life.Err() == nil && !errors.Is(err, client.ErrClosed) {
			u.log.Warn("the upstream does not announce changes to its lists", "error", u.server.secrets.Replace(err.Error()))
		}
	}()
	<-inEffect.Done()
	return stopped
}
