package sqlite

import (
	"context"
	"crypto/sha256"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	items    = "CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO items VALUES (1, 'rope'), (2, 'oar');"
	walItems = "PRAGMA journal_mode = WAL;" + items
	names    = "SELECT name FROM items"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, path string) *DB {
	t.Helper()
	db, err := Open(path, engine.Policy{})
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

// query returns every value of a result, with commas between.
func query(ctx context.Context, db *DB, sql string) (string, error) {
	var values []string
	err := db.Query(ctx, engine.Statement{SQL: sql}, engine.RowFunc(func(row []engine.Value) bool {
		for _, v := range row {
			values = append(values, string(v.Bytes))
		}
		return true
	}))
	return strings.Join(values, ","), err
}

func wantRows(t *testing.T, db *DB, sql, want string) {
	t.Helper()
	if got, err := query(t.Context(), db, sql); err != nil || got != want {
		t.Errorf("%s\ngot  %q, %v\nwant %q", sql, got, err, want)
	}
}

func wantError(t *testing.T, db *DB, sql, want string) {
	t.Helper()
	if got, err := query(t.Context(), db, sql); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.200s\ngot  %.200q, %v\nwant an error with %q", sql, got, err, want)
	}
}

// age makes the file at path look as if it was written an hour ago.
func age(t *testing.T, path string) {
	t.Helper()
	must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
}

// watch returns a function that reports whether the directory of path still has
// the same files with the same bytes. Readers take turns in a -shm file, so
// that may differ.
func watch(t *testing.T, path string) (same func() bool) {
	t.Helper()
	digests := func() map[string][sha256.Size]byte {
		entries, err := os.ReadDir(filepath.Dir(path))
		must(t, err)
		sums := map[string][sha256.Size]byte{}
		for _, e := range entries {
			data, err := os.ReadFile(filepath.Join(filepath.Dir(path), e.Name()))
			must(t, err)
			if strings.HasSuffix(e.Name(), "-shm") {
				data = nil
			}
			sums[e.Name()] = sha256.Sum256(data)
		}
		return sums
	}
	before := digests()
	return func() bool { return maps.Equal(before, digests()) }
}
