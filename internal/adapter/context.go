package adapter

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A callContext is a cancellable context that ties itself to its parent only
// when someone waits on it. Most calls never do, and the tie would be a tenth
// of what they cost.
type callContext struct {
	parent context.Context

	mu    sync.Mutex
	cause error // of a cancellation before the tie
	tie   atomic.Pointer[tie]
}

type tie struct {
	context.Context
	cancel context.CancelCauseFunc
}

func (c *callContext) tied() *tie {
	if t := c.tie.Load(); t != nil {
		return t
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tie.Load() == nil {
		t := new(tie)
		if t.Context, t.cancel = context.WithCancelCause(c.parent); c.cause != nil {
			t.cancel(c.cause)
		}
		c.tie.Store(t)
	}
	return c.tie.Load()
}

func (c *callContext) cancel(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.tie.Load(); t != nil {
		t.cancel(cause)
	} else if c.cause == nil {
		c.cause = cause
	}
}

func (c *callContext) Deadline() (time.Time, bool) { return c.parent.Deadline() }
func (c *callContext) Done() <-chan struct{}       { return c.tied().Done() }

func (c *callContext) Err() error {
	c.mu.Lock()
	live := c.cause == nil && c.tie.Load() == nil
	c.mu.Unlock()
	if live && c.parent.Err() == nil {
		return nil
	}
	return c.tied().Err()
}

// Value goes through the tie once there is one. That is how package context
// finds the cause, which it looks for only after Err has reported an end.
func (c *callContext) Value(key any) any {
	if t := c.tie.Load(); t != nil {
		return t.Value(key)
	}
	return c.parent.Value(key)
}
