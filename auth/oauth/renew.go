package oauth

import (
	"context"
	"slices"
	"time"
)

// linger is how long a renewal goes on with nobody waiting for it. A request that
// times out while the user signs in is often followed by another at once.
const linger = time.Second

// A renewal is one attempt at a new token, which requests wait for together.
type renewal struct {
	need    need
	cancel  context.CancelFunc
	waiters int // guarded by Transport.mu

	done      chan struct{}
	token     *token
	err       error
	abandoned bool
}

// settles reports whether r's outcome would also be that of n.
func (r *renewal) settles(n need) bool {
	return !r.abandoned && r.need.cause == n.cause && r.need.unattended == n.unattended &&
		slices.Equal(r.need.challenge.Scopes, n.challenge.Scopes)
}

// renew returns a token that may meet n. One renewal runs at a time.
func (t *Transport) renew(ctx context.Context, n need) (*token, error) {
	for ctx.Err() == nil {
		t.mu.Lock()
		if tok := t.current; tok != nil && n.metBy(&tok.session) {
			t.mu.Unlock()
			return tok, nil
		}
		if t.renewal == nil {
			t.renewal = t.start(ctx, n)
		}
		r := t.renewal
		r.waiters++
		t.mu.Unlock()

		select {
		case <-r.done:
			if r.settles(n) {
				return r.token, r.err
			}
		case <-ctx.Done():
			t.leave(r)
		}
	}
	return nil, context.Cause(ctx)
}

func (t *Transport) start(ctx context.Context, n need) *renewal {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	r := &renewal{need: n, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer cancel()
		r.token, r.err = t.obtain(ctx, n)
		r.abandoned = r.err != nil && ctx.Err() != nil
		t.mu.Lock()
		defer t.mu.Unlock()
		if r.err == nil {
			t.current = r.token
		}
		t.renewal = nil
		close(r.done)
	}()
	return r
}

// leave stops waiting for r, and ends it if nobody else is waiting soon.
func (t *Transport) leave(r *renewal) {
	time.AfterFunc(linger, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if r.waiters--; r.waiters == 0 {
			r.cancel()
		}
	})
}

// interrupt ends any renewal, and waits until it has stored what it got.
func (t *Transport) interrupt(ctx context.Context) error {
	t.mu.Lock()
	r := t.renewal
	t.mu.Unlock()
	if r == nil {
		return nil
	}
	r.cancel()
	select {
	case <-r.done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
