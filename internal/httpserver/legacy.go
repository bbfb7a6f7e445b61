package httpserver

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/adapter"
	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/sse"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// legacyParam, in the query of a POST, names the stream that will carry the reply.
	legacyParam = "sessionId"
	// legacyDrain is how long calls may go on once their replica is draining.
	legacyDrain = 30 * time.Second
)

// legacyStreams serve the HTTP+SSE transport, where one GET carries all that
// the server says. A POST that lands on another replica is forwarded to it.
type legacyStreams struct {
	open  sync.Map // id to *legacyStream
	posts *cluster.Topic[legacyPost]
}

type legacyStream struct {
	owner string
	mu    sync.Mutex
	conn  *adapter.Conn // nil once closing
}

type legacyPost struct {
	Stream string `json:"stream"`
	// Caller is that of the POST, whose scopes may not be those of the GET.
	Caller *mcp.Caller `json:"caller"`
	Body   []byte      `json:"body"`
}

func (l *legacyStreams) join(node *cluster.Node) {
	l.posts = node.NewTopic("post", func(p legacyPost) int {
		found, _ := l.open.Load(p.Stream)
		s, _ := found.(*legacyStream)
		if s == nil || s.owner != p.Caller.Identity() {
			return 0
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.conn == nil {
			return 0
		}
		s.conn.SetCaller(p.Caller)
		s.conn.Receive(p.Body)
		return 1
	})
}

func (x *exchange) getLegacy() error {
	wanted, stop, err := x.endpoint.WhileWanted(x.r.Context(), &x.peer)
	if err != nil {
		return err
	}
	defer stop(nil)
	id := rand.Text()
	conn := x.endpoint.Connect(x.r.Context(), adapter.Peer{Caller: x.peer.Caller, Out: x})
	s := &legacyStream{owner: x.peer.Caller.Identity(), conn: conn}
	x.legacy.open.Store(id, s)
	defer x.legacy.open.Delete(id)

	// A bare query keeps whatever path the client used, behind any proxy.
	if x.emit(sse.Event{Name: "endpoint", Data: []byte("?" + legacyParam + "=" + id)}) == nil {
		<-wanted.Done()
	}
	s.mu.Lock()
	s.conn = nil
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(x.r.Context(), legacyDrain)
	defer cancel()
	conn.Close(ctx)
	return nil
}

func (x *exchange) postLegacy(body []byte) error {
	post := legacyPost{x.r.URL.Query().Get(legacyParam), x.peer.Caller, body}
	found, err := x.legacy.posts.Find(x.r.Context(), post)
	switch {
	case err != nil:
		return err
	case !found:
		if x.peer.Caller != nil {
			x.logRefusal(errors.New("the stream has closed, or is another caller's"))
		}
		return refuse(http.StatusNotFound, "the stream for this session has closed; open another with GET")
	}
	x.w.WriteHeader(http.StatusAccepted)
	return nil
}
