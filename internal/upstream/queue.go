package upstream

import (
	"sync"
	"sync/atomic"
)

// A queue never holds up whoever adds to it: past its limit it drops. Unlike a
// channel it takes no room until it is needed.
type queue[T any] struct {
	wake    chan struct{} // has a value after a put
	limit   int
	dropped atomic.Bool

	mu    sync.Mutex
	items []T
}

func newQueue[T any](limit int) *queue[T] {
	return &queue[T]{wake: make(chan struct{}, 1), limit: limit}
}

func (q *queue[T]) put(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.items) < q.limit {
		q.items = append(q.items, item)
	} else {
		q.dropped.Store(true)
	}
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *queue[T]) take() []T {
	q.mu.Lock()
	defer q.mu.Unlock()
	items := q.items
	q.items = nil
	return items
}
