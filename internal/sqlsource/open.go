package sqlsource

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/internal/sqlsource/postgres"
	"github.com/kedge-mcp/kedge/internal/sqlsource/sqlite"
)

var (
	// remote matches a URL of any scheme, even one left in quotes or without its
	// slashes, and the keyword=value forms of libpq and ODBC.
	remote      = regexp.MustCompile(`(?i)^[^/\\]{2,}:(//|.*@)|(^|[\s;])(host|dbname|user|password|pwd|service)\s*=`)
	postgresURL = regexp.MustCompile(`^postgres(ql)?://`)

	errScheme = errors.New("a database is the path of a SQLite file, or a URL that starts with postgres:// or postgresql://")
)

// IsFile reports whether target is a path. Anything else may hold a password.
func IsFile(target string) bool { return !remote.MatchString(target) }

// Identify returns a text that is the same whenever target is the same
// database, and holds no secret.
func Identify(target string) (string, error) {
	if IsFile(target) {
		return filepath.Abs(target)
	}
	_, safeURL, err := locate(target)
	return safeURL, err
}

func locate(url string) (database, safeURL string, err error) {
	if !postgresURL.MatchString(url) {
		return "", "", errScheme
	}
	return postgres.Describe(url)
}

// Open serves a SQLite file or a PostgreSQL URL. No error quotes a password.
func Open(ctx context.Context, target string, options *Options) (*Source, error) {
	opts, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	s, shown := &Source{opts: opts}, target
	if IsFile(target) {
		err = s.openSQLite(target)
	} else if s.title, shown, err = locate(target); err != nil {
		return nil, err
	} else {
		s.name, err = s.title, s.openPostgres(target)
	}
	if err == nil {
		err = s.start(ctx)
	}
	if err != nil {
		_ = s.Close() // err says more
		return nil, fmt.Errorf("cannot serve %s: %w", shown, err)
	}
	return s, nil
}

func (s *Source) openSQLite(path string) error {
	s.title = filepath.Base(path)
	s.name = strings.TrimSuffix(s.title, filepath.Ext(path))
	if s.opts.WriteDB != "" {
		return errors.New("write-db is for PostgreSQL; queries write to a SQLite file itself")
	}
	db, err := sqlite.Open(path, s.opts.Policy)
	if err != nil {
		return err
	}
	if s.db = db; s.opts.writes() {
		s.writer, err = sqlite.OpenWriter(path, s.opts.Policy)
	}
	return err
}

func (s *Source) openPostgres(url string) error {
	db, err := postgres.Open(url, s.opts.Policy)
	if err != nil {
		return err
	}
	switch s.db = db; {
	case !s.opts.writes():
		return nil
	case !postgresURL.MatchString(s.opts.WriteDB):
		return errors.New("a query that writes needs write-db, the postgres:// URL of a second login that may")
	}
	s.writer, err = postgres.OpenWriter(s.opts.WriteDB, s.opts.Policy)
	return err
}

//go:embed demo.sql
var demoScript string

// Demo serves a small fictional sales database from memory.
func Demo(ctx context.Context, options *Options) (*Source, error) {
	opts, err := options.withDefaults()
	if err != nil {
		return nil, err
	} else if opts.writes() {
		return nil, errors.New("the demo cannot be written to; use a SQLite file for queries that write")
	}
	db, err := sqlite.FromScript(ctx, demoScript, opts.Policy)
	if err != nil {
		return nil, err
	}
	s := &Source{db: db, name: "demo", title: "Demo sales database (fictional)", opts: opts}
	if err := s.start(ctx); err != nil {
		_ = s.Close() // err says more
		return nil, err
	}
	return s, nil
}

// forOperator returns err as whoever runs the server may see it.
func forOperator(err error) error {
	if refusal, ok := errors.AsType[*engine.Refusal](err); ok {
		return errors.New(refusal.Advice)
	}
	return err
}
