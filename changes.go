package kedge

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/mailbox"
	"github.com/kedge-mcp/kedge/mcp"
)

// changes routes a Server's changes to its listeners, and to other replicas.
type changes struct {
	// group tells apart servers that share a transport.
	group string
	last  atomic.Pointer[cluster.Node]

	mu        sync.Mutex
	listeners map[mailbox.Change]map[*mailbox.Mailbox]bool
	replicas  map[*cluster.Node]*mailbox.Mailbox
}

// announce tells the listeners for a change made here, on every replica.
func (c *changes) announce(e mailbox.Change) {
	c.tell(e)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, outbox := range c.replicas {
		outbox.Put(e)
	}
}

// tell tells this replica's listeners for e.
func (c *changes) tell(e mailbox.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	put := func(e mailbox.Change) {
		for m := range c.listeners[e] {
			m.Put(e)
		}
	}
	if e != mailbox.Everything {
		put(e)
		return
	}
	for e := range c.listeners {
		put(e)
	}
}

// subscribe returns a mailbox for the given changes, and a function that closes it.
func (c *changes) subscribe(events []mailbox.Change) (*mailbox.Mailbox, func()) {
	m := mailbox.New()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listeners == nil {
		c.listeners = map[mailbox.Change]map[*mailbox.Mailbox]bool{}
	}
	for _, e := range events {
		if c.listeners[e] == nil {
			c.listeners[e] = map[*mailbox.Mailbox]bool{}
		}
		c.listeners[e][m] = true
	}
	return m, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, e := range events {
			if delete(c.listeners[e], m); len(c.listeners[e]) == 0 {
				delete(c.listeners, e)
			}
		}
	}
}

// share joins the replicas of the transport that made ctx, if it has any and
// this has not been done.
func (c *changes) share(ctx context.Context) {
	node := cluster.FromContext(ctx)
	if node == nil || !node.Shared() || c.last.Load() == node {
		return
	}
	c.last.Store(node)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.replicas[node] != nil {
		return
	}
	if c.replicas == nil {
		c.replicas = map[*cluster.Node]*mailbox.Mailbox{}
	}
	outbox := mailbox.New()
	c.replicas[node] = outbox
	topic := node.NewTopic("changes/"+c.group, func(batch []mailbox.Change) int {
		for _, e := range batch {
			c.tell(e)
		}
		return 0
	})
	node.OnResync(func() { c.tell(mailbox.Everything) })
	node.Go(func(ctx context.Context) {
		forward(ctx, outbox, topic)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.replicas, node)
	})
}

// forward sends what comes into outbox to the other replicas, until ctx ends.
func forward(ctx context.Context, outbox *mailbox.Mailbox, topic *cluster.Topic[[]mailbox.Change]) {
	_ = outbox.Drain(ctx, func(batch []mailbox.Change) error {
		if topic.Send(ctx, batch) != nil {
			for _, e := range batch {
				outbox.Put(e) // for when the store is back
			}
		}
		return nil
	})
	if batch := outbox.Take(); len(batch) > 0 {
		_ = topic.Send(context.WithoutCancel(ctx), batch) // there is no later chance
	}
}

// listen serves subscriptions/listen.
func (s *Server) listen(ctx context.Context, req *mcp.Request) error {
	want, err := mailbox.Wanted(req)
	if err != nil {
		return err
	}
	s.mu.RLock()
	granted := s.capabilities.Offered(want)
	s.mu.RUnlock()
	if granted.URIs, err = s.watchable(req, granted.URIs); err != nil {
		return err
	}
	inbox, unsubscribe := s.changes.subscribe(mailbox.Changes(granted))
	defer unsubscribe()
	if err := mailbox.Acknowledge(req, granted); err != nil {
		return err
	}
	return inbox.Drain(ctx, func(batch []mailbox.Change) error { return mailbox.Notify(req, batch) })
}
