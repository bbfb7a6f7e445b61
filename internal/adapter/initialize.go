package adapter

import (
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/internal/session"
	"github.com/kedge-mcp/kedge/mcp"
)

type initializeResult struct {
	Revision     revision.Revision      `json:"protocolVersion"`
	Capabilities mcp.ServerCapabilities `json:"capabilities"`
	Info         mcp.Implementation     `json:"serverInfo"`
	Instructions string                 `json:"instructions,omitempty"`
}

// StartsSession reports whether c, if it succeeds, gives its Peer a Token.
func (c *Call) StartsSession() bool { return c.msg.Method == revision.MethodInitialize }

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
