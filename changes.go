package kedge

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// announceEvery is the least time between two batches of notifications to
	// one listener. Changes in between are merged, never dropped.
	announceEvery = 100 * time.Millisecond
	// maxSubscriptions bounds the resources in one subscriptions/listen.
	maxSubscriptions = 10_000
	// maxPending bounds a mailbox. Only the one for other replicas can get that
	// full, and they are then told that anything may have changed.
	maxPending = 2 * maxSubscriptions
)

// A changeEvent says that a list, or the resource at URI, is stale.
type changeEvent struct {
	Method string `json:"method"`
	URI    string `json:"uri,omitempty"`
}

// everything stands for all changes at once.
var everything = changeEvent{Method: "*"}

// changes routes a Server's changes to its listeners, and to other replicas.
type changes struct {
	// group tells apart servers that share a transport.
	group string
	last  atomic.Pointer[cluster.Node]

	mu        sync.Mutex
	listeners map[changeEvent]map[*mailbox]bool
	replicas  map[*cluster.Node]*mailbox
}

// A mailbox holds the changes that one reader has yet to take, each once.
type mailbox struct {
	mu      sync.Mutex
	pending []changeEvent
	has     map[changeEvent]bool
	signal  chan struct{}
}

func newMailbox() *mailbox { return &mailbox{signal: make(chan struct{}, 1)} }

func (m *mailbox) put(e changeEvent) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.pending) > maxPending {
		e = everything
	}
	if m.has[e] {
		return
	}
	if m.has == nil {
		m.has = map[changeEvent]bool{}
	}
	m.has[e], m.pending = true, append(m.pending, e)
	select {
	case m.signal <- struct{}{}:
	default:
	}
}

// drain hands batches of changes to deliver until that fails or ctx ends.
func (m *mailbox) drain(ctx context.Context, deliver func([]changeEvent) error) error {
	for {
		select {
		case <-m.signal:
		case <-ctx.Done():
			return nil
		}
		if err := deliver(m.take()); err != nil || !cluster.Sleep(ctx, announceEvery) {
			return err
		}
	}
}

func (m *mailbox) take() []changeEvent {
	m.mu.Lock()
	defer m.mu.Unlock()
	batch := m.pending
	m.pending, m.has = nil, nil
	return batch
}

// announce tells the listeners for e and, if it happened here, the other replicas.
func (c *changes) announce(e changeEvent, here bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	tell := func(e changeEvent) {
		for m := range c.listeners[e] {
			m.put(e)
		}
	}
	if tell(e); e == everything {
		for e := range c.listeners {
			tell(e)
		}
	}
	if here {
		for _, m := range c.replicas {
			m.put(e)
		}
	}
}

// subscribe returns a mailbox for the given changes, and a function that closes it.
func (c *changes) subscribe(events []changeEvent) (*mailbox, func()) {
	m := newMailbox()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listeners == nil {
		c.listeners = map[changeEvent]map[*mailbox]bool{}
	}
	for _, e := range events {
		if c.listeners[e] == nil {
			c.listeners[e] = map[*mailbox]bool{}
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
		c.replicas = map[*cluster.Node]*mailbox{}
	}
	outbox := newMailbox()
	c.replicas[node] = outbox
	topic := cluster.NewTopic(node, "changes/"+c.group, func(batch []changeEvent) int {
		for _, e := range batch {
			c.announce(e, false)
		}
		return 0
	})
	node.OnResync(func() { c.announce(everything, false) })
	node.Go(func(ctx context.Context) {
		_ = outbox.drain(ctx, func(batch []changeEvent) error {
			if topic.Send(ctx, batch) != nil {
				for _, e := range batch {
					outbox.put(e) // for when the store is back
				}
			}
			return nil
		})
		if batch := outbox.take(); len(batch) > 0 {
			_ = topic.Send(context.WithoutCancel(ctx), batch) // there is no later chance
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.replicas, node)
	})
}

// listen serves subscriptions/listen.
func (s *Server) listen(ctx context.Context, req *mcp.Request) error {
	var params mcp.ListenParams
	if err := req.Params.Decode(&params); err != nil || req.Params.Get("notifications") == nil {
		return mcp.Errorf(mcp.CodeInvalidParams, `%s needs "notifications", such as {"toolsListChanged":true}`, req.Method)
	}
	if len(params.Notifications.URIs) > maxSubscriptions {
		return mcp.Errorf(mcp.CodeInvalidParams, "one subscription covers at most %d resources", maxSubscriptions)
	}
	s.mu.RLock()
	granted := s.capabilities.Offered(params.Notifications)
	s.mu.RUnlock()
	var err error
	if granted.URIs, err = s.watchable(req, granted.URIs); err != nil {
		return err
	}

	var events []changeEvent
	for _, method := range granted.Lists() {
		events = append(events, changeEvent{Method: method})
	}
	for _, uri := range granted.URIs {
		events = append(events, changeEvent{mcp.NotifyResourceUpdated, uri})
	}
	inbox, unsubscribe := s.changes.subscribe(events)
	defer unsubscribe()

	ack := must(mcp.NewObject(mcp.ListenParams{Notifications: granted}))
	if err := req.Notify(mcp.Notification{Method: mcp.NotifyAcknowledged, Params: ack}); err != nil {
		return err
	}
	return inbox.drain(ctx, func(batch []changeEvent) error {
		for _, e := range batch {
			n := mcp.Notification{Method: e.Method}
			if e.URI != "" {
				n.Params = mcp.Object{{Name: "uri", Value: jsonx.Quote(e.URI)}}
			}
			if err := req.Notify(n); err != nil {
				return err
			}
		}
		return nil
	})
}
