package client

import (
	"context"
	"fmt"
	"time"

	"github.com/kedge-mcp/kedge/client/internal/transport"
	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/internal/revision"
)

// An attempt is one try at a new link, shared by every call that needs it.
type attempt struct {
	done chan struct{}
	link *link
	err  error
}

// connected returns a link that is not known to have ended.
func (c *Client) connected(ctx context.Context) (*link, error) {
	l := c.link.Load()
	if l.life.Err() == nil {
		return l, nil
	}
	if !c.reopens || c.life.Err() != nil {
		return nil, transport.NotRun(context.Cause(l.life))
	}
	a := c.heal(l)
	select {
	case <-a.done:
		if a.err != nil {
			return nil, transport.NotRun(fmt.Errorf("reconnect: %w", a.err))
		}
		return a.link, nil
	case <-ctx.Done():
		return nil, transport.NotRun(ctx.Err())
	}
}

func (c *Client) heal(old *link) *attempt {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.healing != nil {
		return c.healing
	}
	a := &attempt{done: make(chan struct{}), link: c.link.Load(), err: context.Cause(c.life)}
	if a.link != old || a.err != nil {
		close(a.done)
		return a
	}
	c.healing = a
	wait := c.streak.Next()
	c.workers.Go(func() {
		defer close(a.done)
		a.link, a.err = c.replace(old, wait)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.healing = nil; a.err == nil {
			c.link.Store(a.link)
		}
	})
	return a
}

func (c *Client) replace(old *link, wait time.Duration) (*link, error) {
	c.opts.Logger.Info("reconnecting to the server", "reason", context.Cause(old.life))
	<-old.closed // two of one child might fight over a file or a port
	if err := pace.Sleep(c.life, wait); err != nil {
		return nil, err
	}
	defer c.catalog.forgetAll()
	var hint revision.Revision
	if old.revision().Handshake() {
		hint = old.revision()
	}
	return c.connect(c.life, hint)
}
