package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

// A writer is an [engine.Writer]. It has the file open only during a call.
type writer struct{ db *DB }

// OpenWriter returns a writer for the file at path, which it never creates.
func OpenWriter(path string, policy engine.Policy) (engine.Writer, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	db := newDB(writable{file(abs)}, policy)
	db.slots = quota.NewQueue(1, engine.Connections) // SQLite has one writer at a time
	return &writer{db}, nil
}

// writable is a file as an origin of connections that may write.
type writable struct{ file }

func (w writable) connect(ctx context.Context) (*conn, error) {
	path, st, atRest, err := w.inspect()
	if err != nil {
		return nil, err
	}
	if atRest {
		createLike(path+"-shm", st.info)
		createLike(st.wal, st.info)
	}
	// Foreign keys read other tables, so they stay off until the policy has been applied.
	c, err := openConn(ctx, fileURI(path, map[string][]string{"_pragma": {"foreign_keys(0)"}}), sqlite3.OPEN_READWRITE|sqlite3.OPEN_URI)
	if err != nil {
		return nil, err
	}
	if readOnly, _ := c.ReadOnly("main"); readOnly {
		_ = c.close()
		return nil, fmt.Errorf("%s cannot be written: this user needs permission to write to it and to its directory", w)
	}
	return c, nil
}

// Check implements [engine.Checker].
func (w *writer) Check(ctx context.Context, sql string) ([]string, error) {
	names, err := w.db.Check(ctx, sql)
	if errors.Is(err, engine.ErrReadOnly) {
		err = errors.New("a write is made of INSERT, UPDATE, DELETE and SELECT statements, and its transaction is begun and ended for it")
	}
	return names, err
}

// Write implements [engine.Writer]. It waits for the outcome even once ctx has
// ended, so that a write which took place is never reported as stopped.
func (w *writer) Write(ctx context.Context, statements []engine.Statement, limit int, sink engine.Sink) (changed int, err error) {
	if err := w.db.slots.Enter(ctx); err != nil {
		return 0, cmp.Or(ctx.Err(), err)
	}
	defer w.db.slots.Leave(ctx)
	// The connection is closed afterwards, which undoes what was not committed.
	err = w.db.run(ctx, func(c *conn) error {
		l, err := w.begin(c, statements)
		if err != nil {
			return err
		}
		if changed, err = c.change(statements, l.shadow, sink); err != nil {
			return l.hiding.restate(err)
		} else if changed > limit {
			return engine.LimitError{Changed: changed, Limit: limit}
		}
		c.SetInterrupt(context.WithoutCancel(ctx))
		return c.execTrusted("COMMIT")
	})
	return changed, explain(ctx, w.db.origin.String(), err)
}

func (w *writer) begin(c *conn, statements []engine.Statement) (*layout, error) {
	l, err := w.db.layoutOf(c)
	if err != nil {
		return nil, err
	}
	for _, st := range statements {
		stmt, err := w.db.compile(c, st.SQL)
		if err != nil {
			return nil, err
		}
		_ = finish(stmt) // it has not run
	}
	_ = c.readVersion.Reset() // a reader cannot wait for the write lock
	return l, c.execTrusted("PRAGMA foreign_keys = ON; BEGIN IMMEDIATE")
}

// change runs the statements and counts the rows that they change.
func (c *conn) change(statements []engine.Statement, shadow map[string]bool, sink engine.Sink) (changed int, err error) {
	var seen int
	c.PreUpdateHook(func(row sqlite3.PreUpdateData) {
		if !shadow[row.Table] && !strings.HasPrefix(row.Table, "sqlite_") {
			seen++
		}
	})
	for i, st := range statements {
		stmt, err := c.prepare(st.SQL)
		if err != nil {
			return 0, err
		}
		seen = 0
		writes := !stmt.ReadOnly()
		// A statement makes all its changes before it returns its first row.
		if err := execute(stmt, st.Args, engine.LastOnly(sink, i, len(statements))); err != nil {
			return 0, err
		}
		if writes { // the hook misses the rows of a virtual table
			changed += max(seen, int(c.Changes()))
		}
	}
	return changed, nil
}

func (c *conn) execTrusted(sql string) error {
	c.trusted = true
	defer func() { c.trusted = false }()
	return c.Exec(sql)
}

// Close implements [engine.Writer].
func (w *writer) Close() error { return w.db.Close() }
