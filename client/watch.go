package client

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge/client/internal/transport"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

// upkeepTimeout bounds a change to a session's subscriptions.
const upkeepTimeout = 30 * time.Second

// A watch is one subscriptions/listen, emulated.
type watch struct {
	want  mcp.Subscription
	inbox *inbox
}

// announce gives a change to the watches that want it. An acknowledgement goes
// to all, and tells them that there has been a break.
func (s *session) announce(m *jsonrpc.Message) {
	uri := m.Params.Text("uri")
	covers := func(wanted string) bool { // a server may name a part of the resource
		return uri == wanted || strings.HasPrefix(uri, strings.TrimSuffix(wanted, "/")+"/")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for w := range s.watches {
		if m.Method == mcp.NotifyAcknowledged || slices.Contains(w.want.Lists(), m.Method) ||
			m.Method == mcp.NotifyResourceUpdated && slices.ContainsFunc(w.want.URIs, covers) {
			w.inbox.putOrFail(m)
		}
	}
}

// interrupt ends every watch.
func (s *session) interrupt(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for w := range s.watches {
		w.inbox.fail(err)
	}
}

// listen does for a handshake-era server what subscriptions/listen does.
func (l *link) listen(ctx context.Context, req *mcp.Request) error {
	var params mcp.ListenParams
	if err := req.Params.Decode(&params); err != nil {
		return mcp.Errorf(mcp.CodeInvalidParams, "the subscription is not valid: %.300v", err)
	}
	w := &watch{want: l.terms.Load().discovery.Capabilities.Offered(params.Notifications), inbox: newInbox(new(atomic.Int64))}
	if !l.openStream(ctx) {
		w.want = mcp.Subscription{}
	}
	defer context.AfterFunc(l.life, func() { w.inbox.fail(context.Cause(l.life)) })()
	defer l.session.add(w)()

	granted, err := l.subscribe(ctx, w.want)
	defer l.unsubscribe(granted.URIs)
	if err != nil {
		return err
	}
	acknowledged := &jsonrpc.Message{Method: mcp.NotifyAcknowledged}
	acknowledged.Params, _ = mcp.NewObject(mcp.ListenParams{Notifications: granted}) // strings always encode
	for m := acknowledged; err == nil; m, err = w.inbox.take(ctx) {
		notify(req, m)
	}
	return err
}

func (s *session) add(w *watch) (remove func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watches[w] = struct{}{}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.watches, w)
	}
}

// subscribe returns want less the resources that the server refuses. Even with
// an error, those that it returns are to be unsubscribed.
func (l *link) subscribe(ctx context.Context, want mcp.Subscription) (mcp.Subscription, error) {
	granted := want
	granted.URIs = nil
	if l.life.Err() != nil {
		return granted, transport.NotRun(context.Cause(l.life))
	}
	for _, uri := range want.URIs {
		err := l.session.inTurn(ctx, func() error {
			if l.session.subscribers[uri] == 0 {
				if err := l.changeSubscription(ctx, revision.MethodSubscribe, uri); err != nil {
					return err
				}
			}
			l.session.subscribers[uri]++
			return nil
		})
		if err == nil {
			granted.URIs = append(granted.URIs, uri)
		} else if code := errorCode(err); code == 0 || code == mcp.CodeInternal || transport.Status(err) != 0 {
			return granted, err
		}
	}
	return granted, nil
}

// unsubscribe works in the background, since the listener has already left.
func (l *link) unsubscribe(uris []string) {
	if len(uris) == 0 {
		return
	}
	l.client.work(func() {
		for _, uri := range uris {
			_ = l.session.inTurn(l.life, func() error { // at worst, updates come that nobody wants
				if l.session.subscribers[uri]--; l.session.subscribers[uri] > 0 {
					return nil
				}
				delete(l.session.subscribers, uri)
				return l.changeSubscription(l.life, revision.MethodUnsubscribe, uri)
			})
		}
	})
}

func (l *link) changeSubscription(ctx context.Context, method, uri string) error {
	ctx, cancel := context.WithTimeout(ctx, upkeepTimeout)
	defer cancel()
	_, err := l.request(ctx, method, mcp.Object{{Name: "uri", Value: jsonx.Quote(uri)}})
	return err
}
