package probe

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/internal/sse"
	"github.com/kedge-mcp/kedge/mcp"
)

// A quirk is one way in which Copilot Studio differs from other clients.
type quirk struct {
	fault Fault
	with  string
	apply func(*session)
}

// oldest is the revision that Copilot Studio asks for.
var oldest = revision.All[len(revision.All)-1]

// madeUpID stands for a correlation id, and for a session that is no more.
const madeUpID = "6b656467-6500-4000-8000-636865636b00"

// habits are in all of its published traffic.
var habits = []quirk{
	{StringID, `an id such as "1"`, func(s *session) { s.stringIDs = true }},
	{OldRevision, "revision " + string(oldest), func(s *session) { s.hello = s.hello.With("protocolVersion", jsonx.Quote(string(oldest))) }},
	{VersionHeader, "no MCP-Protocol-Version", func(s *session) { s.noVersion = true }},
	{MediaTypes, "its Accept and Content-Type", func(s *session) {
		s.header.Set("Accept", "application/json,"+sse.MediaType)
		s.header.Set("Content-Type", "application/json; charset=utf-8")
	}},
	{ExtraFields, "its own fields and headers", func(s *session) {
		info := fmt.Appendf(nil, `{"name":%q,"version":%q,"agentName":"kedge check","channelId":"pva-studio"}`, copilotStudio.Name, copilotStudio.Version)
		s.hello = s.hello.With("clientInfo", info).With("sessionContext", []byte("{}"))
		s.header.Set("User-Agent", "CopilotStudio PowerFx/1.99.0-local")
		s.header.Set("X-Ms-Correlation-Id", madeUpID)
	}},
}

// whims are in some of it.
var whims = []quirk{
	{TrailingSlash, "a slash after the path", func(s *session) {
		if !strings.HasSuffix(s.url.Path, "/") {
			s.url = s.url.JoinPath("/")
		}
	}},
	{NullID, `"id":null on a notification`, func(s *session) { s.nullID = true }},
	{StaleSession, "a stale session id", func(s *session) { s.stale = madeUpID }},
}

func (p *prober) sessionWith(quirks ...quirk) *session {
	s := p.newSession()
	for _, q := range quirks {
		q.apply(s)
	}
	return s
}

// tryCopilot replays one turn. If that fails, it tries each habit by itself to
// name those that are the cause.
func (p *prober) tryCopilot(ctx context.Context) {
	p.Caller = "Copilot Studio"
	last := p.replay(ctx, true)
	if last.lost && p.saw(SessionLost) {
		last = p.replay(ctx, false)
	}
	switch _, silent := errors.AsType[silence](last.err); {
	case last.err == nil:
		p.tryQuirks(ctx, habits, whims)
	case isBusy(last.err):
		p.skip("Copilot Studio's handshake: %v", last.err)
	case p.turnWith(ctx).err == nil:
		if !p.tryQuirks(ctx, nil, habits) {
			p.note(Handshake, "%s: %v", last.method, last.err)
		}
		p.tryQuirks(ctx, nil, whims)
	case silent:
		p.note(Slow, "%s: %v", last.method, last.err)
	case p.Revisions != nil && !slices.ContainsFunc(p.Revisions, func(r string) bool { return revision.Revision(r).Handshake() }):
		p.note(NoHandshake, "it serves only %s; initialize got %v", strings.Join(p.Revisions, ", "), last.err)
	case last.method == revision.MethodInitialize && p.speaksLegacy(ctx):
		p.note(LegacyTransport, "GET opens an HTTP+SSE stream, and POST got %v", last.err)
	case !last.lost && !p.saw(Unreachable) && !p.saw(ListFails):
		p.note(Handshake, "%s: %v", last.method, last.err)
	}
}

// replay runs a turn as Copilot Studio. One that is to be shown gets no second
// try at a lost session.
func (p *prober) replay(ctx context.Context, shown bool) *exchange {
	s := p.sessionWith(habits...)
	defer s.end(ctx)
	s.transport.once = shown
	last := s.turn(ctx)
	for _, x := range s.log {
		if shown {
			p.Steps = append(p.Steps, x.step())
		}
		if x.result != nil {
			p.reviewReply(x)
		}
	}
	if last.err != nil {
		return last
	}
	if s.agreed != string(oldest) {
		p.note(CounterOffer, "asked for %s, it answered %.40q", oldest, s.agreed)
	}
	s.transport.once = false
	if p.CopilotTools, _ = catalog.Tools.Parse(last.result); last.result.Get("nextCursor") != nil {
		p.CopilotTools, _ = p.listTools(ctx, s, mcp.Request{}) // a failure shows in the ordinary list
	}
	if len(p.CopilotTools) > 0 && s.log[0].result.Object("capabilities").Get("tools") == nil {
		p.note(UndeclaredTools, "tools/list has tools, and the capabilities do not name them")
	}
	s.transport.once = true
	p.tryCall(ctx, s)
	return last
}

// reviewReply looks at a result as Copilot Studio gets it, which may not be as
// other clients do.
func (p *prober) reviewReply(x *exchange) {
	if x.streamed {
		p.note(Streamed, "the reply to %s is %s", x.method, sse.MediaType)
	} else if !hasType(x.header, "application/json") {
		p.note(InvalidMessage, "the reply to %s has the Content-Type %.60q, in place of application/json", x.method, x.header.Get("Content-Type"))
	}
	p.validate(&jsonrpc.Message{Method: x.method}, x.result)
}

func (p *prober) turnWith(ctx context.Context, quirks ...quirk) *exchange {
	s := p.sessionWith(quirks...)
	defer s.end(ctx)
	s.wait = p.brief()
	return s.turn(ctx)
}

// tryQuirks adds each of quirks to a base that works, and reports whether any broke it.
func (p *prober) tryQuirks(ctx context.Context, base, quirks []quirk) (broke bool) {
	for _, q := range quirks {
		x := p.turnWith(ctx, append(slices.Clone(base), q)...)
		step := Step{Request: "again, with " + q.with, Reply: "it works"}
		switch {
		case x.err == nil, x.lost && x.method != revision.MethodInitialize && p.saw(SessionLost):
		case isBusy(x.err):
			p.skip("the handshake with %s: %v", q.with, x.err)
			continue
		default:
			p.note(q.fault, "%s, with %s: %v", x.method, q.with, x.err)
			step.Reply, step.Failed, broke = x.err.Error(), true, true
		}
		p.Steps = append(p.Steps, step)
	}
	return broke
}

func (p *prober) speaksLegacy(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, p.brief())
	defer cancel()
	resp, err := p.newSession().do(ctx, http.MethodGet, nil)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	event, _ := sse.NewReader(resp.Body, maxPage).Next() // what is no stream has no event
	return event.Name == "endpoint"
}

func (x *exchange) step() Step {
	step := Step{Request: x.method, Reply: fmt.Sprint("HTTP ", x.status), Failed: x.err != nil}
	switch summary := summarize(x.method, x.result); {
	case x.err != nil:
		step.Reply = x.err.Error()
	case summary != "":
		step.Reply += ", " + summary
	}
	return step
}
