package client

import (
	"context"
	"errors"
	"net/http"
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

// streamTimeout bounds the wait for a session's stream to open. Some servers
// send no headers until they have an event.
const streamTimeout = 2 * time.Second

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
