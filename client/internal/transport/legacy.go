package transport

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/sse"
)

// Legacy speaks HTTP+SSE, the protocol's first HTTP transport: one stream
// brings everything from the server, and its first event says where to post.
type Legacy struct {
	Config
	endpoint *Endpoint
	inbox    *url.URL
	body     io.Closer
	events   *sse.Reader
	hangUp   context.CancelFunc
}

// DialLegacy opens the stream, which outlasts ctx.
func DialLegacy(ctx context.Context, endpoint *Endpoint, config Config) (*Legacy, error) {
	life, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, hangUp)()
	t := &Legacy{Config: config, endpoint: endpoint, hangUp: hangUp}
	body, err := endpoint.openEvents(life, endpoint.header)
	if err != nil {
		hangUp()
		return nil, err
	}
	t.body, t.events = body, sse.NewReader(body, t.MaxSize)
	if t.inbox, err = readInbox(t.events, endpoint.url); err != nil {
		hangUp()
		return nil, errors.Join(err, body.Close())
	}
	return t, nil
}

func readInbox(events *sse.Reader, base *url.URL) (*url.URL, error) {
	event, err := events.Next()
	if err != nil || event.Name != "endpoint" {
		return nil, errors.New("the server's stream does not begin with an endpoint event")
	}
	inbox, err := base.Parse(strings.TrimSpace(string(event.Data)))
	if err != nil || !sameOrigin(inbox, base) {
		return nil, errors.New("the server's endpoint event names another origin, where credentials must not go")
	}
	return inbox, nil
}

// Start implements [Transport].
func (t *Legacy) Start() { go t.read() }

func (t *Legacy) read() {
	defer t.body.Close()
	for {
		if t.nextEvent(t.events, t.Peer.Receive, t.Peer.Unreadable) != nil {
			t.Peer.Ended(errHungUp)
			return
		}
	}
}

// Send implements [Transport].
func (t *Legacy) Send(ctx context.Context, out Outgoing) (*jsonrpc.Message, error) {
	resp, err := t.endpoint.do(ctx, http.MethodPost, t.inbox, maps.Clone(t.endpoint.header), t.encode(nil, out.Message))
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if page := errorPage(resp); !succeeded(resp) {
		return nil, refusal(resp, page)
	}
	return nil, nil // the response reaches the Peer
}

// Close ends the stream, and with it the session.
func (t *Legacy) Close() error {
	t.hangUp()
	return nil
}
