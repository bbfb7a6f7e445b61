package client

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/mailbox"
	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// changeInterval is the least time between two reports of one change. It
	// tames a server that announces a change after every list.
	changeInterval = 100 * time.Millisecond
	// maxChanges is how many distinct changes wait for Next. Past it, all that
	// was subscribed to is reported as missed.
	maxChanges = 1000
	// acknowledgeTimeout bounds the wait for a subscription to take effect.
	acknowledgeTimeout = time.Minute
)

var errNoAcknowledgement = errors.New("the server did not acknowledge the subscription")

// A Change says that a list or a resource should be read again.
type Change struct {
	// Method is [mcp.NotifyResourceUpdated], with the URI, or one that names a
	// list, such as [mcp.NotifyToolsChanged].
	Method, URI string
	// Missed says that the server announced nothing, but there was a break in
	// which this may have changed.
	Missed bool
}

// A Listener collects changes, across restarts of the server. Repeats of a
// change that has not been taken yet count as one. Only one goroutine at a time
// may call Next.
type Listener struct {
	// Accepted is the part of the subscription that the server honours.
	Accepted mcp.Subscription

	stop     context.CancelFunc
	inEffect chan struct{}
	done     chan struct{}
	err      error

	wake    chan struct{}
	mu      sync.Mutex
	pending []Change
	due     int // how many of them may be taken before the next pause
	lastDue time.Time
}

// Listen subscribes to changes, and returns once the subscription is in effect.
// It lasts until ctx ends or the Listener or the Client is closed.
func (c *Client) Listen(ctx context.Context, want mcp.Subscription) (*Listener, error) {
	l := c.startListener(ctx, want)
	if err := l.await(ctx); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (c *Client) startListener(ctx context.Context, want mcp.Subscription) *Listener {
	l := &Listener{inEffect: make(chan struct{}), done: make(chan struct{}), wake: make(chan struct{}, 1)}
	ctx, l.stop = context.WithCancel(ctx)
	params, _ := mcp.NewObject(mcp.ListenParams{Notifications: want}) // strings always encode
	req := &mcp.Request{Method: mcp.MethodListen, Params: params, OnNotify: func(n mcp.Notification) error {
		switch {
		case n.Method == mcp.NotifyAcknowledged:
			l.Accepted = acknowledged(n)
			close(l.inEffect)
		case isChange(n.Method):
			l.add(n, false)
		case c.opts.OnNotify != nil:
			c.opts.OnNotify(n)
		}
		return nil
	}}
	go func() {
		defer close(l.done)
		defer l.stop()
		err := c.listen(ctx, req, forUser, func(n mcp.Notification) error {
			l.add(n, true)
			return nil
		})
		l.err = c.failure(ctx, req.Method, err)
	}()
	return l
}

func (l *Listener) await(ctx context.Context) error {
	err := errNoAcknowledgement
	select {
	case <-l.inEffect:
		return nil
	case <-l.done:
		return l.err
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(acknowledgeTimeout):
	}
	return &Error{Op: mcp.MethodListen, SafeToRetry: true, Err: err}
}

func (l *Listener) add(n mcp.Notification, missed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer signal(l.wake)
	change := Change{n.Method, n.Params.Text("uri"), missed}
	switch {
	case slices.Contains(l.pending, change):
	case len(l.pending) < maxChanges+len(l.Accepted.URIs):
		l.pending = append(l.pending, change)
	default:
		l.pending, l.due = nil, 0
		for _, c := range mailbox.Changes(l.Accepted) {
			l.pending = append(l.pending, Change{Method: c.Method, URI: c.URI, Missed: true})
		}
	}
}

// Next waits for a change. If ctx ends first it returns ctx.Err(), and may be
// called again; any other error says why the subscription is over.
func (l *Listener) Next(ctx context.Context) (Change, error) {
	for over := false; ; {
		change, pause, ok := l.take()
		switch {
		case ok:
			return change, nil
		case pause > 0:
			if pace.Sleep(ctx, pause) != nil {
				return Change{}, ctx.Err()
			}
			continue
		case over:
			return Change{}, l.err
		}
		select {
		case <-l.wake:
		case <-l.done:
			over = true
		case <-ctx.Done():
			return Change{}, ctx.Err()
		}
	}
}

// take returns a change, or how long until the next is due.
func (l *Listener) take() (change Change, pause time.Duration, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pending) == 0 {
		return change, 0, false
	}
	if l.due == 0 {
		if pause = time.Until(l.lastDue.Add(changeInterval)); pause > 0 {
			return change, pause, false
		}
		l.due, l.lastDue = len(l.pending), time.Now()
	}
	change, l.pending, l.due = l.pending[0], l.pending[1:], l.due-1
	return change, 0, true
}

// Close ends the subscription.
func (l *Listener) Close() {
	l.stop()
	<-l.done
}
