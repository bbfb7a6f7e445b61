package upstream

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/mcp"
)

// maxPerOwner bounds the children of one owner, whose clients may each
// declare other capabilities, and likewise the spares.
const maxPerOwner = 8

// A pool is the children on this replica.
type pool struct {
	upstream *Upstream
	slots    chan struct{} // one for each child that may have a process
	shares   *quota.Quota  // of the children that have an owner

	mu       sync.Mutex
	children map[key]*child
	leaving  map[key]*child
}

// find returns k's child, to be released, or nil.
func (p *pool) find(k key) *child {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.children[k]
	if c != nil {
		c.users++
	}
	return c
}

// running reports whether k has a child that is past its start.
func (p *pool) running(k key) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.children[k]
	return c != nil && closed(c.ready)
}

func (p *pool) keyOf(c *child) key {
	p.mu.Lock()
	defer p.mu.Unlock()
	return c.key()
}

// leased returns the children that need a lease.
func (p *pool) leased() map[key]*child {
	p.mu.Lock()
	defer p.mu.Unlock()
	children := maps.Clone(p.children)
	maps.DeleteFunc(children, func(k key, _ *child) bool { return !k.Owner.lasting() })
	return children
}

// acquire is find that adopts the spare, or starts a child, if need be.
// That child counts against the share of caller.
func (p *pool) acquire(k key, caller *mcp.Caller) (*child, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.take(k, caller)
}

// read acquires nobody's child. If it is adopted meanwhile, its owner waits
// until done is called, so that a reader never sees what an owner has done.
func (p *pool) read(profile profile) (c *child, done func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c, err = p.take(key{nobody, profile}, nil); err != nil {
		return nil, nil, err
	}
	c.readers++
	return c, func() {
		p.mu.Lock()
		if c.readers--; c.readers == 0 && c.quiet != nil {
			close(c.quiet)
		}
		p.mu.Unlock()
		p.release(c)
	}, nil
}

func (p *pool) take(k key, caller *mcp.Caller) (*child, error) {
	c := p.children[k]
	if c == nil {
		if err := p.admit(k, caller); err != nil {
			return nil, err
		}
		if c = p.adopt(k); c == nil {
			if c = p.start(k); c == nil {
				return nil, errClosed
			}
		}
		if p.children[k] = c; k.Owner != nobody {
			c.payer = caller
			p.shares.Charge(caller, 1)
		}
	}
	c.users++
	return c, nil
}

// admit makes room for k at the cost of a spare, but never of someone's state.
func (p *pool) admit(k key, caller *mcp.Caller) error {
	spec, siblings := &p.upstream.spec, 0
	var spare *child
	for other, c := range p.children {
		if other.Owner == k.Owner {
			siblings++
		}
		if p.isSpare(other) && c.users == 0 && (spare == nil || c.used.Load() < spare.used.Load()) {
			spare = c
		}
	}
	full := len(p.children) >= spec.MaxChildren && p.children[key{nobody, k.Profile}] == nil
	unfair := p.shares.Check(caller, 1)
	switch {
	case siblings >= maxPerOwner && k.Owner != nobody:
		return mcp.Errorf(mcp.CodeInternal, "the upstream server %q runs for %d kinds of client of this caller, which is the limit; try again once one is idle", spec.Name, maxPerOwner)
	case unfair != nil && k.Owner != nobody && (!full || spare != nil):
		return mcp.Errorf(mcp.CodeInternal, "%v of the upstream server %q; end a session, try again later, or have max-children raised", unfair, spec.Name)
	case spare != nil && (full || siblings >= maxPerOwner):
		p.evict(spare, "its place was needed")
	case full:
		p.upstream.log.Warn("refused a request, since every child is taken", "limit", spec.MaxChildren)
		return mcp.Errorf(mcp.CodeInternal, "the upstream server %q has %d children, which is the limit; try again later, or have the limit raised", spec.Name, spec.MaxChildren)
	}
	return nil
}

func (p *pool) isSpare(k key) bool {
	spec := &p.upstream.spec
	return k.Owner == nobody && spec.Isolation != Shared && (spec.URL == "" || k.Profile.Handshake)
}

func (p *pool) adopt(k key) *child {
	c := p.children[key{nobody, k.Profile}]
	if c != nil {
		delete(p.children, c.key())
		if c.owner = k.Owner; c.readers > 0 {
			c.quiet = make(chan struct{})
		}
	}
	return c
}

func (p *pool) start(k key) *child {
	c := &child{profile: k.Profile, owner: k.Owner, ready: make(chan struct{}), gone: make(chan struct{})}
	c.life, c.stop = context.WithCancel(p.upstream.life)
	predecessor := p.leaving[k]
	if !p.upstream.work(func() { p.run(c, predecessor) }) {
		return nil
	}
	c.reaper = time.AfterFunc(p.idleTime(k), func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.review(c)
	})
	return c
}

func (p *pool) release(c *child) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.users--; c.owner.Kind == aRequest {
		p.review(c)
	}
}

// remove ends c, and with it its open calls. It does not wait.
func (p *pool) remove(c *child, why string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.evict(c, why)
}

func (p *pool) evict(c *child, why string) {
	k := c.key()
	if p.children[k] != c {
		return
	}
	p.upstream.log.Debug("ending a child", "reason", why)
	if delete(p.children, k); k.Owner != nobody {
		p.shares.Release(c.payer, 1)
	}
	p.leaving[k] = c
	c.reaper.Stop()
	c.stop()
}

// bury forgets a child that has exited.
func (p *pool) bury(c *child) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leaving[c.key()] == c {
		delete(p.leaving, c.key())
	}
	close(c.gone)
}

func (p *pool) full() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.children) >= p.upstream.spec.MaxChildren
}
