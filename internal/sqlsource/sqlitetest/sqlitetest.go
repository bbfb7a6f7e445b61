// Package sqlitetest makes SQLite databases for tests, and stands in for the
// program that owns them.
package sqlitetest

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/rtree"
)

// Endless is a query that never yields a row.
const Endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"

// Create runs script on a new database, alone in its directory, and returns its path.
func Create(t testing.TB, script string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "shop.db")
	if err := Write(t, path, script).Close(); err != nil {
		t.Fatal(err)
	}
	return path
}

// Write runs script on the database at path. The connection stays open until
// it is closed or the test ends.
func Write(t testing.TB, path, script string) *sqlite3.Conn {
	t.Helper()
	conn, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	err = errors.Join(fts5.Register(conn), rtree.Register(conn), conn.BusyTimeout(10*time.Second),
		conn.Exec("PRAGMA synchronous = OFF"), conn.Exec(script))
	if err != nil {
		t.Fatal(err)
	}
	return conn
}
