package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// ErrUnsure means that a message was sent, but not every replica has answered.
var ErrUnsure = fmt.Errorf("a replica did not answer: %w", ErrUnavailable)

// A Topic carries messages of one type to every replica.
type Topic[T any] struct {
	node   *Node
	name   string
	handle func(T) int
}

// NewTopic has handle called for each message on the named topic, from any
// replica and possibly concurrently. It returns how many things the message
// found there, for [Topic.Count].
func (n *Node) NewTopic[T any](name string, handle func(T) int) *Topic[T] {
	n.bus.mu.Lock()
	defer n.bus.mu.Unlock()
	if n.bus.handlers == nil {
		n.bus.handlers = map[string][]func([]byte) int{}
	}
	n.bus.handlers[name] = append(n.bus.handlers[name], func(data []byte) int {
		var v T
		if jsonx.Unmarshal(data, &v) != nil {
			return 0
		}
		return handle(v)
	})
	return &Topic[T]{n, name, handle}
}

// Tell delivers v here and to the other replicas, and waits briefly until they
// have acted on it. A client's next request thus sees the effect wherever it lands.
func (t *Topic[T]) Tell(ctx context.Context, v T) error {
	if _, err := t.Count(ctx, v); !errors.Is(err, ErrUnsure) {
		return err
	}
	return nil
}

// Announce is Tell for a change that the store holds already. If it fails, every
// replica resyncs once the store is back.
func (t *Topic[T]) Announce(ctx context.Context, v T) error {
	err := t.Tell(context.WithoutCancel(ctx), v)
	if err != nil {
		t.node.doubt.Store(true)
	}
	return err
}

// Count is Tell that adds up what the replicas found. With an error the count
// may be too low.
func (t *Topic[T]) Count(ctx context.Context, v T) (int, error) {
	here := t.handle(v)
	elsewhere, err := t.countElsewhere(ctx, v)
	return here + elsewhere, err
}

// Find is for a message that concerns one replica at most. It reports whether
// one took it, and fails if that is not known.
func (t *Topic[T]) Find(ctx context.Context, v T) (bool, error) {
	if t.handle(v) > 0 {
		return true, nil
	}
	found, err := t.countElsewhere(ctx, v)
	if found > 0 {
		return true, nil
	}
	return false, err
}

// Send delivers v to the other replicas only, and does not wait for them.
func (t *Topic[T]) Send(ctx context.Context, v T) error {
	data, err := jsonx.Marshal(v)
	if err != nil {
		return err
	}
	return t.node.publish(ctx, message{Topic: t.name, Data: data})
}

func (t *Topic[T]) countElsewhere(ctx context.Context, v T) (int, error) {
	if !t.node.shared {
		return 0, nil
	}
	data, err := jsonx.Marshal(v)
	if err != nil {
		return 0, err
	}
	return t.node.broadcast(ctx, t.name, data)
}
