package cluster

import (
	"context"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// Everyone addresses all the other replicas.
const Everyone = "*"

// A Channel carries messages of one type to a chosen replica. Unlike those of
// a [Topic], they arrive in the order in which they were sent, if at all.
type Channel[T any] struct {
	node *Node
	name string
}

// NewChannel has receive called for each message that is sent to this replica
// under name. Receive must not block. A Node has one Channel of each name.
func (n *Node) NewChannel[T any](name string, receive func(from string, v T)) *Channel[T] {
	n.bus.channels.Store(name, func(m message) {
		var v T
		if jsonx.Unmarshal(m.Data, &v) == nil {
			receive(m.From, v)
		}
	})
	return &Channel[T]{n, name}
}

// Send does not wait for the replica.
func (c *Channel[T]) Send(ctx context.Context, replica string, v T) error {
	data, err := jsonx.Marshal(v)
	if err != nil {
		return err
	}
	return c.node.publish(ctx, message{Topic: c.name, To: replica, Data: data})
}

// deliver reports whether m is for a Channel, here or elsewhere.
func (n *Node) deliver(m message) bool {
	if m.To == "" || m.Topic == topicAck {
		return false
	}
	if receive, ok := n.bus.channels.Load(m.Topic); ok && (m.To == n.id || m.To == Everyone) {
		receive.(func(message))(m)
	}
	return true
}
