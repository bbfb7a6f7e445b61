package cluster

import (
	"context"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// Everyone addresses all the other replicas.
const Everyone = "*"

// A Mailbox carries messages of one type to a chosen replica. Unlike those of
// a [Topic], they arrive in the order in which they were sent, if at all.
type Mailbox[T any] struct {
	node *Node
	name string
}

// NewMailbox has receive called for each message that is sent to this replica
// under name. Receive must not block. A Node has one Mailbox of each name.
func NewMailbox[T any](n *Node, name string, receive func(from string, v T)) *Mailbox[T] {
	n.bus.mailboxes.Store(name, func(m message) {
		var v T
		if jsonx.Unmarshal(m.Data, &v) == nil {
			receive(m.From, v)
		}
	})
	return &Mailbox[T]{n, name}
}

// Send does not wait for the replica.
func (b *Mailbox[T]) Send(ctx context.Context, replica string, v T) error {
	data, err := jsonx.Marshal(v)
	if err != nil {
		return err
	}
	return b.node.publish(ctx, message{Topic: b.name, To: replica, Data: data})
}

// deliver reports whether m is for a Mailbox, here or elsewhere.
func (n *Node) deliver(m message) bool {
	if m.To == "" || m.Topic == topicAck {
		return false
	}
	if receive, ok := n.bus.mailboxes.Load(m.Topic); ok && (m.To == n.id || m.To == Everyone) {
		receive.(func(message))(m)
	}
	return true
}

// ID names this replica until it exits.
func (n *Node) ID() string { return n.id }

// Alive reports whether the replica has kept up its beat.
func (n *Node) Alive(replica string) bool {
	n.bus.mu.Lock()
	defer n.bus.mu.Unlock()
	return time.Since(n.bus.peers[replica]) < beatEvery*3/2
}

// Alone reports whether no other replica is known.
func (n *Node) Alone() bool {
	n.bus.mu.Lock()
	defer n.bus.mu.Unlock()
	return len(n.bus.peers) == 0
}
