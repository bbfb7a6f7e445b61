// Package sqlsource serves a database through three read-only tools:
// describe_tables, run_query and search_records. The tools know a database only
// as an [engine.DB].
package sqlsource

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/internal/sqlsource/sqlite"
	"github.com/kedge-mcp/kedge/mcp"
)

// The caps that apply unless [Options] gives others.
const (
	DefaultMaxRows  = 1000
	DefaultMaxBytes = 450_000
	DefaultTimeout  = 30 * time.Second
)

const (
	minBytes = 16_000
	// listWait is how long a list waits for the schema before it uses the last one.
	listWait = time.Second
)

// Options configure a [Source]. Nil, or a zero field, means the default.
type Options struct {
	// Version is the server's own, as clients see it.
	Version string
	Logger  *slog.Logger
	// MaxRows caps the rows of a query's result.
	MaxRows int
	// MaxBytes caps a whole reply, with both copies of its result. It is at
	// least 16,000.
	MaxBytes int
	// Timeout caps a call, including any wait for a lock or a connection.
	Timeout time.Duration
}

func (o *Options) withDefaults() (Options, error) {
	opts := *cmp.Or(o, &Options{})
	opts.Version = cmp.Or(opts.Version, "devel")
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	opts.MaxRows = cmp.Or(opts.MaxRows, DefaultMaxRows)
	opts.MaxBytes = cmp.Or(opts.MaxBytes, DefaultMaxBytes)
	opts.Timeout = cmp.Or(opts.Timeout, DefaultTimeout)
	if opts.MaxRows < 0 || opts.Timeout < 0 || opts.MaxBytes < minBytes {
		return opts, fmt.Errorf("the caps on rows (%d) and time (%s) must be positive, and that on bytes (%d) at least %d",
			opts.MaxRows, opts.Timeout, opts.MaxBytes, minBytes)
	}
	return opts, nil
}

// A Source is an [mcp.Handler] that serves one database. It is safe for
// concurrent use.
type Source struct {
	db     engine.DB
	title  string
	opts   Options
	server *kedge.Server

	mu      sync.Mutex
	catalog *catalog // what the tools' descriptions were written from
}

// Open serves the SQLite database in the file at path.
func Open(ctx context.Context, path string, opts *Options) (*Source, error) {
	db, err := sqlite.Open(path)
	if err != nil {
		return nil, err
	}
	s, err := newSource(ctx, db, filepath.Base(path), opts)
	if err != nil {
		return nil, fmt.Errorf("cannot serve %s: %w", path, err)
	}
	return s, nil
}

//go:embed demo.sql
var demoScript string

// Demo serves a small fictional sales database from memory.
func Demo(ctx context.Context, opts *Options) (*Source, error) {
	db, err := sqlite.FromScript(ctx, demoScript)
	if err != nil {
		return nil, err
	}
	return newSource(ctx, db, "Demo sales database (fictional)", opts)
}

// newSource takes over db, and closes it on failure.
func newSource(ctx context.Context, db engine.DB, title string, options *Options) (*Source, error) {
	opts, err := options.withDefaults()
	s := &Source{db: db, title: title, opts: opts}
	if err == nil {
		s.server = kedge.NewServer("kedge-db", opts.Version, &kedge.ServerOptions{Title: title})
		_, err = s.refresh(ctx)
	}
	if err != nil {
		_ = db.Close() // err says more
		return nil, err
	}
	return s, nil
}

// Handle implements [mcp.Handler].
func (s *Source) Handle(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	if req.Method == mcp.MethodDiscover || req.Method == mcp.MethodListTools {
		wait, cancel := context.WithTimeout(ctx, listWait)
		if _, err := s.refresh(wait); err != nil && ctx.Err() == nil {
			s.opts.Logger.WarnContext(ctx, "describing the database by its last known schema", "error", err)
		}
		cancel()
	}
	result, err := s.server.Handle(ctx, req)
	if err == nil && req.Method == mcp.MethodDiscover {
		result = result.With("instructions", jsonx.Quote(s.instructions(s.lastCatalog())))
	}
	return result, err
}

// Summary says in one line what s serves.
func (s *Source) Summary() string {
	return fmt.Sprintf("%s: %s, read-only, with %s", s.title, s.db.Dialect(), s.lastCatalog().headline(5))
}

// Close releases the database. Calls in progress run to their end.
func (s *Source) Close() error { return s.db.Close() }

// refresh returns the current catalog. If the schema has changed, it describes
// the tools anew.
func (s *Source) refresh(ctx context.Context) (*catalog, error) {
	schema, err := s.db.Schema(ctx)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.catalog == nil || s.catalog.Schema != schema {
		s.catalog = newCatalog(schema, s.db.Quote)
		s.addTools(s.catalog)
	}
	return s.catalog, nil
}

func (s *Source) lastCatalog() *catalog {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.catalog
}
