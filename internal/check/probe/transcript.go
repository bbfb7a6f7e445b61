package probe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

// The bounds on a transcript, past which messages go unreviewed.
const (
	maxFrames     = 4 * maxPages
	maxTranscript = 64 << 20
)

// A transcript is a client's messages as they crossed the wire, before it
// forgave anything.
type transcript struct {
	next func(client.Frame)

	mu   sync.Mutex
	kept []client.Frame
	size int
}

func (t *transcript) record(f client.Frame) {
	if t.next != nil {
		t.next(f)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.size += len(f.Data); len(t.kept) < maxFrames && t.size <= maxTranscript {
		t.kept = append(t.kept, f)
	}
}

func (t *transcript) frames() []client.Frame {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.kept)
}

// review notes the messages that are not valid, and returns the first exchange
// of each method.
func (p *prober) review(frames []client.Frame) (steps []Step) {
	asked, stepOf := map[string]*jsonrpc.Message{}, map[string]int{}
	for _, f := range frames {
		m, problem := jsonrpc.Parse(f.Data)
		request := asked[string(m.ID)]
		switch {
		case f.Sent && m.Method != "":
			if m.IsRequest() {
				asked[string(m.ID)] = m
			}
			if _, shown := stepOf[m.Method]; !shown && m.Method != mcp.NotifyCancelled && m.Method != mcp.MethodListen {
				stepOf[m.Method], steps = len(steps), append(steps, Step{Request: m.Method})
			}
		case f.Sent || jsonrpc.IsBatch(f.Data) && jsonx.Valid(f.Data):
		case problem != nil && request != nil && m.Method == "" && request.Method != mcp.MethodDiscover:
			p.note(InvalidMessage, "the reply to %s: %s", request.Method, problem.Message)
		case problem != nil && p.wire == nil: // over HTTP, it is the page of a refusal
			p.note(StrayOutput, "%.100q", f.Data)
		case problem == nil && request != nil && m.Method == "":
			reply := summarize(request.Method, m.Result)
			if m.Error != nil {
				reply = fmt.Sprintf("error %d: %s", m.Error.Code, m.Error.Message)
			} else {
				p.validate(request, m.Result)
			}
			if i, shown := stepOf[request.Method]; shown && steps[i].Reply == "" {
				steps[i].Reply = cmp.Or(reply, "done")
			}
		}
	}
	return steps
}

func listOf(method string) *catalog.List {
	if i := slices.IndexFunc(catalog.Lists, func(l *catalog.List) bool { return l.Method == method }); i >= 0 {
		return catalog.Lists[i]
	}
	return nil
}

// validate holds a result to the members that the specification requires.
func (p *prober) validate(request *jsonrpc.Message, result mcp.Object) {
	require := func(what string, o mcp.Object, members ...string) {
		if missing := slices.DeleteFunc(members, func(m string) bool { return o.Get(m) != nil }); len(missing) > 0 {
			p.note(InvalidMessage, "%s of %s lacks %s", what, request.Method, strings.Join(missing, " and "))
		}
	}
	l := listOf(request.Method)
	// A server of the other era may answer the probe for this one with anything.
	if request.Meta.Get(revision.MetaVersion) != nil && (l != nil || result.Get("supportedVersions") != nil) {
		require("the result", result, "resultType", "ttlMs", "cacheScope")
	}
	if request.Method == revision.MethodInitialize {
		require("the result", result, "protocolVersion", "capabilities")
		require("the serverInfo", result.Object("serverInfo"), "name", "version")
	}
	if l == nil {
		return
	}
	require("the result", result, l.Member)
	if slices.ContainsFunc(result, func(m mcp.Member) bool { return m.Name == "nextCursor" && m.Value[0] != '"' }) {
		p.note(InvalidMessage, "the nextCursor of %s is not a string; leave it out on the last page", l.Method)
	}
	var entries []mcp.Object
	if result.Get(l.Member) != nil && jsonx.Unmarshal(result.Get(l.Member), &entries) != nil {
		p.note(InvalidMessage, "the %s of %s are not a list of objects", l.Member, l.Method)
	} else if l != catalog.Tools { // which have rules of their own
		for _, entry := range entries {
			require("an entry", entry, slices.Compact([]string{"name", l.Key})...)
		}
	}
}

// summarize says in a few words what a result holds.
func summarize(method string, result mcp.Object) string {
	switch l := listOf(method); {
	case method == revision.MethodInitialize:
		return "revision " + result.Text("protocolVersion")
	case method == mcp.MethodDiscover:
		var d mcp.Discovery
		_ = result.Decode(&d) // for display only
		return strings.Join(d.SupportedVersions, ", ")
	case l != nil:
		entries, _ := l.Parse(result)
		if len(entries) == 1 {
			return "1 " + l.Noun
		}
		return fmt.Sprintf("%d %ss", len(entries), l.Noun)
	}
	return ""
}
