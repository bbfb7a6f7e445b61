package adapter

import (
	"slices"

	"github.com/kedge-mcp/kedge/internal/header"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/internal/session"
	"github.com/kedge-mcp/kedge/mcp"
)

func (c *Call) identifySession(announced revision.Revision) error {
	if announced != "" && !announced.Known() {
		return malformed(mcp.CodeInvalidRequest, "the header %s names the unknown revision %.50q; send the one that initialize agreed", header.Version, announced)
	}
	s, err := c.endpoint.Session(c.ctx, c.peer)
	if err != nil {
		return err
	}
	c.Session, c.req.Session, c.req.Client, c.req.LogLevel = s, s, s.Client, s.Level()
	if c.scope == "" {
		c.scope = s.ID()
	}
	// Only this adapter writes these, so a Handler can trust them.
	c.req.Params = c.req.Params.Without("requestState", "inputResponses")
	return nil
}

// ExpectsPriming reports whether p's event streams should open with an empty
// event. The session decides or, if that is nil, the request's header.
func (p *Peer) ExpectsPriming(s *session.Session) bool {
	if s != nil {
		return revision.Revision(s.Client.Revision).HasPrimingEvents()
	}
	return revision.Revision(p.Header.Get(header.Version)).HasPrimingEvents()
}

func (c *Call) runHandshake() (mcp.Object, error) {
	switch method := c.req.Method; method {
	case revision.MethodInitialize:
		return c.initialize()
	case revision.MethodPing:
		return nil, nil
	case revision.MethodSetLevel:
		return nil, c.setLevel()
	case revision.MethodSubscribe, revision.MethodUnsubscribe:
		return nil, c.setSubscribed(method == revision.MethodSubscribe)
	case mcp.MethodDiscover, mcp.MethodListen, mcp.MethodGetTask, mcp.MethodUpdateTask, mcp.MethodCancelTask:
		return nil, mcp.MethodNotFound(method)
	}
	result, err := c.converse()
	if err != nil {
		return renderError(c.req.Method, err)
	}
	return c.endpoint.render(&c.req, result)
}

func (c *Call) setLevel() error {
	if !c.Session.Logging {
		return mcp.MethodNotFound(c.req.Method)
	}
	level, err := parseLevel(c.req.Params.Get("level"))
	if err != nil {
		return err
	}
	return c.Session.SetLevel(c.ctx, level)
}

func (c *Call) setSubscribed(subscribed bool) error {
	if !c.Session.Subscribe {
		return mcp.MethodNotFound(c.req.Method)
	}
	uri := c.req.Params.Text("uri")
	if uri == "" {
		return mcp.Errorf(mcp.CodeInvalidParams, "%s needs a string uri", c.req.Method)
	}
	if subscribed { // the Handler says whether this caller may
		l, err := c.endpoint.listen(c.ctx, c.req, mcp.Subscription{URIs: []string{uri}}, nil, nil)
		if err != nil {
			return err
		}
		if l.stop(); !slices.Contains(l.granted.URIs, uri) {
			return legacyNotFound(mcp.ResourceNotFound(uri))
		}
	}
	return c.Session.SetSubscribed(c.ctx, uri, subscribed)
}
