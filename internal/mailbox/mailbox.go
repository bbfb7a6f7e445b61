// Package mailbox serves subscriptions/listen from changes that are merged and
// paced, but never dropped.
package mailbox

import (
	"context"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// announceEvery is the least time between two batches from one mailbox.
	announceEvery = 100 * time.Millisecond
	// maxSubscriptions bounds the resources in one subscriptions/listen.
	maxSubscriptions = 10_000
	// maxPending bounds a mailbox. Past it, it holds [Everything].
	maxPending = 2 * maxSubscriptions
)

// A Change says that a list, or the resource at URI, is stale.
type Change struct {
	Method string `json:"method"`
	URI    string `json:"uri,omitempty"`
}

// Notification returns c as a client is told of it.
func (c Change) Notification() mcp.Notification {
	n := mcp.Notification{Method: c.Method}
	if c.URI != "" {
		n.Params = mcp.Object{{Name: "uri", Value: jsonx.Quote(c.URI)}}
	}
	return n
}

// Everything stands for all changes at once.
var Everything = Change{Method: "*"}

// Changes returns each change that s asks for.
func Changes(s mcp.Subscription) []Change {
	var all []Change
	for _, method := range s.Lists() {
		all = append(all, Change{Method: method})
	}
	for _, uri := range s.URIs {
		all = append(all, Change{mcp.NotifyResourceUpdated, uri})
	}
	return all
}

// A Mailbox holds the changes that one reader has yet to take, each once. It is
// safe for concurrent use.
type Mailbox struct {
	mu      sync.Mutex
	pending []Change
	has     map[Change]bool
	signal  chan struct{}
}

// New returns an empty Mailbox.
func New() *Mailbox { return &Mailbox{signal: make(chan struct{}, 1)} }

// Put adds c. It never waits for the reader.
func (m *Mailbox) Put(c Change) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.pending) > maxPending {
		c = Everything
	}
	if m.has[c] {
		return
	}
	if m.has == nil {
		m.has = map[Change]bool{}
	}
	m.has[c], m.pending = true, append(m.pending, c)
	select {
	case m.signal <- struct{}{}:
	default:
	}
}

// Drain hands batches of changes to deliver until that fails or ctx ends. What
// is waiting then goes last, since a subscription that replaces this one begins empty.
func (m *Mailbox) Drain(ctx context.Context, deliver func([]Change) error) error {
	for ctx.Err() == nil {
		select {
		case <-m.signal:
			if err := deliver(m.Take()); err != nil {
				return err
			}
			_ = pace.Sleep(ctx, announceEvery)
		case <-ctx.Done():
		}
	}
	if batch := m.Take(); len(batch) > 0 {
		_ = deliver(batch) // the reader may have gone
	}
	return nil
}

// Take empties m.
func (m *Mailbox) Take() []Change {
	m.mu.Lock()
	defer m.mu.Unlock()
	batch := m.pending
	m.pending, m.has = nil, nil
	return batch
}

// Wanted returns what a subscriptions/listen asks for.
func Wanted(req *mcp.Request) (mcp.Subscription, error) {
	var params mcp.ListenParams
	if err := req.Params.Decode(&params); err != nil || req.Params.Get("notifications") == nil {
		return mcp.Subscription{}, mcp.Errorf(mcp.CodeInvalidParams, `%s needs "notifications", such as {"toolsListChanged":true}`, req.Method)
	}
	if len(params.Notifications.URIs) > maxSubscriptions {
		return mcp.Subscription{}, mcp.Errorf(mcp.CodeInvalidParams, "one subscription covers at most %d resources", maxSubscriptions)
	}
	return params.Notifications, nil
}

// Acknowledge tells the sender of req what it will hear of.
func Acknowledge(req *mcp.Request, granted mcp.Subscription) error {
	params, _ := mcp.NewObject(mcp.ListenParams{Notifications: granted}) // strings always encode
	return req.Notify(mcp.Notification{Method: mcp.NotifyAcknowledged, Params: params})
}

// Notify tells the sender of req of changes.
func Notify(req *mcp.Request, changes []Change) error {
	for _, c := range changes {
		if err := req.Notify(c.Notification()); err != nil {
			return err
		}
	}
	return nil
}
