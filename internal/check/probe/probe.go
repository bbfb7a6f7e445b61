package probe

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/host"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// DefaultWait is about how long Copilot Studio waits for a reply.
	DefaultWait = 90 * time.Second
	// maxPages bounds the requests for one list of tools.
	maxPages = 500
)

// A Target is a server, and how to try it.
type Target struct {
	// URL is "" for a command.
	URL string
	// Connect makes one more client of the server.
	Connect func(context.Context, *client.Options) (*client.Client, error)
	// Options hold the credentials, and what to say of oneself.
	Options client.Options
	// Anonymous carries the requests that must have no credentials. The default
	// is [http.DefaultTransport].
	Anonymous http.RoundTripper
	// SkipCopilot leaves out all that is done as Copilot Studio.
	SkipCopilot bool
	// Call, if set, is the one tool that may be called.
	Call *Call
	// Wait bounds the wait for one reply. The default is [DefaultWait].
	Wait time.Duration
}

// A prober is one run. It sends one request at a time.
type prober struct {
	Target
	*Evidence
	wire *wire // nil for a command
	// slowest is the longest that a request has taken to succeed.
	slowest time.Duration
	called  bool
	// misuse is a mistake in the Target.
	misuse error
}

var copilotStudio = mcp.Implementation{Name: host.CopilotStudio, Version: "1.0.0"}

// Run tries the server. That it fails is evidence; an error means that ctx ended
// or that the [Call] cannot be made.
func Run(ctx context.Context, t Target) (*Evidence, error) {
	t.Wait, t.Anonymous = cmp.Or(t.Wait, DefaultWait), cmp.Or(t.Anonymous, http.DefaultTransport)
	p := &prober{Target: t, Evidence: new(Evidence)}
	if t.URL == "" {
		p.tryCommand(ctx)
	} else {
		u, err := url.Parse(t.URL)
		if err != nil {
			return nil, err
		}
		p.Evidence.URL = &url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
		p.wire = newWire(u, &p.Options)
		p.tryURL(ctx)
		p.secrets = p.wire.sent()
	}
	if p.Catalog == nil && p.CopilotTools != nil {
		p.Catalog = &catalog.Catalog{Tools: p.CopilotTools}
	}
	if p.Catalog == nil {
		p.skip("the tools, since they could not be listed")
	}
	if p.Call != nil && !p.called {
		p.skip("the call of %s, since Copilot Studio would not get that far", p.Call.Tool)
	}
	return p.Evidence, cmp.Or(context.Cause(ctx), p.misuse)
}

func (p *prober) tryURL(ctx context.Context) {
	first := p.trySessions(ctx)
	if p.saw(Slow) || p.saw(SingleSession) || !p.tryAuth(ctx, first) {
		return
	}
	if p.tryProtocol(ctx) {
		p.tryOrigin(ctx)
	}
	if !p.SkipCopilot && (first.status != 0 || p.Revisions != nil) {
		p.tryCopilot(ctx)
	}
}

// tryCommand has no quirks to try: Copilot Studio reaches a command only through
// a gateway. But a gateway may be what the command is.
func (p *prober) tryCommand(ctx context.Context) {
	if !p.tryProtocol(ctx) || p.SkipCopilot {
		return
	}
	opts := p.Options
	opts.Info, opts.Capabilities, opts.PreferHandshake = copilotStudio, nil, true
	c, err := p.connect(ctx, opts, p.Wait)
	if err == nil {
		defer c.Close()
		p.CopilotTools, err = p.listTools(ctx, c, mcp.Request{Client: mcp.Client{Info: copilotStudio}})
	}
	if err != nil && !catalog.NotServed(err) {
		p.skip("the tools that Copilot Studio is offered: %v", err)
		return
	}
	p.tryCall(ctx, c)
}

// Saved returns the evidence of a catalogue that was read from a file.
func Saved(c *catalog.Catalog) *Evidence {
	e := &Evidence{Catalog: c}
	e.skipWire("a saved list")
	return e
}

func (e *Evidence) skipWire(what string) {
	e.skip("the handshake, the deployment and signing in, which %s cannot show; check the server's URL", what)
}

// Handler lists the tools of a server in this process, as like and as Copilot Studio.
func Handler(ctx context.Context, h mcp.Handler, like mcp.Request) (_ *Evidence, err error) {
	e := new(Evidence)
	e.skipWire("a configuration")
	if e.Catalog, err = catalog.Fetch(ctx, h, like); err != nil {
		return nil, err
	}
	like.Client.Info = copilotStudio
	copilot, err := catalog.Fetch(ctx, h, like)
	if err != nil {
		return nil, err
	}
	e.CopilotTools = copilot.Tools
	return e, nil
}

func (p *prober) connect(ctx context.Context, opts client.Options, wait time.Duration) (*client.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	began := time.Now()
	c, err := p.Connect(ctx, &opts)
	if err == nil {
		p.slowest = max(p.slowest, time.Since(began))
	}
	return c, err
}

// brief is the wait for a request that a server may well leave unanswered.
func (p *prober) brief() time.Duration { return min(p.Wait, 5*time.Second+3*p.slowest) }

// listTools returns every page of tools, and never nil without an error.
func (p *prober) listTools(ctx context.Context, h mcp.Handler, like mcp.Request) ([]mcp.Object, error) {
	pages := 0
	whole, err := catalog.Tools.Fetch(ctx, mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
		if pages++; pages > maxPages {
			return nil, fmt.Errorf("it has more than %d pages", maxPages)
		}
		return p.ask(ctx, h, req, p.Wait)
	}), like)
	if err != nil {
		return nil, err
	}
	return catalog.Tools.Parse(whole)
}

func (p *prober) ask(ctx context.Context, h mcp.Handler, req *mcp.Request, wait time.Duration) (mcp.Object, error) {
	limited, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	result, err := h.Handle(limited, req)
	if err != nil && limited.Err() != nil {
		return nil, silence(wait)
	}
	return result, err
}

// silence is the error of a request that had no reply for so long.
type silence time.Duration

func (s silence) Error() string {
	return fmt.Sprintf("no reply in %s", time.Duration(s).Round(100*time.Millisecond))
}
