package adapter

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/mailbox"
	"github.com/kedge-mcp/kedge/internal/session"
	"github.com/kedge-mcp/kedge/mcp"
)

// A Stream announces changes to a handshake-era session, by running a
// subscriptions/listen call on its behalf. A session has one Stream: a newer
// one, on any replica, ends the older.
type Stream struct {
	endpoint *Endpoint
	peer     *Peer
	session  *session.Session
	id       string
	ctx      context.Context
	end      context.CancelCauseFunc
	level    atomic.Pointer[mcp.LogLevel] // the session's, set before anything is sent

	mu       sync.Mutex
	uris     []string
	listener *listener
}

// OpenStream starts announcing changes through p.Out. If the stream continues
// an earlier one, changes may have been missed, and it says so at once. The
// caller must call [Stream.Wait].
func (e *Endpoint) OpenStream(ctx context.Context, p *Peer, continued bool) (*Stream, error) {
	sess, err := e.Session(ctx, p)
	if err != nil {
		return nil, err
	}
	s := &Stream{endpoint: e, peer: p, session: sess, id: rand.Text()}
	if s.ctx, s.end, err = e.WhileWanted(ctx, p); err != nil {
		return nil, err
	}
	if err = e.streams.add(s); err == nil {
		err = s.relisten()
	}
	if err == nil {
		err = s.catchUp(continued)
	}
	if err != nil {
		s.end(err)
		s.Wait()
		return nil, err
	}
	return s, nil
}

// Wait returns when the stream is over, after which it sends nothing.
func (s *Stream) Wait() {
	ctx := s.ctx
	if expires := s.session.Expires; !expires.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, expires)
		defer cancel()
	}
	<-ctx.Done()
	s.end(nil)
	s.endpoint.streams.remove(s)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listener.stop()
}

func (s *Stream) request() mcp.Request {
	return mcp.Request{Client: s.session.Client, Caller: s.peer.Caller, Local: s.peer.Local, Session: s.session}
}

func (s *Stream) send(n mcp.Notification) error {
	if level := s.level.Load(); n.Method == mcp.NotifyLog && !level.Admits(mcp.LogLevel(n.Params.Text("level"))) {
		return nil
	}
	return s.peer.Out.Send(&jsonrpc.Message{Method: n.Method, Params: n.Params})
}

// refresh follows a change to the session. A stream that cannot ends, and its
// client connects again.
func (s *Stream) refresh() {
	if err := s.relisten(); err != nil {
		s.end(err)
	}
}

// relisten starts the new call before it stops the old, so that no change falls
// between them.
func (s *Stream) relisten() error {
	for {
		// Finding the session can end it, which calls refresh, so no lock is held.
		sess, err := s.endpoint.Session(s.ctx, s.peer)
		if err != nil {
			return err
		}
		s.level.Store(new(sess.Level()))
		if changed, err := s.follow(sess.Subscription()); err != nil || !changed {
			return err
		}
	}
}

func (s *Stream) follow(want mcp.Subscription) (changed bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false, context.Cause(s.ctx)
	}
	wanted := len(want.Lists())+len(want.URIs) > 0
	if slices.Equal(want.URIs, s.uris) && (s.listener != nil) == wanted {
		return false, nil
	}
	var next *listener
	if wanted {
		if next, err = s.endpoint.listen(s.ctx, s.request(), want, s.send, s.end); err != nil {
			return false, err
		}
	}
	s.listener.stop()
	s.listener, s.uris = next, want.URIs
	return true, nil
}

// catchUp announces what may have changed while nobody was listening: the lists
// if the catalogue is not the one that the session began with, and everything
// after a break.
func (s *Stream) catchUp(continued bool) error {
	s.mu.Lock()
	l := s.listener
	s.mu.Unlock()
	if l == nil {
		return nil
	}
	missed := l.granted
	if !continued {
		req := s.request()
		d, err := s.endpoint.discover(s.ctx, &req)
		if err != nil || d.Meta.Text(mcp.MetaCatalog) == s.session.Catalog {
			return err
		}
		missed.URIs = nil
	}
	var errs []error
	for _, change := range mailbox.Changes(missed) {
		errs = append(errs, s.send(change.Notification()))
	}
	return errors.Join(errs...)
}

// streams are the Streams on this replica, by session.
type streams struct {
	mu        sync.Mutex
	bySession map[string]*Stream
	topic     *cluster.Topic[takeover]
}

// A takeover names the Stream that a session has now.
type takeover struct {
	Session string `json:"session"`
	Stream  string `json:"stream"`
}

var errReplaced = errors.New("the session has opened a newer stream")

func (ss *streams) join(node *cluster.Node) {
	ss.bySession = map[string]*Stream{}
	ss.topic = node.NewTopic("stream", func(t takeover) int {
		if s := ss.get(t.Session); s != nil && s.id != t.Stream {
			s.end(errReplaced)
		}
		return 0
	})
	node.OnResync(func() {
		ss.mu.Lock()
		open := slices.Collect(maps.Values(ss.bySession))
		ss.mu.Unlock()
		node.Go(func(context.Context) {
			for _, s := range open {
				s.refresh()
			}
		})
	})
}

func (ss *streams) get(session string) *Stream {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	return ss.bySession[session]
}

func (ss *streams) add(s *Stream) error {
	id := s.session.ID()
	if err := ss.topic.Tell(s.ctx, takeover{id, s.id}); err != nil {
		return err
	}
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if old := ss.bySession[id]; old != nil {
		old.end(errReplaced)
	}
	ss.bySession[id] = s
	return nil
}

func (ss *streams) remove(s *Stream) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if id := s.session.ID(); ss.bySession[id] == s {
		delete(ss.bySession, id)
	}
}
