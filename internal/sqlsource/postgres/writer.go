package postgres

import (
	"context"
	"errors"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

var errUnsure = errors.New("lost the connection to PostgreSQL while committing, so the change may or may not have been made; look before trying again")

// A writer is an [engine.Writer], with a login of its own.
type writer struct{ db *DB }

// OpenWriter returns a writer for the database at a URL.
func OpenWriter(url string, policy engine.Policy) (engine.Writer, error) {
	db, err := Open(url, policy)
	if err != nil {
		return nil, err
	}
	db.writes = true
	return &writer{db}, nil
}

// Check implements [engine.Checker].
func (w *writer) Check(ctx context.Context, sql string) ([]string, error) {
	return w.db.Check(ctx, sql)
}

// Close implements [engine.Writer].
func (w *writer) Close() error { return w.db.Close() }

// Write implements [engine.Writer].
func (w *writer) Write(ctx context.Context, statements []engine.Statement, limit int, sink engine.Sink) (changed int, err error) {
	if err := w.db.admit(ctx, ""); err != nil {
		return 0, err
	}
	err = w.db.pool.transact(ctx, beginWrite, func(t *tx) error {
		if changed, err = t.change(ctx, statements, sink); err != nil {
			return err
		} else if changed > limit {
			return engine.LimitError{Changed: changed, Limit: limit}
		}
		end, cancel := context.WithTimeout(context.WithoutCancel(ctx), endWait)
		defer cancel()
		if err = t.exec(end, "COMMIT"); err != nil && (t.IsClosed() || !errors.As(err, new(*pgconn.PgError))) {
			return errUnsure
		}
		return err
	})
	return changed, err
}

// change runs the statements and counts the rows that they change. A statement's
// own count leaves out triggers, cascades and writing CTEs; the statistics do not.
func (t *tx) change(ctx context.Context, statements []engine.Statement, sink engine.Sink) (int, error) {
	before, err := t.tally(ctx)
	if err != nil {
		return 0, err
	}
	direct := 0
	for i, st := range statements {
		sql, args, err := bind(ctx, st)
		if err != nil {
			return 0, err
		}
		result := t.ExecParams(ctx, sql, args, nil, nil, nil)
		deliver(result, engine.LastOnly(sink, i, len(statements)))
		tag, err := result.Close()
		if err != nil {
			return 0, err
		} else if !tag.Select() {
			direct += int(tag.RowsAffected())
		}
	}
	if err := t.exec(ctx, "SET CONSTRAINTS ALL IMMEDIATE"); err != nil { // runs the deferred triggers
		return 0, err
	}
	after, err := t.tally(ctx)
	return max(direct, after-before), err
}

func (t *tx) tally(ctx context.Context) (int, error) {
	text, err := t.text(ctx, "SELECT coalesce(sum(n_tup_ins + n_tup_upd + n_tup_del), 0) FROM pg_stat_xact_user_tables")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(text)
}
