package client

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge/client/internal/transport"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

// courtesyTimeout bounds sending a message that no caller waits for.
const courtesyTimeout = 2 * time.Second

// A link is one connection, child or session, with what was agreed on it. When
// it ends, the Client makes another.
type link struct {
	client    *Client
	transport transport.Transport
	http      *transport.HTTP // nil unless the transport is Streamable HTTP
	terms     atomic.Pointer[terms]
	session   session
	backlog   atomic.Int64 // bytes in the inboxes of its calls

	life      context.Context
	end       context.CancelCauseFunc
	closed    chan struct{}
	farewells sync.WaitGroup

	mu        sync.Mutex
	closing   bool
	calls     map[int64]*call
	questions map[string]context.CancelCauseFunc // being answered from Options, by id
}

func (c *Client) newLink(open func(transport.Config) (transport.Transport, error)) (*link, error) {
	l := &link{
		client: c, session: newSession(), closed: make(chan struct{}),
		calls: map[int64]*call{}, questions: map[string]context.CancelCauseFunc{},
	}
	l.terms.Store(&terms{})
	config := transport.Config{Peer: l, MaxSize: c.opts.MaxSize, Logger: c.opts.Logger}
	if trace := c.opts.Trace; trace != nil {
		config.Trace = func(sent bool, data []byte) { trace(Frame{time.Now(), sent, data}) }
	}
	var err error
	if l.transport, err = open(config); err != nil {
		return nil, err
	}
	l.http, _ = l.transport.(*transport.HTTP)
	l.life, l.end = context.WithCancelCause(c.life)
	l.transport.Start()
	if !c.work(l.closeWhenEnded) {
		return nil, errors.Join(ErrClosed, l.transport.Close())
	}
	return l, nil
}

func (l *link) revision() revision.Revision { return l.terms.Load().revision }

// Ended implements [transport.Peer].
func (l *link) Ended(err error) { l.end(err) }

// discard ends a link that was never put to use.
func (l *link) discard() {
	l.end(errors.New("the connection was given up"))
	<-l.closed
}

func (l *link) closeWhenEnded() {
	defer close(l.closed)
	<-l.life.Done()
	cause := context.Cause(l.life)
	l.mu.Lock()
	for _, c := range l.calls {
		if errors.Is(cause, ErrClosed) {
			l.cancel(c)
		}
		// Over Streamable HTTP each call learns its own fate.
		if l.http == nil {
			c.inbox.fail(cause)
		}
	}
	l.closing = true
	l.mu.Unlock()
	l.farewells.Wait()
	if err := l.transport.Close(); errors.Is(cause, ErrClosed) {
		l.client.mu.Lock()
		defer l.client.mu.Unlock()
		l.client.closeErr = errors.Join(l.client.closeErr, err)
	}
}

// cancel tells the server that nobody waits for c any more. The caller holds l.mu.
func (l *link) cancel(c *call) {
	hangingUpCancels := l.http != nil && l.revision().Stateless()
	if hangingUpCancels || l.terms.Load().discovery == nil {
		return
	}
	m := &jsonrpc.Message{Method: mcp.NotifyCancelled, Params: mcp.Object{{Name: "requestId", Value: c.message.ID}}}
	l.sendLater(m)
	if l.http != nil {
		// On a connection of its own it may overtake the request, and find
		// nothing to cancel. Ids are never reused, so saying it twice is safe.
		time.AfterFunc(cancelAgainAfter, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.sendLater(m)
		})
	}
}

const cancelAgainAfter = 500 * time.Millisecond

// sendLater sends a message that no caller waits for, even while the Client
// closes. The caller holds l.mu.
func (l *link) sendLater(m *jsonrpc.Message) {
	if l.closing {
		return
	}
	l.farewells.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), courtesyTimeout)
		defer cancel()
		if err := l.send(ctx, m); err != nil {
			l.client.opts.Logger.Debug("could not send a message", "method", m.Method, "error", err)
		}
	})
}

// send sends a notification or a response.
func (l *link) send(ctx context.Context, m *jsonrpc.Message) error {
	_, err := l.transport.Send(ctx, transport.Outgoing{Message: m})
	return err
}

// request makes a call that the client needs for its own purposes.
func (l *link) request(ctx context.Context, method string, params mcp.Object) (mcp.Object, error) {
	return l.call(ctx, &mcp.Request{Method: method, Params: params}, forItself)
}

// Unreadable implements [transport.Peer]. Without an id the response could be
// anyone's, and a call that fails is better than one that hangs.
func (l *link) Unreadable(id json.RawMessage, err error) {
	if id != nil {
		if c := l.find(id); c != nil && c.inbox != nil {
			c.inbox.fail(err)
		}
		return
	}
	for _, c := range l.openCalls() {
		if c.inbox != nil {
			c.inbox.fail(err)
		}
	}
}
