package cli

import (
	"context"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/kedge-mcp/kedge/internal/sqlsource"
	"github.com/kedge-mcp/kedge/mcp"
)

// A service is what a source gives the server.
type service interface {
	mcp.Handler
	// Summary says in one line what is served.
	Summary() string
	Close() error
}

// A source is an open service.
type source struct {
	service
	// id is the same whenever the same thing is served, from any directory.
	id string
}

// sourceFlags choose what to serve.
type sourceFlags struct {
	demo bool
	db   string
}

func (f *sourceFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&f.demo, "demo", false, "serve the built-in sample sales database")
	flags.StringVar(&f.db, "db", "", "serve the SQLite database in `FILE`")
}

func (f *sourceFlags) check(args []string) error {
	switch {
	case len(args) > 0:
		return usagef("serve takes only flags; name a database with --db FILE")
	case f.demo && f.db != "":
		return usagef("give --demo or --db, not both")
	case !f.demo && f.db == "":
		return usagef("say what to serve: --db FILE for a SQLite database, or --demo for a sample")
	}
	return nil
}

func (f *sourceFlags) open(ctx context.Context) (source, error) {
	opts := &sqlsource.Options{Version: version()}
	if f.demo {
		db, err := sqlsource.Demo(ctx, opts)
		return source{db, "demo"}, err
	}
	path, err := filepath.Abs(f.db)
	if err != nil {
		return source{}, err
	}
	db, err := sqlsource.Open(ctx, f.db, opts)
	return source{db, path}, err
}
