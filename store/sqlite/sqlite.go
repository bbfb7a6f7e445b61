// Package sqlite is a [store.Store] in a file, for the processes of one machine.
package sqlite

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/store"
)

const (
	// timeout bounds one operation, with its wait for other processes.
	timeout = 3 * time.Second
	// maxValue bounds a value or a message, well inside the memory that SQLite has.
	maxValue = 32 << 20
	// What has expired is removed this often, and this many rows at a time.
	sweepEvery, sweepBatch = time.Minute, 500
)

var errTooLarge = fmt.Errorf("a file store takes at most %d MiB in one value or message", maxValue>>20)

type fileStore struct {
	path string
	// turn is held while conn is in use. Unlike a mutex, it can be waited for with a context.
	turn       chan struct{}
	conn       *sqlite3.Conn // nil once closed
	statements map[string]*sqlite3.Stmt
	published  signal

	open     context.Context
	shut     context.CancelFunc
	sweeping sync.WaitGroup
}

// Open opens the store at path, creating the file and its folder if need be.
// Only the file's owner can read it. A file that holds anything else is refused.
//
// Any number of processes may share the file, if it is on a local disk.
func Open(ctx context.Context, path string) (store.Store, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	s := &fileStore{path: path, turn: make(chan struct{}, 1), statements: map[string]*sqlite3.Stmt{}}
	var err error
	if s.conn, err = openFile(ctx, path); err != nil {
		return nil, s.failed(err)
	}
	s.open, s.shut = context.WithCancel(context.Background())
	s.sweeping.Go(s.sweep)
	return s, nil
}

func (s *fileStore) failed(err error) error { return fmt.Errorf("store %s: %w", s.path, err) }

func (s *fileStore) Get(ctx context.Context, key string) (value []byte, err error) {
	_, err = s.run(ctx, func(row *sqlite3.Stmt) { value = row.ColumnBlob(0, nil) },
		`SELECT value FROM entries WHERE key = ? AND (expires IS NULL OR expires > ?)`, key, time.Now().UnixMilli())
	return value, err
}

func (s *fileStore) Swap(ctx context.Context, key string, old, value []byte, ttl time.Duration) (bool, error) {
	var sql string
	switch {
	case old == nil && value == nil:
		current, err := s.Get(ctx, key)
		return current == nil && err == nil, err
	case old == nil:
		sql = `INSERT INTO entries VALUES (?1, ?4, ?5) ON CONFLICT DO UPDATE SET value = ?4, expires = ?5 WHERE expires <= ?2`
	case value == nil:
		sql = `DELETE FROM entries WHERE key = ?1 AND (expires IS NULL OR expires > ?2) AND value = ?3`
	default:
		sql = `UPDATE entries SET value = ?4, expires = ?5 WHERE key = ?1 AND (expires IS NULL OR expires > ?2) AND value = ?3`
	}
	now := time.Now()
	var expires any
	if ttl != 0 {
		expires = now.Add(ttl).UnixMilli()
	}
	changed, err := s.run(ctx, nil, sql, key, now.UnixMilli(), old, value, expires)
	return changed > 0, err
}

func (s *fileStore) Close() error {
	s.shut()
	s.sweeping.Wait()
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	for _, stmt := range s.statements {
		_ = stmt.Close() // only repeats the error of its last step
	}
	conn := s.conn
	s.conn, s.statements = nil, nil
	return conn.Close()
}

// sweep removes expired values and old messages until the store closes. The
// newest message stays, since the next one takes its number from it.
func (s *fileStore) sweep() {
	for {
		s.remove(`DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries WHERE expires <= ? LIMIT ?)`, time.Now())
		s.remove(`DELETE FROM messages WHERE sent <= ? AND id < (SELECT max(id) FROM messages)
			AND id IN (SELECT id FROM messages ORDER BY id LIMIT ?)`, time.Now().Add(-messageAge))
		if pace.Sleep(s.open, sweepEvery) != nil {
			return
		}
	}
}

// remove works in batches, so that others get their turn. The next sweep makes
// up for a failure.
func (s *fileStore) remove(sql string, before time.Time) {
	for removed := int64(sweepBatch); removed == sweepBatch; {
		removed, _ = s.run(s.open, nil, sql, before.UnixMilli(), int64(sweepBatch))
	}
}

// run executes one statement as one transaction, and calls visit for each row.
// After a write it returns how many rows changed.
func (s *fileStore) run(ctx context.Context, visit func(*sqlite3.Stmt), sql string, args ...any) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return 0, s.failed(ctx.Err())
	}
	if s.conn == nil {
		return 0, s.failed(fs.ErrClosed)
	}
	s.conn.SetInterrupt(ctx)
	stmt, err := s.statement(sql, args)
	if err != nil {
		return 0, s.failed(err)
	}
	for stmt.Step() {
		visit(stmt)
	}
	if err := cmp.Or(stmt.Err(), stmt.Reset(), stmt.ClearBindings()); err != nil {
		return 0, s.failed(err)
	}
	return s.conn.Changes(), nil
}

// statement binds as many of args as sql uses.
func (s *fileStore) statement(sql string, args []any) (stmt *sqlite3.Stmt, err error) {
	if stmt = s.statements[sql]; stmt == nil {
		if stmt, _, err = s.conn.Prepare(sql); err != nil {
			return nil, err
		}
		s.statements[sql] = stmt
	}
	for i := 0; i < stmt.BindCount() && err == nil; i++ {
		switch arg := args[i].(type) {
		case string:
			err = stmt.BindText(i+1, arg)
		case int64:
			err = stmt.BindInt64(i+1, arg)
		case []byte:
			if err = errTooLarge; len(arg) <= maxValue {
				err = stmt.BindBlob(i+1, arg)
			}
		default:
			err = stmt.BindNull(i + 1)
		}
	}
	return stmt, err
}
