package adapter

import (
	"context"
	"errors"
	"maps"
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

// converse runs the request, puts the Handler's questions to the client, and
// runs it again with the answers, as a stateless-era client would.
func (c *Call) converse() (mcp.Object, error) {
	req := &c.req
	for round := 1; ; round++ {
		result, err := c.endpoint.handle(c.ctx, req)
		if err != nil || !mcp.NeedsInput(result) {
			return result, err
		}
		retry := c.req
		if retry.Params, err = c.askAll(result, round); err != nil {
			c.abandon(result)
			return nil, err
		}
		req = &retry
	}
}

// askAll returns the parameters that answer the questions in result.
func (c *Call) askAll(result mcp.Object, round int) (mcp.Object, error) {
	in, err := c.questionsIn(result, round)
	if err != nil {
		return nil, err
	}
	var answers mcp.Object
	for _, key := range slices.Sorted(maps.Keys(in.Requests)) {
		answer, err := c.ask(in.Requests[key])
		if err != nil {
			return nil, err
		}
		answers = append(answers, mcp.Member{Name: key, Value: answer.JSON()})
	}
	return in.Answered(c.req.Params, answers), nil
}

// abandon tells the Handler that the questions in result will get no answer,
// for it may be keeping a call open.
func (c *Call) abandon(result mcp.Object) {
	if state := result.Get("requestState"); state != nil {
		req := c.req
		req.Method, req.Params, req.Meta, req.OnNotify = mcp.NotifyAbandoned, mcp.Object{{Name: "requestState", Value: state}}, nil, nil
		_, _ = c.endpoint.handle(context.WithoutCancel(c.ctx), &req) // a notification has no one to fail to
	}
}

type initializeResult struct {
	Revision     revision.Revision      `json:"protocolVersion"`
	Capabilities mcp.ServerCapabilities `json:"capabilities"`
	Info         mcp.Implementation     `json:"serverInfo"`
	Instructions string                 `json:"instructions,omitempty"`
}

func (c *Call) initialize() (mcp.Object, error) {
	e, params := c.endpoint, c.req.Params
	rev := revision.Revision(params.Text("protocolVersion"))
	if rev == "" {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "initialize needs a string protocolVersion, such as %q", revision.LatestHandshake)
	}
	if !rev.Handshake() {
		rev = revision.LatestHandshake
	}
	client, err := parseClient(rev, params.Get("clientInfo"), params.Get("capabilities"))
	if err != nil {
		return nil, err
	}
	client.Capabilities = understood(rev, client.Capabilities)
	c.req.Client = *client
	d, err := e.discover(c.ctx, &c.req)
	if err != nil {
		return nil, err
	}
	offer := e.offer(d.Capabilities)
	token, err := e.sessions.Start(session.Terms{
		Client:    *client,
		Lists:     offer.Offered(mcp.Subscription{Tools: true, Prompts: true, Resources: true}),
		Subscribe: offer.Resources != nil && offer.Resources.Subscribe,
		Logging:   offer.Logging != nil,
		Catalog:   d.Meta.Text(mcp.MetaCatalog),
	}, c.req.Caller)
	if err != nil {
		return nil, err
	}
	c.peer.Token = token
	return mcp.NewObject(initializeResult{rev, offer, d.Info(), d.Instructions})
}

// understood returns what a client of rev means by the capabilities c.
func understood(rev revision.Revision, c mcp.ClientCapabilities) mcp.ClientCapabilities {
	c = rev.Narrow(c)
	c.Extensions = c.Extensions.Without(mcp.ExtensionTasks)
	if c.Sampling != nil && !rev.HasRichQuestions() {
		c.Sampling = &mcp.SamplingCapability{Context: &struct{}{}} // not yet a capability of its own
	}
	return c
}

// offer drops the capabilities that a session cannot have here.
func (e *Endpoint) offer(c mcp.ServerCapabilities) mcp.ServerCapabilities {
	c.Extensions = c.Extensions.Without(mcp.ExtensionTasks)
	if !e.node.HasStore() {
		c.Logging = nil
		if c.Resources != nil {
			c.Resources = &mcp.ResourceCapability{ListChanged: c.Resources.ListChanged}
		}
	}
	return c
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

// renderError gives err the form that the handshake era has for it.
func renderError(method string, err error) (mcp.Object, error) {
	coded, isCoded := errors.AsType[*mcp.Error](err)
	cannotAsk := isCoded && coded.Code == mcp.CodeMissingCapability || errors.Is(err, errUnanswered)
	switch {
	case cannotAsk && method == mcp.MethodCallTool: // so that the model learns why
		return mcp.NewObject(mcp.ToolResult{Content: []mcp.Content{mcp.Text(err.Error())}, IsError: true})
	case cannotAsk:
		return nil, mcp.Errorf(mcp.CodeInvalidRequest, "%v", err)
	case isCoded && method == mcp.MethodReadResource && coded.Code == mcp.CodeInvalidParams:
		if data, _ := mcp.ParseObject(coded.Data); data.Get("uri") != nil {
			return nil, legacyNotFound(coded)
		}
	}
	return nil, err
}

func legacyNotFound(err *mcp.Error) error {
	return &mcp.Error{Code: revision.CodeResourceNotFound, Message: err.Message, Data: err.Data}
}
