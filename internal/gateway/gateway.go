// Package gateway serves several [mcp.Handler]s as one, curated, and guards
// callers against catalogues that drift.
//
// Which source a name belongs to follows from the configuration alone, so it is
// the same on every replica and whichever sources are up.
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/mcp"
)

// A Source is one server behind the gateway.
type Source struct {
	Name    string
	Handler mcp.Handler
	// PerSession says that each session may be offered something else. Each
	// caller always may.
	PerSession bool
	// BuiltIn exempts the source from the lock. It describes itself from the
	// operator's own data, so a new table or document would withdraw its tools.
	BuiltIn bool
	Curation
}

// Config is what a [Gateway] serves.
type Config struct {
	// Name and Instructions, if set, replace what the sources say of themselves.
	Name, Version, Instructions string
	Sources                     []Source
	// Lock, unless nil, holds back the tools, prompts, templates and instructions
	// that it does not have as they are now.
	Lock *catalog.Catalog
	// Complete makes a list wait for every source, and fail if one does.
	Complete bool
}

// A Gateway is an [mcp.Handler] that routes to its sources. It is safe for
// concurrent use.
type Gateway struct {
	log   *slog.Logger
	table atomic.Pointer[table]

	life context.Context
	end  context.CancelFunc
	mu   sync.Mutex // orders reloads, and background work before Close
	work sync.WaitGroup
}

// New returns a Gateway. It asks nothing of the sources until a client does.
func New(c Config, log *slog.Logger) (*Gateway, error) {
	g := &Gateway{log: log}
	t, err := newTable(g, c, &table{})
	if err != nil {
		return nil, err
	}
	g.life, g.end = context.WithCancel(context.Background())
	g.table.Store(t)
	return g, nil
}

// Reload serves c from now on, and tells those who listen. Open calls finish as
// they began. After an error nothing has changed.
func (g *Gateway) Reload(c Config) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	old := g.table.Load()
	t, err := newTable(g, c, old)
	if err != nil {
		return err
	}
	g.table.Store(t)
	close(old.replaced)
	return nil
}

// Close stops the gateway's background work. It does not close the sources.
func (g *Gateway) Close() {
	g.mu.Lock()
	g.end()
	g.mu.Unlock()
	g.work.Wait()
}

var errClosed = errors.New("the gateway is shutting down")

// background runs f with the values of ctx until the gateway closes, and reports
// whether it had not already.
func (g *Gateway) background(ctx context.Context, f func(context.Context)) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.life.Err() != nil {
		return false
	}
	g.work.Go(func() {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(g.life, cancel)()
		f(ctx)
	})
	return true
}

// Handle implements [mcp.Handler].
func (g *Gateway) Handle(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	t := g.table.Load()
	if err := checkSpelling(req); err != nil {
		return nil, err
	}
	switch req.Method {
	case mcp.MethodCallTool:
		return t.callTool(ctx, req)
	case mcp.MethodReadResource:
		return t.readResource(ctx, req)
	case mcp.MethodGetPrompt:
		return t.getPrompt(ctx, req)
	case mcp.MethodComplete:
		return t.complete(ctx, req)
	case mcp.MethodGetTask, mcp.MethodUpdateTask, mcp.MethodCancelTask:
		return t.task(ctx, req)
	case mcp.MethodDiscover:
		return t.discover(ctx, req)
	case mcp.MethodListen:
		return nil, g.listen(ctx, req)
	}
	for _, l := range catalog.Lists {
		if req.Method == l.Method {
			return t.list(ctx, req, l)
		}
	}
	return t.other(ctx, req)
}

// other serves the methods that the gateway does not know. It cannot tell what
// one reaches or whose it is, so only a sole source that hides nothing gets them.
func (t *table) other(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	if mcp.IsNotification(req.Method) {
		t.each(func(_ int, s *source) { s.notify(ctx, req) })
		return nil, nil
	}
	s := t.transparent()
	if s == nil || strings.HasPrefix(req.Method, "tasks/") { // a task is for its caller alone
		return nil, mcp.MethodNotFound(req.Method)
	}
	if err := req.Require(s.Scopes...); err != nil {
		return nil, err
	}
	return s.Handler.Handle(ctx, req)
}

// notify passes on a notification, and does not wait long for a slow source to take it.
func (s *source) notify(ctx context.Context, req *mcp.Request) {
	if ours := req.Method == mcp.NotifySessionEnded || req.Method == mcp.NotifyAbandoned; !ours && req.Require(s.Scopes...) != nil {
		return
	}
	if req.Method == mcp.NotifySessionEnded && s.PerSession && req.Session != nil {
		id := req.Session.ID()
		s.feed.views.DeleteFunc(func(a audience, _ *view) bool { return a.session == id })
	}
	wait, delivered := context.WithTimeout(ctx, warmWait)
	defer delivered()
	s.table.gateway.background(ctx, func(ctx context.Context) {
		defer delivered()
		ctx, cancel := context.WithTimeout(ctx, maxAge)
		defer cancel()
		if _, err := s.ask(ctx, req); err != nil {
			s.log.Debug("notification not delivered", "method", req.Method, "error", err)
		}
	})
	<-wait.Done()
}

// with returns req with one parameter replaced.
func with(req *mcp.Request, name string, value []byte) *mcp.Request {
	changed := *req
	changed.Params = req.Params.With(name, value)
	return &changed
}
