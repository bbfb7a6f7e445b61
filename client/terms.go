package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

// terms are what the two sides have agreed.
type terms struct {
	revision revision.Revision
	// discovery is nil until they have, and result is its raw form.
	discovery *mcp.Discovery
	result    mcp.Object
	// meta goes with every stateless-era request that the client itself makes.
	meta mcp.Object
}

// otherRevisionsError is a server's answer that it lacks the revision asked for.
type otherRevisionsError struct {
	asked   revision.Revision
	offered []revision.Revision
}

func (e *otherRevisionsError) Error() string {
	return fmt.Sprintf("the server does not speak revision %s; it offers %.100q, and this client has %q", e.asked, e.offered, revision.All)
}

// propose sets the terms under which requests are sent until some are agreed.
func (l *link) propose(r revision.Revision) {
	t, opts := &terms{revision: r}, &l.client.opts
	if r.Stateless() {
		t.meta = mcp.Object{
			{Name: revision.MetaVersion, Value: jsonx.Quote(string(r))},
			{Name: revision.MetaClientInfo, Value: opts.info},
			{Name: revision.MetaCapabilities, Value: opts.declared},
		}
	}
	if l.terms.Store(t); l.http != nil {
		l.http.Speak(r)
	}
}

func (l *link) discover(ctx context.Context, r revision.Revision) error {
	l.propose(r)
	for retried := false; ; retried = true {
		result, err := l.request(ctx, mcp.MethodDiscover, nil)
		if err == nil {
			return l.learn(result)
		}
		coded, ok := errors.AsType[*mcp.Error](err)
		if !ok || coded.Code != mcp.CodeUnsupportedVersion {
			return err
		}
		data, _ := mcp.ParseObject(coded.Data)
		if offered := revisions(data.Get("supported")); retried || !slices.Contains(offered, r) {
			return fmt.Errorf("%w: %w", &otherRevisionsError{r, offered}, err)
		}
	}
}

func revisions(array []byte) []revision.Revision {
	var list []revision.Revision
	_ = jsonx.Unmarshal(array, &list) // anything else names none
	return list
}

// learn adopts a result of server/discover, or one made from the handshake.
func (l *link) learn(result mcp.Object) error {
	t := *l.terms.Load()
	if offered := revisions(result.Get("supportedVersions")); !slices.Contains(offered, t.revision) {
		return &otherRevisionsError{t.revision, offered}
	}
	t.discovery, t.result = new(mcp.Discovery), result
	if err := result.Decode(t.discovery); err != nil {
		return fmt.Errorf("the server's description of itself is not valid: %w", err)
	}
	l.terms.Store(&t)
	return nil
}

func (l *link) initialize(ctx context.Context, offer revision.Revision) error {
	opts := &l.client.opts
	l.propose("")
	declared, err := jsonx.Marshal(within(offer, opts.capabilities))
	if err != nil {
		return err
	}
	result, err := l.request(ctx, revision.MethodInitialize, mcp.Object{
		{Name: "protocolVersion", Value: jsonx.Quote(string(offer))},
		{Name: "capabilities", Value: declared},
		{Name: "clientInfo", Value: opts.info},
	})
	if err != nil {
		return err
	}
	agreed := revision.Revision(result.Text("protocolVersion"))
	if !agreed.Handshake() || agreed != cmp.Or(opts.pinned, agreed) {
		return &otherRevisionsError{offer, []revision.Revision{agreed}}
	}
	l.propose(agreed)
	if err := l.learn(asDiscovery(agreed, result)); err != nil {
		return err
	}
	if err := l.send(ctx, &jsonrpc.Message{Method: revision.NotifyInitialized}); err != nil {
		return err
	}
	return l.openSession(ctx)
}

// asDiscovery turns the result of initialize into that of server/discover.
func asDiscovery(r revision.Revision, initialized mcp.Object) mcp.Object {
	// Tasks in the handshake era are an experiment that has no later form.
	capabilities := initialized.Object("capabilities").Without("tasks")
	if !r.HasCompletionsCapability() && (capabilities.Get("prompts") != nil || capabilities.Get("resources") != nil) {
		capabilities = capabilities.With("completions", []byte("{}"))
	}
	meta := initialized.Object("_meta")
	if info := initialized.Get("serverInfo"); info != nil {
		meta = meta.With(mcp.MetaServerInfo, info)
	}
	return initialized.Without("protocolVersion", "serverInfo").
		With("supportedVersions", fmt.Appendf(nil, "[%q]", r)).
		With("capabilities", capabilities.JSON()).
		With("_meta", meta.JSON())
}
