package adapter

import (
	"context"
	"encoding/json"
	"hash/maphash"
	"net/http"
	"strings"
	"sync"

	"github.com/kedge-mcp/kedge/internal/header"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

// A knownClient is a client's description of itself, as sent and as decoded. It
// is the same on every request, so it is decoded once, and found by its hash.
type knownClient struct {
	info, capabilities string
	*mcp.Client
}

var clientSeed = maphash.MakeSeed()

// maxCachedClient bounds the size of a description worth keeping.
const maxCachedClient = 4096

var noParamHeaders = http.Header{}

func (c *Call) identifyStateless() error {
	meta := c.msg.Meta
	rev := revision.Revision(meta.Text(revision.MetaVersion))
	capabilities := meta.Get(revision.MetaCapabilities)
	if rev == "" || capabilities == nil {
		return malformed(mcp.CodeInvalidParams, "params._meta must have a string %q and an object %q", revision.MetaVersion, revision.MetaCapabilities)
	}
	if err := c.checkHeaders(rev); err != nil {
		return err
	}
	if !rev.Stateless() {
		return unsupported(rev)
	}
	client, err := c.endpoint.client(rev, meta.Get(revision.MetaClientInfo), capabilities)
	if err != nil {
		return err
	}
	if level := meta.Get(revision.MetaLogLevel); level != nil {
		if c.req.LogLevel, err = parseLevel(level); err != nil {
			return err
		}
	}
	c.Stateless, c.req.Client, c.req.Meta = true, *client, nil
	for _, m := range meta {
		switch m.Name {
		case revision.MetaVersion, revision.MetaCapabilities, revision.MetaClientInfo, revision.MetaLogLevel:
		default:
			c.req.Meta = append(c.req.Meta, m)
		}
	}
	return nil
}

func (e *Endpoint) client(rev revision.Revision, info, capabilities json.RawMessage) (*mcp.Client, error) {
	key := maphash.Bytes(clientSeed, info) + 3*maphash.Bytes(clientSeed, capabilities)
	if k, ok := e.clients.Get(key); ok && k.info == string(info) && k.capabilities == string(capabilities) && k.Revision == string(rev) {
		return k.Client, nil
	}
	client, err := parseClient(rev, info, capabilities)
	if err == nil && len(info)+len(capabilities) <= maxCachedClient {
		e.clients.Put(key, knownClient{string(info), string(capabilities), client})
	}
	return client, err
}

func parseClient(rev revision.Revision, info, capabilities json.RawMessage) (*mcp.Client, error) {
	client := &mcp.Client{Revision: string(rev)}
	if info != nil {
		if err := jsonx.Unmarshal(info, &client.Info); err != nil {
			return nil, malformed(mcp.CodeInvalidParams, "clientInfo is not valid: %.300v", err)
		}
	}
	if capabilities != nil {
		if err := jsonx.Unmarshal(capabilities, &client.Capabilities); err != nil {
			return nil, malformed(mcp.CodeInvalidParams, "the client's capabilities are not valid: %.300v", err)
		}
	}
	return client, nil
}

func parseLevel(raw json.RawMessage) (mcp.LogLevel, error) {
	text, _ := jsonx.Unquote(raw)
	if level := mcp.LogLevel(text); level.Valid() {
		return level, nil
	}
	return "", mcp.Errorf(mcp.CodeInvalidParams, "%.50q is not a log level; use debug, info, notice, warning, error, critical, alert or emergency", raw)
}

func unsupported(rev revision.Revision) error {
	err := mcp.Errorf(mcp.CodeUnsupportedVersion, "revision %.50q is not supported", rev)
	supported := revision.All
	if rev.Handshake() {
		err.Message = "revision " + string(rev) + " begins with initialize, and is not named in _meta"
		supported = []revision.Revision{revision.LatestStateless}
	}
	err.Data, _ = jsonx.Marshal(struct { // strings always encode
		Supported []revision.Revision `json:"supported"`
		Requested revision.Revision   `json:"requested"`
	}{supported, rev})
	return Malformed{err}
}

// checkHeaders holds the headers to the body, so that a proxy that routes by one
// and a server that acts on the other cannot disagree.
func (c *Call) checkHeaders(rev revision.Revision) error {
	h := c.peer.Header
	if h == nil {
		return nil
	}
	for _, mirror := range [...]struct{ name, want string }{
		{header.Version, string(rev)}, {header.Method, c.msg.Method}, {header.Name, c.req.Target()},
	} {
		values := h[mirror.name]
		if mirror.want == "" {
			continue
		}
		if len(values) != 1 {
			return malformed(mcp.CodeHeaderMismatch, "send the header %s once, with the value %.200q", mirror.name, header.Encode(mirror.want))
		}
		got, ok := values[0], true
		if mirror.name == header.Name {
			got, ok = header.Decode(got)
		}
		if !ok || got != mirror.want {
			return malformed(mcp.CodeHeaderMismatch, "the header %s says %.200q but the body says %.200q", mirror.name, values[0], mirror.want)
		}
	}
	c.req.Header = paramHeaders(h)
	return nil
}

// paramHeaders picks out what a Handler may see: never the credentials.
func paramHeaders(h http.Header) http.Header {
	var params http.Header
	for name, values := range h {
		if strings.HasPrefix(name, header.ParamPrefix) {
			if params == nil {
				params = http.Header{}
			}
			params[name] = values
		}
	}
	if params == nil {
		return noParamHeaders
	}
	return params
}

func (c *Call) runStateless() (mcp.Object, error) {
	switch c.req.Method {
	case revision.MethodInitialize, revision.MethodPing, revision.MethodSetLevel, revision.MethodSubscribe, revision.MethodUnsubscribe:
		return nil, mcp.MethodNotFound(c.req.Method)
	case mcp.MethodListen:
		return c.listen()
	}
	rounds, err := c.openState()
	if err != nil {
		return nil, err
	}
	result, err := c.endpoint.handle(c.ctx, &c.req)
	switch {
	case err != nil:
		return nil, err
	case mcp.NeedsInput(result):
		return c.sealState(result, rounds+1)
	case c.req.Method == mcp.MethodDiscover:
		versions, _ := jsonx.Marshal(revision.All) // strings always encode
		result = result.With("supportedVersions", versions)
	}
	return completed(c.req.Method, result), nil
}

// listen runs a subscription until the client leaves, or until we must.
func (c *Call) listen() (mcp.Object, error) {
	if c.peer.Out == nil {
		return nil, malformed(mcp.CodeInvalidRequest, "%s answers with a stream; accept text/event-stream", mcp.MethodListen)
	}
	ctx, stop, err := c.endpoint.WhileWanted(c.ctx, c.peer)
	if err != nil {
		return nil, err
	}
	defer stop(nil)
	result, err := c.endpoint.handle(ctx, &c.req)
	if err != nil && ctx.Err() == nil {
		return nil, err
	}
	return c.tagged(completed(mcp.MethodListen, result)), nil
}

// WhileWanted bounds something that waits for changes: it ends when the replica
// drains, the peer stops talking, or the caller's credentials lapse. Until the
// returned function is called it counts as a stream, unless it shares a Conn's.
func (e *Endpoint) WhileWanted(ctx context.Context, p *Peer) (context.Context, context.CancelCauseFunc, error) {
	over, leave := e.draining, func() {}
	switch {
	case p.conn != nil:
		over = p.conn.hearing
	case over.Err() != nil:
		return nil, nil, ErrDraining
	default:
		if err := e.waiting.Take(p.Caller, 1); err != nil {
			return nil, nil, Busy(err)
		}
		leave = sync.OnceFunc(func() { e.waiting.Release(p.Caller, 1) })
	}
	release := func() {}
	if p.Caller != nil && !p.Caller.Expires.IsZero() {
		ctx, release = context.WithDeadline(ctx, p.Caller.Expires)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	detach := context.AfterFunc(over, func() { cancel(ErrDraining) })
	return ctx, func(cause error) {
		detach()
		cancel(cause)
		release()
		leave()
	}, nil
}

// tagged marks a part of a subscription with the id of the request that opened it.
func (c *Call) tagged(o mcp.Object) mcp.Object {
	return o.With("_meta", o.Object("_meta").With(revision.MetaSubscriptionID, c.msg.ID).JSON())
}

// defaults are the members that the stateless era requires of a result. Only
// results that can be cached need all three.
var defaults = mcp.Object{
	{Name: "resultType", Value: jsonx.Quote(mcp.ResultComplete)},
	{Name: "ttlMs", Value: []byte("0")},
	{Name: "cacheScope", Value: jsonx.Quote("private")},
}

func completed(method string, result mcp.Object) mcp.Object {
	required := defaults[:1]
	switch method {
	case mcp.MethodDiscover, mcp.MethodListTools, mcp.MethodListPrompts, mcp.MethodListResources, mcp.MethodListTemplates, mcp.MethodReadResource:
		required = defaults
	}
	for _, m := range required {
		if result.Get(m.Name) == nil {
			result = result.With(m.Name, m.Value)
		}
	}
	return result
}
