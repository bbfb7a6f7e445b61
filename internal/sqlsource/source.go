// Package sqlsource serves a database: three read-only tools, resources and
// prompts, and the named tools of its [Config]. They know a database only as an
// [engine.DB] and an [engine.Writer].
package sqlsource

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// listWait is how long a list waits for the schema before it uses the last one.
	listWait = time.Second
	// watchEvery is how often the schema is looked at while a client listens.
	watchEvery = time.Second
)

// A Source is an [mcp.Handler] that serves one database. It is safe for
// concurrent use.
type Source struct {
	db     engine.DB
	writer engine.Writer // nil unless a query writes
	// name goes into URIs, and title into sentences.
	name, title string
	opts        Options
	server      *kedge.Server
	indexes     *indexes

	listeners  atomic.Int32
	background sync.WaitGroup
	stop       context.CancelFunc

	mu      sync.Mutex
	catalog *catalog // what the descriptions were written from
	// trouble is the last failure to read the schema that was logged.
	trouble string
}

func (s *Source) start(ctx context.Context) error {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stop, s.indexes = stop, newIndexes(life, s.db, &s.background)
	s.server = kedge.NewServer("kedge-db", s.opts.Version, &kedge.ServerOptions{Title: s.title})
	schema, err := s.db.Schema(ctx)
	if err != nil {
		return forOperator(err)
	}
	s.adopt(schema)
	if err := s.addQueries(ctx); err != nil {
		return err
	}
	if s.opts.general() {
		s.addPrompts()
		s.background.Go(func() { s.watch(life) })
	}
	return nil
}

// Handle implements [mcp.Handler].
func (s *Source) Handle(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	ctx = quota.NewContext(ctx, req)
	switch req.Method {
	case mcp.MethodDiscover, mcp.MethodListTools, mcp.MethodListResources, mcp.MethodListTemplates, mcp.MethodReadResource:
		wait, cancel := context.WithTimeout(ctx, listWait)
		_, _ = s.refresh(wait) // a list falls back on the last schema
		cancel()
	case mcp.MethodListen:
		s.listeners.Add(1)
		defer s.listeners.Add(-1)
	}
	result, err := s.server.Handle(ctx, req)
	if err == nil && req.Method == mcp.MethodDiscover {
		result = result.With("instructions", jsonx.Quote(s.instructions(s.lastCatalog())))
	}
	return result, err
}

// Summary says in one line what s serves.
func (s *Source) Summary() string {
	access := "read-only"
	if s.writer != nil {
		access = "written only by named tools"
	}
	summary := fmt.Sprintf("%s: %s, %s, with %s", printable(s.title), s.db.Dialect(), access, s.lastCatalog().headline(5))
	if n := len(s.opts.Queries); n > 0 {
		summary += "; " + phrase.Count(n, "named tool")
	}
	if !s.opts.general() {
		summary += " and no general ones"
	}
	return summary
}

// Close releases the database. Calls in progress run to their end.
func (s *Source) Close() (err error) {
	if s.stop != nil {
		s.stop()
		s.indexes.close()
		s.background.Wait()
	}
	if s.writer != nil {
		err = s.writer.Close()
	}
	if s.db != nil {
		err = errors.Join(err, s.db.Close())
	}
	return err
}

// watch announces migrations to clients that make no calls. With none
// listening it leaves the database alone.
func (s *Source) watch(ctx context.Context) {
	for tick := time.Tick(watchEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if s.listeners.Load() > 0 {
			wait, cancel := context.WithTimeout(ctx, s.opts.Timeout)
			_, _ = s.refresh(wait) // which logs
			cancel()
		}
	}
}

// refresh returns the current catalog.
func (s *Source) refresh(ctx context.Context) (*catalog, error) {
	schema, err := s.db.Schema(ctx)
	if err != nil {
		if ctx.Err() == nil {
			s.logTrouble(ctx, err)
		}
		return nil, err
	}
	return s.adopt(schema), nil
}

// logTrouble logs a lasting failure once.
func (s *Source) logTrouble(ctx context.Context, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if trouble := forOperator(err).Error(); trouble != s.trouble {
		s.trouble = trouble
		s.opts.Logger.WarnContext(ctx, "cannot serve the database", "database", s.title, "error", trouble)
	}
}

// adopt describes the tools and resources anew if schema is new.
func (s *Source) adopt(schema *engine.Schema) *catalog {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trouble = ""
	if old := s.catalog; old == nil || old.Schema != schema {
		s.catalog = newCatalog(schema, s.db.Quote)
		s.indexes.keep(s.catalog)
		if s.opts.general() {
			s.addTools(s.catalog)
			s.addResources(old, s.catalog)
		}
	}
	return s.catalog
}

func (s *Source) lastCatalog() *catalog {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.catalog
}
