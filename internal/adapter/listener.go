package adapter

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/kedge-mcp/kedge/mcp"
)

// acknowledgeTime bounds the wait for a Handler to acknowledge a subscription.
const acknowledgeTime = 30 * time.Second

var errListenEnded = errors.New("the server ended the subscription")

// A listener is a subscriptions/listen call that the adapter makes itself.
type listener struct {
	granted mcp.Subscription
	cancel  context.CancelFunc
	done    chan struct{}
}

// listen subscribes as the sender of req, and returns once the Handler has
// acknowledged. Changes go to send. If the call later ends by itself, lost is
// told why. Either may be nil.
func (e *Endpoint) listen(ctx context.Context, req mcp.Request, want mcp.Subscription,
	send func(mcp.Notification) error, lost func(error),
) (*listener, error) {
	params, err := mcp.NewObject(mcp.ListenParams{Notifications: want})
	if err != nil {
		return nil, err
	}
	acknowledged := make(chan mcp.Object, 1)
	req.Method, req.Params = mcp.MethodListen, params
	req.OnNotify = splitAcknowledgement(acknowledged, send)

	l := &listener{done: make(chan struct{})}
	ctx, l.cancel = context.WithCancel(ctx)
	var ended error
	go func() {
		defer close(l.done)
		_, err := e.handle(ctx, &req)
		if ended = cmp.Or(err, errListenEnded); ctx.Err() == nil && lost != nil {
			lost(ended)
		}
	}()

	select {
	case params := <-acknowledged:
		var ack mcp.ListenParams
		if err = params.Decode(&ack); err == nil {
			l.granted = ack.Notifications
			return l, nil
		}
	case <-l.done:
		err = ended
	case <-time.After(acknowledgeTime):
		err = mcp.Errorf(mcp.CodeInternal, "the server did not acknowledge the subscription within %v", acknowledgeTime)
	}
	l.stop()
	return nil, err
}

// splitAcknowledgement puts an acknowledgement's parameters in acknowledged, if
// there is room, and gives any other notification to send.
func splitAcknowledgement(acknowledged chan<- mcp.Object, send func(mcp.Notification) error) func(mcp.Notification) error {
	return func(n mcp.Notification) error {
		switch {
		case n.Method == mcp.NotifyAcknowledged:
			select {
			case acknowledged <- n.Params:
			default:
			}
		case send != nil:
			return send(n)
		}
		return nil
	}
}

// stop ends the call and waits for it. A nil listener is stopped already.
func (l *listener) stop() {
	if l != nil {
		l.cancel()
		<-l.done
	}
}
