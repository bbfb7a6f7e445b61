// Package adapter is the server's era adapter. It turns the messages of every
// revision into requests for one [mcp.Handler], and renders what comes back for
// the revision that asked. Transports only carry its messages.
package adapter

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"

	"github.com/kedge-mcp/kedge/internal/cache"
	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/internal/session"
	"github.com/kedge-mcp/kedge/mcp"
)

// An Endpoint serves one Handler in all revisions. It is safe for concurrent use.
type Endpoint struct {
	handler  mcp.Handler
	node     *cluster.Node
	sessions *session.Manager
	clients  *cache.Cache[uint64, knownClient]
	calls    calls
	asked    questions
	streams  streams
	waiting  *quota.Quota  // see WhileWanted
	spent    *quota.Ledger // see spend
	lists    *cache.Cache[listKey, []byte]

	// draining ends with Drain, and with it everything that only waits for changes.
	draining context.Context
	drain    context.CancelFunc
}

// New returns an Endpoint that owns node.
func New(h mcp.Handler, node *cluster.Node, lifetime session.Lifetime) *Endpoint {
	e := &Endpoint{
		handler: h,
		node:    node,
		waiting: quota.New(maxOpen, "open streams"),
		spent:   quota.NewLedger(maxSpent, answerTime+clockSkew, "records of answers"),
		clients: cache.New[uint64, knownClient](512),
		lists:   cache.New[listKey, []byte](8),
	}
	e.draining, e.drain = context.WithCancel(context.Background())
	e.sessions = session.NewManager(node, lifetime, observer{e})
	e.calls.join(node)
	e.asked.join(node)
	e.streams.join(node)
	if node.Shared() {
		// A server learns of its group from a request, and has changes to share
		// with it even if no client ever comes to this replica.
		node.Go(func(ctx context.Context) { _, _ = e.discover(ctx, &mcp.Request{}) })
	}
	return e
}

// A Peer is what a transport knows of where a message came from.
type Peer struct {
	Caller *mcp.Caller
	// Local is as in [mcp.Request].
	Local bool
	// Token is the session's. Initialize sets it.
	Token string
	// Header is nil unless the message came in a Streamable HTTP request.
	Header http.Header
	// Out carries what must reach the client before the response. It is nil if
	// nothing can.
	Out Outlet

	conn *Conn
}

// An Outlet sends to the client. It must be safe for concurrent use.
type Outlet interface {
	Send(jsonrpc.Frame) error
}

// ErrDraining refuses a new stream on a replica that is shutting down.
var ErrDraining = errors.New("this replica is shutting down; connect again")

// Malformed marks a message that was refused for its form, before any Handler saw it.
type Malformed struct{ Err *mcp.Error }

func (m Malformed) Error() string { return m.Err.Message }
func (m Malformed) Unwrap() error { return m.Err }

func malformed(code int, format string, args ...any) error {
	return Malformed{mcp.Errorf(code, format, args...)}
}

// Session returns the session of p.
func (e *Endpoint) Session(ctx context.Context, p *Peer) (*session.Session, error) {
	return e.sessions.Find(ctx, p.Token, p.Caller)
}

// Drain ends the streams that only wait for changes, so that their clients move
// to another replica. Calls go on.
func (e *Endpoint) Drain() { e.drain() }

// Draining reports whether Drain has been called.
func (e *Endpoint) Draining() bool { return e.draining.Err() != nil }

// Shutdown drains, waits for open calls until ctx ends, cancels the rest, and
// leaves the group.
func (e *Endpoint) Shutdown(ctx context.Context) error {
	e.Drain()
	err := e.node.Idle(ctx)
	e.calls.cancelAll(errShutdown)
	e.sessions.HandOver(context.WithoutCancel(ctx))
	e.node.Close()
	return err
}

// handle calls the Handler. A panic fails that call alone.
func (e *Endpoint) handle(ctx context.Context, req *mcp.Request) (result mcp.Object, err error) {
	defer func() {
		if p := recover(); p != nil {
			e.node.Log.Error("panic in a handler", "method", req.Method, "target", req.Target(), "panic", p, "stack", string(debug.Stack()))
			result, err = nil, mcp.Errorf(mcp.CodeInternal, "the server failed on this request; its log has the details")
		}
	}()
	if result, err = e.handler.Handle(cluster.NewContext(ctx, e.node), req); err != nil {
		// A nil pointer that poses as an error must panic here, not in a transport.
		_ = jsonrpc.Response(nil, nil, err).Error.Message
		e.logScopes(req, err)
	}
	return result, err
}

// logScopes logs a refusal for lack of a scope, by whatever route it came.
func (e *Endpoint) logScopes(req *mcp.Request, err error) {
	lacking, ok := errors.AsType[*mcp.ScopeError](err)
	if !ok {
		return
	}
	reason := fmt.Sprintf("the scopes %q are needed, and the caller is anonymous; set Auth", lacking.Scopes)
	if req.Caller != nil {
		reason = fmt.Sprintf("scopes were %q, expected %q", req.Caller.Scopes, lacking.Scopes)
	}
	e.node.LogRefusal(req.Caller, reason, "method", req.Method, "target", fmt.Sprintf("%.200s", req.Target()))
}

// discover asks the Handler what it offers to the sender of like.
func (e *Endpoint) discover(ctx context.Context, like *mcp.Request) (*mcp.Discovery, error) {
	result, err := e.handle(ctx, &mcp.Request{Method: mcp.MethodDiscover, Meta: like.Meta, Client: like.Client, Caller: like.Caller, Local: like.Local})
	if err != nil {
		return nil, err
	}
	d := new(mcp.Discovery)
	return d, result.Decode(d)
}

// observer is the Endpoint as the session manager sees it.
type observer struct{ *Endpoint }

func (o observer) Busy(id string) bool { return o.calls.open(id) || o.streams.get(id) != nil }

func (o observer) Changed(id string, ended bool) {
	if ended {
		o.calls.cancelScope(id, session.ErrNotFound)
	}
	switch s := o.streams.get(id); {
	case s == nil:
	case ended: // a refresh would bring the session back into the cache
		s.end(session.ErrNotFound)
	default:
		s.refresh()
	}
}

func (o observer) Ended(s *session.Session) {
	req := &mcp.Request{Method: mcp.NotifySessionEnded, Client: s.Client, Caller: s.Owner, Session: s}
	_, _ = o.handle(context.Background(), req) // a notification has no one to fail to
}
