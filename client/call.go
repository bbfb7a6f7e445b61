package client

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/kedge-mcp/kedge/client/internal/transport"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

// A purpose says on whose behalf a call is made, and so who answers its questions.
type purpose int

const (
	forItself purpose = iota // upkeep, about which no question can be
	forUser                  // a convenience method: Options answer
	forRelay                 // Handle: its caller answers
)

// A call is a request in flight.
type call struct {
	link    *link
	id      int64
	message jsonrpc.Message
	purpose purpose
	// ctx and req are those that began the call. A parked call outlives them.
	ctx context.Context
	req *mcp.Request
	// inbox is nil if the caller reads the call's own HTTP stream itself.
	inbox *inbox
	// hangUp ends the HTTP request, if a goroutine of its own is making it.
	hangUp context.CancelFunc
	parked atomic.Bool
}

// call sends req and waits for the result, or for a question to carry back.
func (l *link) call(ctx context.Context, req *mcp.Request, p purpose) (mcp.Object, error) {
	c, err := l.newCall(ctx, req, p)
	if err != nil {
		return nil, transport.NotRun(err)
	}
	_, quickSend := l.transport.(*transport.Stream)
	if c.inbox != nil && !quickSend && c.expectsCompany() {
		var life context.Context
		life, c.hangUp = context.WithCancel(context.WithoutCancel(ctx))
		go c.sendToInbox(life)
		return c.wait(ctx, req)
	}
	response, err := c.send(ctx)
	if response == nil && err == nil {
		return c.wait(ctx, req)
	}
	return c.finish(response, err)
}

func (l *link) newCall(ctx context.Context, req *mcp.Request, p purpose) (*call, error) {
	c := &call{link: l, id: l.client.lastID.Add(1), purpose: p, ctx: ctx, req: req}
	id := strconv.AppendInt(nil, c.id, 10)
	meta, err := l.meta(req, p)
	if err != nil {
		return nil, err
	}
	if c.wantsProgress() {
		meta = meta.With(mcp.MetaProgressToken, id) // two callers may pick the same token
	}
	c.message = jsonrpc.Message{ID: id, Method: req.Method, Params: req.Params, Meta: meta}
	if l.http == nil || l.revision().Handshake() && c.expectsCompany() {
		c.inbox = newInbox(&l.backlog)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.life.Err() != nil {
		return nil, context.Cause(l.life)
	}
	l.calls[c.id] = c
	return c, nil
}

// meta returns req.Meta with what the stateless era adds to every request.
func (l *link) meta(req *mcp.Request, p purpose) (mcp.Object, error) {
	meta := l.terms.Load().meta
	if meta == nil {
		return req.Meta, nil
	}
	if p == forRelay {
		capabilities, err := jsonx.Marshal(&req.Client.Capabilities)
		if err != nil {
			return nil, err
		}
		meta = meta.With(revision.MetaCapabilities, capabilities)
	}
	if req.LogLevel != "" {
		meta = meta.With(revision.MetaLogLevel, jsonx.Quote(string(req.LogLevel)))
	}
	if len(req.Meta) == 0 {
		return meta, nil
	}
	return slices.Concat(meta, req.Meta.Without(revision.MetaVersion, revision.MetaClientInfo, revision.MetaCapabilities, revision.MetaLogLevel)), nil
}

func (c *call) wantsProgress() bool { return c.req.Meta.Get(mcp.MetaProgressToken) != nil }

// expectsCompany reports whether the caller must be free to hear messages that
// may come outside the call's own stream.
func (c *call) expectsCompany() bool {
	return c.wantsProgress() || c.purpose == forRelay &&
		(c.req.LogLevel != "" || mcp.MayAsk(c.req.Method) && answersQuestions(&c.link.client.opts.capabilities))
}

func (c *call) send(ctx context.Context) (*jsonrpc.Message, error) {
	out := transport.Outgoing{Message: &c.message, Header: c.req.Header}
	if c.link.http != nil {
		out.Related = func(m *jsonrpc.Message) { c.link.route(m, c) }
	}
	return c.link.transport.Send(ctx, out)
}

func (c *call) sendToInbox(ctx context.Context) {
	if response, err := c.send(ctx); err != nil {
		c.inbox.fail(err)
	} else if response != nil {
		c.inbox.putOrFail(response)
	}
}

// wait takes the call's messages for req, which began or resumed it.
func (c *call) wait(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	for {
		m, err := c.inbox.take(ctx)
		switch {
		case err != nil || m.Method == "":
			return c.finish(m, err)
		case m.IsRequest():
			if result, parked := c.link.client.parked.park(c, m); parked {
				return result, nil
			}
		default:
			notify(req, m)
		}
	}
}

// deliver hands the caller a notification or a question.
func (c *call) deliver(m *jsonrpc.Message) {
	if c.inbox == nil {
		notify(c.req, m)
	} else if !c.inbox.put(m) {
		if c.inbox.fail(errBacklog); m.IsRequest() {
			c.link.refuse(m, errCallOver)
		}
	}
}

// finish ends the call with its response, or with the reason why it has none.
func (c *call) finish(response *jsonrpc.Message, err error) (mcp.Object, error) {
	l := c.link
	l.mu.Lock()
	delete(l.calls, c.id)
	if err != nil && !notRun(err) && transport.Status(err) == 0 {
		l.cancel(c)
	}
	l.mu.Unlock()
	if c.hangUp != nil {
		c.hangUp()
	}
	if c.inbox != nil {
		for _, m := range c.inbox.drain() {
			if m.IsRequest() {
				l.refuse(m, errCallOver)
			}
		}
	}
	switch {
	case err != nil:
		return nil, err
	case response.Error == nil:
		return response.Result, nil
	case l.refusesSession(response.Error):
		l.end(transport.ErrSessionLost)
		return nil, transport.NotRun(transport.ErrSessionLost)
	case response.Error.Code == revision.CodeResourceNotFound && c.req.Method == mcp.MethodReadResource:
		return nil, mcp.ResourceNotFound(c.req.Target())
	}
	return nil, response.Error
}

// notify gives req a notification, if it asked for that kind, in its own terms.
func notify(req *mcp.Request, m *jsonrpc.Message) {
	n := notification(m)
	switch m.Method {
	case mcp.NotifyProgress:
		token := req.Meta.Get(mcp.MetaProgressToken)
		if token == nil {
			return
		}
		n.Params = n.Params.With(mcp.MetaProgressToken, token)
	case mcp.NotifyLog:
		if !admits(req.LogLevel, m) {
			return
		}
	}
	_ = req.Notify(n) // a caller that has gone says so through its context
}

func notification(m *jsonrpc.Message) mcp.Notification {
	n := mcp.Notification{Method: m.Method, Params: m.Params}
	if meta := m.Meta.Without(revision.MetaSubscriptionID); len(meta) > 0 {
		n.Params = n.Params.With("_meta", meta.JSON())
	}
	return n
}

// admits reports whether m is wanted at the given log level.
func admits(level mcp.LogLevel, m *jsonrpc.Message) bool {
	return m.Method != mcp.NotifyLog || level.Admits(mcp.LogLevel(m.Params.Text("level")))
}
