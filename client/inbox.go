package client

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// maxBacklog bounds, in bytes, the messages that wait in one inbox.
	maxBacklog = 32 << 20
	// Once the inboxes of a connection hold maxTotal, each has only minBacklog.
	maxTotal, minBacklog = 64 << 20, 256 << 10
	// messageOverhead is roughly what a parsed message takes besides its text.
	messageOverhead = 512
)

var errBacklog = errors.New("the server's notifications came faster than they were taken, and too many piled up")

// An inbox queues messages for one taker, so that a slow one holds up no other
// call on the connection.
type inbox struct {
	wake  chan struct{}
	total *atomic.Int64 // the size of this and its fellows

	mu    sync.Mutex
	queue []*jsonrpc.Message
	size  int
	err   error
}

func newInbox(total *atomic.Int64) *inbox { return &inbox{wake: make(chan struct{}, 1), total: total} }

func (b *inbox) grow(size int) {
	b.size += size
	b.total.Add(int64(size))
}

// put reports whether there was room for m.
func (b *inbox) put(m *jsonrpc.Message) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.size > maxBacklog || b.size > minBacklog && b.total.Load() > maxTotal || b.err != nil {
		return false
	}
	b.queue = append(b.queue, m)
	b.grow(weight(m))
	signal(b.wake)
	return true
}

// putOrFail is put for a taker that must not miss anything unawares.
func (b *inbox) putOrFail(m *jsonrpc.Message) {
	if !b.put(m) {
		b.fail(errBacklog)
	}
}

// fail makes take return err once the queue is empty.
func (b *inbox) fail(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err == nil {
		b.err = err
	}
	signal(b.wake)
}

func (b *inbox) take(ctx context.Context) (*jsonrpc.Message, error) {
	for ctx.Err() == nil {
		if m, err := b.poll(); m != nil || err != nil {
			return m, err
		}
		select {
		case <-b.wake:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

func (b *inbox) poll() (*jsonrpc.Message, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.queue) == 0 {
		return nil, b.err
	}
	m := b.queue[0]
	b.queue[0] = nil
	b.queue = b.queue[1:]
	b.grow(-weight(m))
	return m, nil
}

// drain refuses further messages, and returns those that were never taken.
func (b *inbox) drain() []*jsonrpc.Message {
	b.mu.Lock()
	defer b.mu.Unlock()
	left := b.queue
	b.queue, b.err = nil, ErrClosed
	b.grow(-b.size)
	return left
}

func weight(m *jsonrpc.Message) int {
	size := messageOverhead + len(m.Method)
	for _, object := range [...]mcp.Object{m.Params, m.Meta} {
		for _, member := range object {
			size += len(member.Name) + len(member.Value)
		}
	}
	return size
}

// signal leaves a wake-up in a channel with room for one.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
