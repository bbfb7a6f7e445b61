// Package sqlite is the engine for SQLite. Its [DB] cannot be made to write to
// the database, or to any other file of the caller's choosing.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

const (
	// maxConns is how many statements run at once. The rest wait their turn.
	maxConns = 32
	// stopWait is how long a caller whose context has ended waits for SQLite.
	stopWait = 250 * time.Millisecond
	// A connection never gives memory back, so one that has worked for longer
	// than this is closed. A new one costs little beside such work.
	retireAfter = 250 * time.Millisecond
)

var errClosed = errors.New("the database is closed")

// A DB is an [engine.DB]. Each call has a connection to itself.
type DB struct {
	origin origin
	policy engine.Policy
	slots  *quota.Queue
	// jobs reaches the goroutines that are idle, until closing is closed.
	jobs    chan func()
	closing chan struct{}

	mu     sync.Mutex
	idle   []*conn
	closed bool
	layout *layout
}

// An origin is where a database's bytes are.
type origin interface {
	fmt.Stringer
	connect(ctx context.Context) (*conn, error)
	// current reports whether c may serve another call.
	current(c *conn) bool
	// verify returns an error if what c has just read cannot be trusted.
	verify(c *conn) error
	version() (string, error)
	release()
}

func newDB(o origin, policy engine.Policy) *DB {
	return &DB{origin: o, policy: policy, slots: quota.NewQueue(maxConns, engine.Connections), jobs: make(chan func()), closing: make(chan struct{})}
}

// Dialect implements [engine.DB].
func (*DB) Dialect() string { return "SQLite" }

// Version implements [engine.DB].
func (db *DB) Version(ctx context.Context) (string, error) {
	version, err := db.origin.version()
	return version, explain(ctx, db.origin.String(), err)
}

// Close closes the idle connections, and the others as their calls end.
func (db *DB) Close() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	if !db.closed {
		close(db.closing)
	}
	var err error
	for _, c := range db.idle {
		err = errors.Join(err, c.close())
	}
	db.idle, db.closed = nil, true
	db.origin.release()
	return err
}

// read runs job on one snapshot of the database.
//
// SQLite looks for an interrupt only between instructions, and one instruction
// on a huge value can be slow. So job has a goroutine of its own, and may still
// be running if read returns an error.
func (db *DB) read(ctx context.Context, job func(*conn) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := db.slots.Enter(ctx); err != nil {
		return err
	}
	done := make(chan error, 1)
	db.start(func() {
		paced := newPacer(ctx)
		err := db.run(paced, job)
		paced.leave()
		db.slots.Leave(ctx)
		done <- explain(ctx, db.origin.String(), err)
	})
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(stopWait):
		return ctx.Err()
	}
}

// start runs job on another goroutine. These are kept, since growing a new stack
// to SQLite's depth is an eighth of the cost of a small query.
func (db *DB) start(job func()) {
	select {
	case db.jobs <- job:
		return
	default:
	}
	go func() {
		for {
			job()
			select {
			case job = <-db.jobs:
			case <-db.closing:
				return
			}
		}
	}()
}

func (db *DB) run(ctx context.Context, job func(*conn) error) (err error) {
	var c *conn
	reuse := false
	defer func() {
		// The driver panics when SQLite runs out of memory or stack.
		if p := recover(); p != nil {
			err = explainPanic(p)
		}
		db.put(c, reuse)
	}()
	if c, err = db.get(ctx); err != nil {
		return err
	}
	start := time.Now()
	err = c.snapshot(ctx, job)
	if torn := db.origin.verify(c); torn != nil {
		return torn
	}
	reuse = !c.writes && c.GetAutocommit() && time.Since(start) < retireAfter
	return err
}

func (db *DB) get(ctx context.Context) (*conn, error) {
	for {
		c, err := db.takeIdle()
		switch {
		case err != nil:
			return nil, err
		case c == nil:
			return db.origin.connect(ctx)
		case db.origin.current(c):
			return c, nil
		}
		_ = c.close() // it wrote nothing, so nothing is lost
	}
}

func (db *DB) takeIdle() (c *conn, err error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.closed {
		return nil, errClosed
	}
	if n := len(db.idle); n > 0 {
		c, db.idle = db.idle[n-1], db.idle[:n-1]
	}
	return c, nil
}

func (db *DB) put(c *conn, reuse bool) {
	db.mu.Lock()
	if reuse = reuse && !db.closed; reuse {
		db.idle = append(db.idle, c)
	}
	db.mu.Unlock()
	if !reuse && c != nil {
		_ = c.close()
	}
}
