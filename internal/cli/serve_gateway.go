package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/kedge-mcp/kedge/internal/config"
	"github.com/kedge-mcp/kedge/internal/gateway"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/internal/portable"
	"github.com/kedge-mcp/kedge/internal/toolsearch"
	"github.com/kedge-mcp/kedge/internal/upstream"
	"github.com/kedge-mcp/kedge/mcp"
)

// served is all that the serve command serves: its sources, behind the gateway
// and the middleware.
type served struct {
	*sourceFlags
	// complete is as in [gateway.Config].
	complete bool
	handler  atomic.Pointer[mcp.Handler]
	summary  string

	gateway  *gateway.Gateway // nil for one of our own sources, as it is
	backends map[string]*backend

	life context.Context
	end  context.CancelFunc
	work sync.WaitGroup
}

func (f *sourceFlags) open(ctx context.Context) (*served, error) {
	s := &served{sourceFlags: f}
	if err := s.start(ctx); err != nil {
		return nil, err
	}
	if f.config != "" || f.lock != "" {
		hangups := make(chan os.Signal, 1)
		signal.Notify(hangups, syscall.SIGHUP)
		s.work.Go(func() { s.reloadOn(hangups) })
	}
	return s, nil
}

func (s *served) start(ctx context.Context) error {
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	if err := s.load(ctx, s.file); err != nil {
		return errors.Join(err, s.Close())
	}
	var names []string
	for _, source := range s.file.Sources {
		names = append(names, source.Name)
	}
	if s.summary = s.backends[names[0]].Summary(); len(names) > 1 {
		s.summary = phrase.Count(len(names), "source") + ": " + strings.Join(names, ", ")
	}
	return nil
}

func (s *served) Handle(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	return (*s.handler.Load()).Handle(ctx, req)
}

// Summary says in one line what was served at the start.
func (s *served) Summary() string { return s.summary }

func (s *served) Close() error {
	s.end()
	s.work.Wait()
	if s.gateway != nil {
		s.gateway.Close()
	}
	closed := make(chan error)
	for _, b := range s.backends {
		go func() { closed <- b.Close() }() // each may wait for a process
	}
	var errs []error
	for range s.backends {
		errs = append(errs, <-closed)
	}
	return errors.Join(errs...)
}

func (s *served) reloadOn(hangups <-chan os.Signal) {
	for {
		select {
		case <-hangups:
		case <-s.life.Done():
			return
		}
		if err := s.reload(); err != nil {
			slog.Error("not reloaded; the old configuration stays", "error", err)
		} else {
			slog.Info("reloaded", "sources", len(s.backends))
		}
	}
}

func (s *served) reload() (err error) {
	file := s.file
	if s.config != "" {
		if file, err = config.Load(s.config); err != nil {
			return err
		}
	}
	if !slices.EqualFunc(file.Settings, s.file.Settings, func(a, b config.Setting) bool { return a.Flag == b.Flag && slices.Equal(a.Values, b.Values) }) {
		slog.Warn("the settings under serve have changed, and take effect only after a restart")
	}
	if err := s.checkIsolation(file); err != nil {
		return err
	}
	return s.load(s.life, file)
}

// load serves file in place of what was served. After an error nothing has changed.
func (s *served) load(ctx context.Context, file *config.File) (err error) {
	next := map[string]*backend{}
	defer func() {
		if err == nil {
			next, s.backends = s.backends, next
		}
		for name, unused := range next {
			if s.backends[name] != unused {
				s.work.Go(func() { unused.retire(s.life) })
			}
		}
	}()
	c := gateway.Config{Name: file.Name, Version: version(), Instructions: file.Instructions, Complete: s.complete}
	if s.lock != "" {
		if c.Lock, err = readLock(s.lock); err != nil {
			return err
		}
	}
	var pinned []string
	for _, source := range file.Sources {
		b, err := s.backendFor(ctx, source, len(file.Sources) > 1)
		if err != nil && s.config != "" {
			return fmt.Errorf("source %s: %w", source.Name, err)
		} else if err != nil {
			return err
		}
		next[source.Name], pinned = b, append(pinned, source.Pinned()...)
		c.Sources = append(c.Sources, gateway.Source{
			Name: source.Name, Handler: b, Curation: source.Curation,
			PerSession: b.config.Isolation == upstream.Session, BuiltIn: !b.config.IsUpstream(),
		})
	}
	h, err := s.route(c)
	if err != nil {
		return err
	}
	h = s.observe.audited(h) // behind the search, so that a line names the tool that ran
	if s.search {
		h = toolsearch.Middleware(h, toolsearch.Options{Pinned: pinned, Searches: s.observe.audited})
	}
	s.handler.Store(new(portable.Middleware(h, s.portable)))
	return nil
}

// backendFor returns the running backend of source if its configuration is unchanged.
func (s *served) backendFor(ctx context.Context, source config.Source, hasOthers bool) (*backend, error) {
	wanted := s.withDefaults(source.Backend)
	if b := s.backends[source.Name]; b != nil && reflect.DeepEqual(b.config, wanted) {
		return b, nil
	}
	if wanted.Command != nil {
		// At the start, a program that is not installed must not take the others away.
		if _, err := exec.LookPath(wanted.Command[0]); err != nil && hasOthers && s.backends == nil {
			slog.Error("a source cannot start", "source", source.Name, "error", err)
		} else if err != nil {
			return nil, err
		}
	}
	opened, err := openService(ctx, source.Name, wanted)
	return &backend{service: s.observe.watched(source.Name, opened), config: wanted}, err
}

// route returns the handler for c.
func (s *served) route(c gateway.Config) (_ mcp.Handler, err error) {
	switch {
	case s.config == "" && s.lock == "" && !s.backend.IsUpstream():
		return c.Sources[0].Handler, nil
	case s.gateway == nil:
		s.gateway, err = gateway.New(c, slog.Default())
	default:
		err = s.gateway.Reload(c)
	}
	return s.gateway, err
}
