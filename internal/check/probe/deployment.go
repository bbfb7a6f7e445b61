package probe

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// foreignOrigin is a name that no site can have.
	foreignOrigin = "https://kedge-check.invalid"
	// rereads is how many lists are compared.
	rereads = 4
)

// trySessions comes first, since lost sessions would pass for any other fault.
// It returns the first exchange with the server.
func (p *prober) trySessions(ctx context.Context) *exchange {
	s := p.newSession()
	defer s.end(ctx)
	first := s.initialize(ctx)
	if _, silent := errors.AsType[silence](first.err); silent {
		p.note(Slow, "%s: %v", first.method, first.err)
	}
	if first.err != nil || s.id == "" {
		return first
	}
	s.wait = p.brief()
	s.post(ctx, revision.NotifyInitialized, nil)
	lost := s.losses(ctx, revision.MethodPing)
	if len(lost) == maxReplicas { // it may only lack ping
		lost = s.losses(ctx, mcp.MethodListTools)
	}
	if lost != nil {
		p.wire.scattered.Store(true)
		p.note(SessionLost, "%d of %d requests in one session, each on a new connection, got %v", len(lost), maxReplicas, lost[0].err)
		s.post(ctx, revision.NotifyInitialized, nil) // the first may have met another replica
	}
	p.tryStream(ctx, s)

	second := p.newSession()
	defer second.end(ctx)
	if x := second.initialize(ctx); x.err != nil && !isBusy(x.err) {
		p.note(SingleSession, "the first initialize worked, and the second got %v", x.err)
	}
	return first
}

// losses repeats a request, and returns the times that the session was unknown.
func (s *session) losses(ctx context.Context, method string) (lost []*exchange) {
	for range maxReplicas {
		x := s.post(ctx, method, nil)
		if x.lost {
			lost = append(lost, x)
		} else if x.status == 0 {
			break
		}
	}
	return lost
}

// streamWait is how long the start of a stream may take.
func (p *prober) streamWait() time.Duration { return min(p.Wait, 2*time.Second+3*p.slowest) }

func (p *prober) tryStream(ctx context.Context, s *session) {
	ctx, cancel := context.WithTimeout(ctx, p.streamWait())
	defer cancel()
	resp, err := s.do(ctx, http.MethodGet, nil)
	if err == nil {
		resp.Body.Close()
	} else if ctx.Err() != nil {
		p.note(Buffered, "GET for the session's stream: %v, not even its headers", silence(p.streamWait()))
	}
}

// tryListen is tryStream for the stateless era, whose streams open with a message.
func (p *prober) tryListen(ctx context.Context, c *client.Client) {
	want := c.Discovery().Capabilities.Offered(mcp.Subscription{Tools: true, Prompts: true, Resources: true})
	if !want.Tools && !want.Prompts && !want.Resources {
		return
	}
	wait := p.streamWait()
	if p.wire == nil {
		wait = p.brief()
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	switch l, err := c.Listen(ctx, want); {
	case err == nil:
		l.Close()
	case ctx.Err() != nil && p.wire != nil:
		p.note(Buffered, "%s: %v, not even its acknowledgement", mcp.MethodListen, silence(wait))
	default:
		p.unanswered("listChanged", mcp.MethodListen, err)
	}
}

func (p *prober) tryOrigin(ctx context.Context) {
	opts := p.Options
	if opts.Header, opts.Revision = opts.Header.Clone(), p.Revisions[0]; opts.Header == nil {
		opts.Header = http.Header{}
	}
	opts.Header.Set("Origin", foreignOrigin)
	if c, err := p.connect(ctx, opts, p.brief()); err == nil {
		c.Close()
		p.note(AnyOrigin, "a request with Origin: %s was served", foreignOrigin)
	}
}

// tryRereading compares the first page of tools with itself.
func (p *prober) tryRereading(ctx context.Context, c *client.Client, like mcp.Request) {
	like.Method = mcp.MethodListTools
	var before []mcp.Object
	for range rereads {
		page, err := p.ask(ctx, c, &like, p.Wait)
		if err != nil {
			p.skip("whether the list of tools stays the same: %v", err)
			return
		}
		if page.Get("nextCursor") != nil {
			p.note(Paged, "the first page of tools has a nextCursor")
		}
		after, _ := catalog.Tools.Parse(page) // it has been read once, and nil is unknown
		if before != nil && after != nil && p.differ(before, after) {
			return
		}
		before = after
	}
}

func (p *prober) differ(before, after []mcp.Object) bool {
	changes := catalog.Diff(&catalog.Catalog{Tools: before}, &catalog.Catalog{Tools: after})
	for _, change := range changes {
		p.note(ListDiffers, "%s: %s", change.Name, change.Detail())
	}
	if changes == nil && !slices.EqualFunc(before, after, func(a, b mcp.Object) bool { return a.Text("name") == b.Text("name") }) {
		p.note(OrderDiffers, "two lists in a row had the same tools in another order")
	}
	return changes != nil
}
