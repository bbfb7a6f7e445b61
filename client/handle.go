package client

import (
	"context"
	"errors"
	"net/http"

	"github.com/kedge-mcp/kedge/client/internal/transport"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/mcp"
)

var errEraChanged = errors.New("the server no longer accepts the revision in use")

// Handle passes req to the server, whatever its era, and returns the result as
// it came. The server's own error is returned bare, and any other is an [*Error].
//
// Questions are for the caller: they come back as input_required, and only if
// req.Client.Capabilities allow. A handshake-era server asks only what [Options]
// declare. Its call then waits ten minutes for the retry, and is not run again.
//
// A subscriptions/listen outlasts restarts of the server. After a break, it
// announces everything that it covers as changed.
func (c *Client) Handle(ctx context.Context, req *mcp.Request) (result mcp.Object, err error) {
	switch req.Method {
	case mcp.NotifyCancelled: // its id means nothing here; the context cancels
	case mcp.NotifySessionEnded:
		c.parked.abandon(func(parked *call) bool { return sameSession(parked, &call{purpose: forRelay, req: req}) })
	case mcp.NotifyAbandoned:
		theirs := func(parked *call) bool { return parked.req.Caller.Identity() == req.Caller.Identity() }
		if parked := c.parked.claim(req.Params.Text("requestState"), theirs); parked != nil {
			parked.giveUp()
		}
	case mcp.MethodListen:
		err = c.listen(ctx, req, forRelay, req.Notify)
	default:
		if parked := c.parked.retriedBy(req); parked != nil {
			result, err = parked.resume(ctx, req)
		} else {
			result, err = c.exchange(ctx, req, forRelay)
		}
	}
	if _, bare := err.(*mcp.Error); err != nil && !bare { //nolint:errorlint // a wrapped one came with an HTTP refusal
		err = c.failure(ctx, req.Method, err)
	}
	return result, err
}

// exchange sends req, and sends it once more if the server certainly did not
// run it and the cause can be put right.
func (c *Client) exchange(ctx context.Context, req *mcp.Request, p purpose) (mcp.Object, error) {
	for retried := false; ; retried = true {
		l, err := c.connected(ctx)
		if err != nil {
			return nil, err
		}
		result, err := l.serve(ctx, req, p)
		if err == nil || retried || !l.mend(ctx, req, err) {
			return result, err
		}
	}
}

// mend reports whether req, which failed with err, is worth sending again.
func (l *link) mend(ctx context.Context, req *mcp.Request, err error) bool {
	code := errorCode(err)
	if l.http != nil && l.revision().Stateless() {
		switch {
		case code == mcp.CodeHeaderMismatch:
			return req.Method == mcp.MethodCallTool && req.Header == nil && l.client.relearnTools(ctx)
		case code == mcp.CodeUnsupportedVersion, transport.Status(err) == http.StatusBadRequest && code != mcp.CodeMissingCapability:
			// The server may have been rolled back, or may only dislike this request.
			if again := l.rediscover(ctx); again != nil && refusesEra(again) {
				l.end(errEraChanged)
			}
		}
	}
	return code == mcp.CodeUnsupportedVersion || notRun(err) && l.life.Err() != nil
}

// serve adapts req to the link's era.
func (l *link) serve(ctx context.Context, req *mcp.Request, p purpose) (mcp.Object, error) {
	if mcp.IsNotification(req.Method) {
		meta, err := l.meta(req, p)
		if err != nil {
			return nil, err
		}
		return nil, l.send(ctx, &jsonrpc.Message{Method: req.Method, Params: req.Params, Meta: meta})
	}
	if err := l.checkServes(ctx, req.Method); err != nil {
		return nil, err
	}
	if l.revision().Stateless() {
		return l.serveStateless(ctx, req, p)
	}
	return l.serveHandshake(ctx, req, p)
}

// checkServes keeps the client from using what the server did not declare.
func (l *link) checkServes(ctx context.Context, method string) error {
	serves := func() bool { return l.terms.Load().discovery.Capabilities.Serves(method) }
	if !serves() && l.revision().Stateless() { // a server with no session may have gained it since
		if err := l.rediscover(ctx); err != nil {
			return transport.NotRun(err)
		}
	}
	if !serves() {
		return mcp.Errorf(mcp.CodeMethodNotFound, "the server does not declare the capability that %s needs", method)
	}
	return nil
}

func (l *link) rediscover(ctx context.Context) error {
	_, err := l.serveStateless(ctx, &mcp.Request{Method: mcp.MethodDiscover}, forItself)
	return err
}

func (l *link) serveStateless(ctx context.Context, req *mcp.Request, p purpose) (mcp.Object, error) {
	if req.Method == mcp.MethodCallTool && req.Header == nil && l.http != nil {
		if h := l.client.catalog.paramHeaders(req.Params); h != nil {
			mirrored := *req
			mirrored.Header, req = h, &mirrored
		}
	}
	result, err := l.call(ctx, req, p)
	if err == nil && req.Method == mcp.MethodDiscover {
		err = l.learn(result)
	}
	return result, err
}

func (l *link) serveHandshake(ctx context.Context, req *mcp.Request, p purpose) (mcp.Object, error) {
	switch {
	case req.Method == mcp.MethodDiscover:
		return l.terms.Load().result, nil
	case req.Method == mcp.MethodListen:
		return nil, l.listen(ctx, req)
	case mcp.MayAsk(req.Method) && req.Params.Get("requestState") != nil:
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "the call that asked this question has expired or was answered already")
	}
	if err := l.lowerLevel(ctx, req.LogLevel); err != nil {
		return nil, transport.NotRun(err)
	}
	return l.call(ctx, req, p)
}
