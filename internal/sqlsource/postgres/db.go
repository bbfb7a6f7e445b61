// Package postgres is the engine for PostgreSQL. Its [DB] serves only a login
// that can neither write nor read what is hidden, and checks that anew whenever
// the catalogue changes.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

// A DB is an [engine.DB]. Each call has a connection to itself.
type DB struct {
	pool   pool
	policy engine.Policy
	// writes says that the login is a writer's.
	writes bool

	layout atomic.Pointer[layout]
	// reading is held while the catalogue is read.
	reading chan struct{}
}

// Open returns the database at a URL, which is first reached when it is first used.
func Open(url string, policy engine.Policy) (*DB, error) {
	p, err := newPool(url)
	if err != nil {
		return nil, err
	}
	return &DB{pool: p, policy: policy, reading: make(chan struct{}, 1)}, nil
}

// Dialect implements [engine.DB].
func (*DB) Dialect() string { return "PostgreSQL" }

// Close waits for the calls in progress.
func (db *DB) Close() error {
	db.pool.Close()
	return nil
}

// Version implements [engine.DB]. It changes with any commit on the server.
func (db *DB) Version(ctx context.Context) (version string, err error) {
	err = db.pool.transact(ctx, beginRead, func(t *tx) (err error) {
		version, err = t.text(ctx, selectVersion)
		return err
	})
	return version, err
}

const selectVersion = "SELECT pg_postmaster_start_time() || ' ' || txid_current_snapshot()"

// Estimate implements [engine.DB], from the planner's statistics if it has any.
func (db *DB) Estimate(ctx context.Context, t *engine.Table) (int64, error) {
	n, err := engine.Count(ctx, db, engine.Statement{
		SQL:  "SELECT reltuples::int8 FROM pg_class WHERE oid = @name::regclass",
		Args: map[string]engine.Value{"name": {Kind: engine.Text, Bytes: []byte(t.SQL)}},
	})
	if n > 0 || err != nil {
		return n, err
	}
	return engine.Count(ctx, db, engine.Statement{SQL: "SELECT count(*) FROM " + t.SQL})
}

// Query implements [engine.DB].
func (db *DB) Query(ctx context.Context, st engine.Statement, sink engine.Sink) error {
	sql, args, err := bind(ctx, st)
	if err == nil && !st.Generated {
		err = db.admit(ctx, sql)
	}
	if err != nil {
		return err
	}
	return db.restate(db.pool.transactFor(ctx, beginRead, sql, func(t *tx) error {
		if !st.Generated {
			if err := db.inspect(ctx, t, len(args)); err != nil {
				return err
			}
		}
		return t.stream(ctx, args, sink)
	}))
}

// Check implements [engine.Checker]. EXPLAIN checks privileges too, and takes
// nothing that would end a transaction.
func (db *DB) Check(ctx context.Context, sql string) ([]string, error) {
	sql, names, err := number(ctx, sql)
	if err == nil {
		err = db.admit(ctx, sql)
	}
	if err != nil {
		return nil, err
	}
	return names, db.restate(db.pool.transactFor(ctx, beginRead, sql, func(t *tx) error {
		if !db.writes {
			if err := db.inspect(ctx, t, len(names)); err != nil {
				return err
			}
		}
		return t.ExecParams(ctx, "EXPLAIN (COSTS OFF) "+sql, make([][]byte, len(names)), nil, nil, nil).Read().Err
	}))
}

// unguarded matches what PostgreSQL lets every login do, even in a read-only
// transaction, and only a superuser can take away: to signal or watch the login's
// other sessions, which are other callers', to write to the log or to large
// objects, and to hide any of these names in an escape or in SQL given as text.
var unguarded = regexp.MustCompile(`(?i)(?:^|[^a-z_])(u&"|(?:pg_(?:terminate|cancel)_backend|pg_stat_(?:get_(?:backend_)?)?activity|` +
	`pg_logical_emit_message|lo_(?:create?|from_bytea|put|unlink|truncate(?:64)?)|lowrite|` +
	`(?:query|cursor|table|schema|database)_to_xml\w*|ts_stat|ts_rewrite)\b)`)

// admit makes the checks that come before the server sees sql.
func (db *DB) admit(ctx context.Context, sql string) error {
	if match := unguarded.FindStringSubmatch(sql); match != nil {
		return fmt.Errorf("%s is refused, even within text: %w", match[1], engine.ErrReadOnly)
	}
	if strings.Contains(sql, "\x00") {
		return errors.New("the SQL holds a NUL character, which PostgreSQL cannot take")
	}
	// Only privileges hide, so a grant made a moment ago must not go unnoticed.
	if l := db.layout.Load(); l == nil || l.refusal != nil || db.policy.Active() {
		_, err := db.Schema(ctx)
		return err
	}
	return nil
}

// selectCatalogue finds the server's own tables among those that a parsed
// statement has locked, through whatever views.
const selectCatalogue = "SELECT 1 FROM pg_lock_status() WHERE pid = pg_backend_pid() AND relation < 16384"

// inspect judges the statement that the server has parsed. What returns no rows is
// not a query: COMMIT, SET, COPY, LOCK and DO, for instance.
func (db *DB) inspect(ctx context.Context, t *tx, args int) error {
	switch {
	case len(t.parsed.Fields) == 0:
		return engine.ErrReadOnly
	case len(t.parsed.ParamOIDs) > args:
		return engine.ErrParameter
	case !db.policy.Active():
		return nil
	}
	if found, err := t.text(ctx, selectCatalogue); err != nil {
		return err
	} else if found != "" {
		return engine.ErrHidden
	}
	_, err := t.Prepare(ctx, "", t.parsed.SQL, nil) // since that query took its place
	return err
}

// restate words a lack of privilege as the other engines word what is hidden.
func (db *DB) restate(err error) error {
	if denied, ok := errors.AsType[deniedError](err); ok && !db.writes {
		return fmt.Errorf("%w: %w", denied, engine.ErrHidden)
	}
	return err
}
