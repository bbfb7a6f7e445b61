package client

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/kedge-mcp/kedge/client/internal/transport"
	"github.com/kedge-mcp/kedge/internal/mailbox"
	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/mcp"
)

// maxRetryAfter bounds how long a busy server can put a subscription off.
const maxRetryAfter = 5 * time.Minute

// listen keeps a subscription going for as long as the server can be had. It
// passes on the first acknowledgement. Each later one follows a break, and
// missed then gets a notification for everything that may have changed.
func (c *Client) listen(ctx context.Context, req *mcp.Request, p purpose, missed func(mcp.Notification) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.life, func() { cancel(ErrClosed) })()
	s := subscription{announce: req.Notify, missed: missed}
	inner := *req
	inner.OnNotify = func(n mcp.Notification) error {
		if n.Method == mcp.NotifyAcknowledged {
			c.catalog.forgetAll()
		}
		if err := s.receive(n); err != nil {
			cancel(err)
		}
		return nil
	}
	var streak pace.Streak
	for wait := streak.Next(); pace.Sleep(ctx, wait) == nil; {
		_, err := c.exchange(ctx, &inner, p)
		switch {
		case ctx.Err() != nil:
		case s.accepted == nil:
			return cmp.Or(err, errNoAcknowledgement)
		case len(mailbox.Changes(*s.accepted)) == 0:
			<-ctx.Done() // there is nothing to come back for
		case err != nil && !c.mayRecover(err):
			return err
		}
		wait = streak.Next()
		if f, ok := errors.AsType[*transport.Failure](err); ok {
			wait = max(wait, min(f.RetryAfter, maxRetryAfter))
		}
	}
	return context.Cause(ctx)
}

// mayRecover reports whether a subscription that failed with err could work later.
func (c *Client) mayRecover(err error) bool {
	if status := transport.Status(err); status != 0 {
		return status != http.StatusUnauthorized && status != http.StatusForbidden
	}
	code := errorCode(err)
	return (c.reopens || c.link.Load().life.Err() == nil) && code != mcp.CodeInvalidParams && !refusedUnrun(code)
}

// A subscription hides the breaks in a subscriptions/listen.
type subscription struct {
	announce, missed func(mcp.Notification) error
	accepted         *mcp.Subscription
}

func (s *subscription) receive(n mcp.Notification) error {
	switch isAck := n.Method == mcp.NotifyAcknowledged; {
	case s.accepted == nil && !isAck:
		return nil
	case s.accepted == nil:
		s.accepted = new(acknowledged(n))
	case isAck:
		for _, c := range mailbox.Changes(*s.accepted) {
			if err := s.missed(c.Notification()); err != nil {
				return err
			}
		}
		return nil
	}
	return s.announce(n)
}

func acknowledged(n mcp.Notification) mcp.Subscription {
	var params mcp.ListenParams
	_ = n.Params.Decode(&params) // what cannot be read is not promised
	return params.Notifications
}
