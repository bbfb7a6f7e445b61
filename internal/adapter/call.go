package adapter

import (
	"context"
	"errors"
	"sync"

	"github.com/kedge-mcp/kedge/internal/header"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/internal/session"
	"github.com/kedge-mcp/kedge/mcp"
)

// ErrCancelled is the outcome of a request that the client withdrew. It gets no response.
var ErrCancelled = errors.New("the client cancelled the request")

var errFinished = errors.New("the request has been answered")

// errOutlived stands in for [session.ErrNotFound] once a request has begun. That
// one tells a client to send the request again, in a new session.
var errOutlived = mcp.Errorf(mcp.CodeInternal, "the session ended before this request finished; it may have had its effect")

// A Call is one message from a client, accepted and ready to run.
type Call struct {
	// Session is nil in the stateless era, and for initialize.
	Session *session.Session
	// Stateless says whether the message is a request of the stateless era.
	Stateless bool

	endpoint *Endpoint
	peer     *Peer
	msg      *jsonrpc.Message
	req      mcp.Request
	ctx      context.Context // lifetime, once a request is accepted
	lifetime callContext

	scope string // where calls keeps it, and at which index
	index int

	mu       sync.Mutex // orders notifications before the response
	finished bool
}

// Accept decides which era msg belongs to, checks it, and notes it as open, so
// that a cancellation behind it finds it. The caller must then [Call.Run] it.
// Ctx ends when the client goes away.
func (e *Endpoint) Accept(ctx context.Context, msg *jsonrpc.Message, p *Peer) (*Call, error) {
	c := &Call{endpoint: e, peer: p, msg: msg, ctx: ctx}
	c.req = mcp.Request{Method: msg.Method, Params: msg.Params, Meta: msg.Meta, Caller: p.Caller, Local: p.Local}
	if p.conn != nil {
		c.scope = p.conn.scope
	}
	if err := c.identify(); err != nil {
		return nil, err
	}
	if !msg.IsRequest() {
		return c, nil
	}
	if token := msg.Meta.Get(mcp.MetaProgressToken); token != nil && !jsonrpc.IsID(token) {
		return nil, malformed(mcp.CodeInvalidParams, "_meta.progressToken must be a string or a number")
	}
	if c.Session != nil && p.conn == nil {
		ctx = context.WithoutCancel(ctx) // in this era a lost connection is not a cancellation
	}
	c.ctx, c.lifetime.parent = &c.lifetime, ctx
	c.req.OnNotify = c.notify
	if err := e.calls.add(c); err != nil {
		return nil, err
	}
	return c, nil
}

// identify fills in who is speaking, from the message or from its session.
func (c *Call) identify() error {
	msg, p := c.msg, c.peer
	claimed := msg.Meta.Get(revision.MetaVersion) != nil
	if claimed && p.Token != "" && revision.Revision(msg.Meta.Text(revision.MetaVersion)).Handshake() {
		claimed = false
	}
	switch announced := revision.Revision(header.First(p.Header, header.Version)); {
	case claimed && msg.IsRequest():
		return c.identifyStateless()
	case msg.Method == revision.MethodInitialize:
		return nil
	case p.Token != "":
		return c.identifySession(announced)
	case !msg.IsRequest():
		return nil
	case announced.Stateless() || msg.Method == mcp.MethodDiscover:
		return c.identifyStateless() // which names what is missing
	case msg.Method == revision.MethodPing:
		return nil
	}
	return malformed(mcp.CodeInvalidRequest, "this request names neither a session nor a revision: "+
		"send initialize first and repeat its %s header, or set %q in params._meta", header.Session, revision.MetaVersion)
}

// Ordered reports whether c affects the messages behind it, and so must run
// before a connection reads on.
func (c *Call) Ordered() bool {
	switch c.msg.Method {
	case "", mcp.NotifyCancelled, revision.NotifyInitialized,
		revision.MethodInitialize, revision.MethodSetLevel, revision.MethodSubscribe, revision.MethodUnsubscribe:
		return true
	}
	return false
}

// Run serves the message. Only for a request is the outcome a response.
func (c *Call) Run() (result mcp.Object, err error) {
	if !c.msg.IsRequest() {
		return nil, c.deliver()
	}
	defer c.finish()
	if c.Stateless {
		result, err = c.runStateless()
	} else {
		result, err = c.runHandshake()
	}
	if errors.Is(err, session.ErrUnserved) {
		return nil, err
	}
	if cause := context.Cause(c.ctx); cause != nil && (err != nil || errors.Is(cause, ErrCancelled)) {
		result, err = nil, cause
	}
	if errors.Is(err, session.ErrNotFound) && !c.Ordered() {
		return nil, errOutlived
	}
	return result, err
}

func (c *Call) finish() {
	c.mu.Lock()
	c.finished = true
	c.mu.Unlock()
	c.endpoint.calls.remove(c)
	c.lifetime.cancel(errFinished)
}

// deliver acts on a message that gets no response.
func (c *Call) deliver() error {
	switch e, method := c.endpoint, c.msg.Method; {
	case method == "" && c.Session != nil:
		return e.asked.answer(c.ctx, c.Session, c.msg)
	case method == mcp.NotifyCancelled:
		return e.calls.withdraw(c.ctx, c.scope, c.msg.Params.Get("requestId"))
	case method == revision.NotifyInitialized, method == mcp.NotifySessionEnded, method == mcp.NotifyAbandoned:
	case mcp.IsNotification(method):
		if _, err := e.handle(c.ctx, &c.req); err != nil {
			e.node.Log.Debug("notification not handled", "method", method, "error", err)
		}
	}
	return nil
}

// notify passes on what the client asked for, while the request is open.
func (c *Call) notify(n mcp.Notification) error {
	msg := &jsonrpc.Message{Method: n.Method, Params: n.Params}
	switch {
	case n.Method == mcp.NotifyProgress && c.req.Meta.Get(mcp.MetaProgressToken) == nil,
		n.Method == mcp.NotifyLog && !c.req.LogLevel.Admits(mcp.LogLevel(n.Params.Text("level"))):
		return nil
	case c.req.Method == mcp.MethodListen:
		msg.Params = c.tagged(n.Params)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.finished:
		return errFinished
	case c.ctx.Err() != nil:
		return context.Cause(c.ctx)
	case c.peer.Out == nil:
		return nil
	}
	return c.peer.Out.Send(msg)
}
