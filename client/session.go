package client

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge/client/internal/transport"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// streamTimeout bounds the wait for a session's stream to open. Some
	// servers send no headers until they have an event.
	streamTimeout = 2 * time.Second
	// upkeepTimeout bounds a change to a session's subscriptions.
	upkeepTimeout = 30 * time.Second
)

// A session is the state that a handshake-era server keeps for a link.
type session struct {
	// turn is held while that state is being changed. It guards subscribers.
	turn        chan struct{}
	subscribers map[string]int // by URI
	level       atomic.Pointer[mcp.LogLevel]

	watch    sync.Once
	watching chan struct{} // closed once the stream is open or refused
	deaf     atomic.Bool   // the server offers no stream

	mu      sync.Mutex
	watches map[*watch]struct{}
}

// A watch is one subscriptions/listen, emulated.
type watch struct {
	want  mcp.Subscription
	inbox *inbox
}

func newSession() session {
	return session{
		turn: make(chan struct{}, 1), subscribers: map[string]int{},
		watching: make(chan struct{}), watches: map[*watch]struct{}{},
	}
}

func (s *session) inTurn(ctx context.Context, f func() error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return f()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// openSession sets up what Options ask of every new session.
func (l *link) openSession(ctx context.Context) error {
	opts := &l.client.opts
	if opts.OnNotify != nil || answersQuestions(&opts.capabilities) {
		l.openStream(ctx)
	}
	return l.lowerLevel(ctx, opts.LogLevel)
}

// refusesSession reports whether refusal stands for a 404. Over HTTP+SSE the
// status has gone out by the time that a server looks at the request.
func (l *link) refusesSession(refusal *mcp.Error) bool {
	_, legacy := l.transport.(*transport.Legacy)
	return legacy && refusal.Code == mcp.CodeInvalidRequest && strings.Contains(refusal.Message, "session has ended")
}

// lowerLevel makes the server log at least as much as level. The session has
// one level for all callers, so each filters for itself.
func (l *link) lowerLevel(ctx context.Context, level mcp.LogLevel) error {
	enough := func() bool {
		current := l.session.level.Load()
		return current != nil && current.Admits(level)
	}
	if level == "" || l.terms.Load().discovery.Capabilities.Logging == nil || enough() {
		return nil
	}
	l.openStream(ctx)
	return l.session.inTurn(ctx, func() error {
		if enough() {
			return nil
		}
		_, err := l.request(ctx, revision.MethodSetLevel, mcp.Object{{Name: "level", Value: jsonx.Quote(string(level))}})
		if err != nil && !refusesEra(err) || errors.Is(err, transport.ErrSessionLost) {
			return err
		}
		l.session.level.Store(new(level)) // a server that refuses logs what it likes
		return nil
	})
}

// openStream lets the server speak outside any call, and reports whether it can.
func (l *link) openStream(ctx context.Context) bool {
	if l.http == nil {
		return true
	}
	s := &l.session
	s.watch.Do(func() { l.client.work(l.watchStream) })
	select {
	case <-s.watching:
	case <-time.After(streamTimeout):
	case <-ctx.Done():
	}
	return !s.deaf.Load()
}

func (l *link) watchStream() {
	s := &l.session
	settled := sync.OnceFunc(func() { close(s.watching) })
	defer settled()
	err := l.http.Watch(l.life, func(resumed bool) {
		if !resumed {
			s.announce(&jsonrpc.Message{Method: mcp.NotifyAcknowledged})
		}
		settled()
	}, s.interrupt)
	if l.life.Err() == nil {
		l.client.opts.Logger.Debug("the server offers no stream", "reason", err)
		if transport.Status(err) != http.StatusMethodNotAllowed {
			// The refusal may mean that the session is gone, which this brings to light.
			_, _ = l.request(l.life, revision.MethodPing, nil)
		}
		s.deaf.Store(true)
	}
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
