package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

// tryProtocol uses the server as a good client would, and reports whether it
// could connect.
func (p *prober) tryProtocol(ctx context.Context) bool {
	opts, heard := p.Options, &transcript{next: p.Options.Trace}
	opts.Trace = heard.record
	c, err := p.connect(ctx, opts, p.Wait)
	if err == nil {
		p.Revisions = []string{c.Revision()}
		p.tryCapabilities(ctx, c)
		c.Close()
	} else if !p.saw(SessionLost) {
		p.note(Unreachable, "%v", err)
	}
	if steps := p.review(heard.frames()); p.wire == nil || p.SkipCopilot {
		p.Caller, p.Steps = "kedge", append(p.Steps, steps...)
	}
	if err == nil && opts.Revision == "" {
		p.tryOlderRevisions(ctx)
	}
	return err == nil
}

func (p *prober) tryOlderRevisions(ctx context.Context) {
	newest := slices.Index(revision.All, revision.Revision(p.Revisions[0]))
	for _, r := range revision.All[newest+1:] {
		opts := p.Options
		opts.Revision, opts.Capabilities = string(r), nil
		if c, err := p.connect(ctx, opts, p.brief()); err == nil {
			c.Close()
			p.Revisions = append(p.Revisions, string(r))
		} else if isBusy(err) {
			p.skip("revision %s: %v", r, err)
		}
	}
}

// tryCapabilities asks for something under each that the server declares.
func (p *prober) tryCapabilities(ctx context.Context, c *client.Client) {
	d, r := c.Discovery(), revision.Revision(c.Revision())
	like := mcp.Request{Client: mcp.Client{Info: p.Options.Info}}
	if p.Options.Capabilities != nil {
		like.Client.Capabilities = *p.Options.Capabilities
	}
	declared, _ := mcp.NewObject(d.Capabilities) // they were decoded from JSON
	if !r.HasCompletionsCapability() {
		declared = declared.Without("completions") // the client's guess
	}
	for _, capability := range declared {
		p.Capabilities = append(p.Capabilities, capability.Name)
	}
	// try sends a request whose other errors may be the fault of its parameters.
	try := func(capability, method, params string) {
		req := like
		req.Method = method
		req.Params, _ = mcp.ParseObject([]byte(params))
		_, err := p.ask(ctx, c, &req, p.brief())
		if _, silent := errors.AsType[silence](err); silent || catalog.NotServed(err) {
			p.unanswered(capability, method, err)
		}
	}
	prompts := p.firstPage(ctx, c, like, catalog.Prompts)
	resources := p.firstPage(ctx, c, like, catalog.Resources)
	p.firstPage(ctx, c, like, catalog.Templates)
	if declared.Get("completions") != nil && len(prompts) > 0 {
		try("completions", mcp.MethodComplete, fmt.Sprintf(`{"ref":{"type":"ref/prompt","name":%s},"argument":{"name":%s,"value":""}}`,
			jsonx.Quote(prompts[0].Text("name")), jsonx.Quote(firstArgument(prompts[0]))))
	}
	if r.Stateless() {
		p.tryListen(ctx, c)
	}
	if r.Handshake() && d.Capabilities.Logging != nil {
		try("logging", revision.MethodSetLevel, `{"level":"info"}`)
	}
	if r.Handshake() && len(resources) > 0 && d.Capabilities.Resources.Subscribe {
		uri := fmt.Sprintf(`{"uri":%s}`, jsonx.Quote(resources[0].Text("uri")))
		try("subscribe", revision.MethodSubscribe, uri)
		try("subscribe", revision.MethodUnsubscribe, uri)
	}
	p.tryTools(ctx, c, like)
}

func firstArgument(prompt mcp.Object) string {
	var decoded mcp.Prompt
	if prompt.Decode(&decoded) != nil || len(decoded.Arguments) == 0 {
		return "argument"
	}
	return decoded.Arguments[0].Name
}

// tryTools comes last, since some servers add tools just after the handshake.
func (p *prober) tryTools(ctx context.Context, c *client.Client, like mcp.Request) {
	d := c.Discovery()
	offered := &catalog.Catalog{Server: d.Info(), Instructions: &d.Instructions, Tools: []mcp.Object{}}
	if d.Capabilities.Tools == nil {
		p.Catalog = offered
		return
	}
	var err error
	offered.Tools, err = p.listTools(ctx, c, like)
	if _, silent := errors.AsType[silence](err); silent {
		p.note(Slow, "%s: %v", mcp.MethodListTools, err)
	} else if err != nil {
		p.note(ListFails, "%v", err)
	} else {
		p.Catalog = offered
		p.tryRereading(ctx, c, like)
	}
}

// firstPage returns the start of a list, if the server declares it.
func (p *prober) firstPage(ctx context.Context, c *client.Client, like mcp.Request, l *catalog.List) []mcp.Object {
	if like.Method = l.Method; !c.Discovery().Capabilities.Serves(l.Method) {
		return nil
	}
	page, err := p.ask(ctx, c, &like, p.Wait)
	if err != nil && (l != catalog.Templates || !catalog.NotServed(err)) {
		p.unanswered(l.Member, l.Method, err)
	}
	entries, _ := l.Parse(page) // the review of the transcript reports what is no list
	return entries
}

func (p *prober) unanswered(capability, method string, err error) {
	if isBusy(err) {
		p.skip("%s: %v", method, err)
	} else {
		p.note(Unanswered, "it declares %s, and %s got: %v", capability, method, err)
	}
}
