package sqlite

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/rtree"
)

// lockWait is how long a call waits for another program's write to end.
const lockWait = 5 * time.Second

// A fingerprint is a digest of a schema's SQL.
type fingerprint [sha256.Size]byte

// A conn is a guarded connection, used by one goroutine at a time.
type conn struct {
	*sqlite3.Conn
	stamp stamp
	// trusted lifts the authorizer, for SQL that no caller wrote.
	trusted bool
	// writes says that the connection is a writer's.
	writes bool
	// hiding is set while a statement is compiled, and refused if it reads what is hidden.
	hiding  *hiding
	refused bool

	readVersion *sqlite3.Stmt
	version     int64 // of the schema that fingerprint describes
	fingerprint fingerprint
}

func openConn(ctx context.Context, uri string, flags sqlite3.OpenFlag) (*conn, error) {
	raw, err := sqlite3.OpenFlags(uri, flags)
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: raw, writes: flags&sqlite3.OPEN_READWRITE != 0, version: -1 << 63}
	if err := c.setUp(ctx); err != nil {
		_ = c.close()
		return nil, err
	}
	return c, nil
}

func (c *conn) setUp(ctx context.Context) (err error) {
	c.SetInterrupt(ctx)
	if err := errors.Join(c.BusyTimeout(lockWait), fts5.Register(c.Conn), rtree.Register(c.Conn), c.guard()); err != nil {
		return err
	}
	if c.readVersion, _, err = c.Prepare("PRAGMA schema_version"); err != nil {
		return err
	}
	return c.snapshot(ctx, func(*conn) error { return nil }) // opening alone reads nothing
}

func (c *conn) close() error {
	_ = c.readVersion.Close() // only repeats the error of its last step
	return c.Close()
}

// snapshot runs job in one read transaction, which ctx interrupts.
func (c *conn) snapshot(ctx context.Context, job func(*conn) error) error {
	c.SetInterrupt(ctx)
	err := c.followSchema()
	if err == nil {
		err = job(c)
	}
	_ = c.readVersion.Reset() // only repeats the error of its last step
	c.SetInterrupt(context.Background())
	return err
}

// followSchema begins a read transaction, which lasts until readVersion is
// reset, and catches up with any migration.
func (c *conn) followSchema() error {
	if !c.readVersion.Step() {
		return c.readVersion.Err()
	}
	version := c.readVersion.ColumnInt64(0)
	if version == c.version {
		return nil
	}
	if err := c.reloadSchema(); err != nil {
		return err
	}
	digest := sha256.New()
	var virtual []string
	err := c.each("SELECT name, sql, type = 'table' AND rootpage = 0 FROM sqlite_schema", func(row *sqlite3.Stmt) {
		digest.Write(row.ColumnRawText(1))
		if row.ColumnBool(2) {
			virtual = append(virtual, row.ColumnText(0))
		}
	})
	if err != nil {
		return err
	}
	// On first use an R*Tree prepares its own INSERT and DELETE statements, which
	// the authorizer would refuse. A table that fails here fails again when read.
	c.trusted = true
	for _, name := range virtual {
		_ = c.each("SELECT 1 FROM "+sqlite3.QuoteIdentifier(name)+" LIMIT 0", nil)
	}
	if c.trusted = false; c.GetInterrupt().Err() != nil {
		return sqlite3.INTERRUPT // some were left out, so the next call must do this again
	}
	c.version, c.fingerprint = version, fingerprint(digest.Sum(nil))
	return nil
}

// reloadSchema has SQLite read the schema again, which it will not do while a
// statement is open. An explicit transaction keeps the snapshot meanwhile.
func (c *conn) reloadSchema() error {
	if err := c.execTrusted("BEGIN"); err != nil {
		return err
	}
	_ = c.readVersion.Reset() // its step succeeded
	err := c.Exec("SELECT 1 FROM sqlite_schema LIMIT 1")
	if err == nil && !c.readVersion.Step() {
		err = c.readVersion.Err()
	}
	return cmp.Or(err, c.execTrusted("COMMIT"))
}

// each runs SQL of our own, and calls visit for each row.
func (c *conn) each(sql string, visit func(row *sqlite3.Stmt)) error {
	stmt, _, err := c.Prepare(sql)
	if err != nil {
		return err
	}
	for stmt.Step() {
		visit(stmt)
	}
	return finish(stmt)
}

// finish closes stmt and returns the error of its last step. It is never
// deferred: after a panic, SQLite must not be entered again.
func finish(stmt *sqlite3.Stmt) error {
	err := stmt.Err()
	_ = stmt.Close() // repeats err
	return err
}
