package sqlite

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/internal/sqlsource/sqlitetest"
)

func TestBadFiles(t *testing.T) {
	good, err := os.ReadFile(sqlitetest.Create(t, items))
	must(t, err)
	const page = 4096
	for name, tc := range map[string]struct {
		data []byte
		want string
	}{
		"missing":   {nil, "does not exist"},
		"SQL dump":  {[]byte(strings.Repeat(items, 100)), "is not a SQLite database"},
		"one byte":  {[]byte("\n"), "is not a SQLite database"},
		"cut short": {good[:page], "is corrupt"},
		"bad page":  {append(good[:page:page], bytes.Repeat([]byte{0xff}, page)...), "is corrupt"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "shop.db")
			if tc.data != nil {
				must(t, os.WriteFile(path, tc.data, 0o600))
			}
			same, db := watch(t, path), open(t, path)
			wantError(t, db, names, "shop.db "+tc.want)
			if !same() {
				t.Error("the files changed")
			}
			must(t, os.WriteFile(path, good, 0o600))
			wantRows(t, db, names, "rope,oar")
		})
	}
	wantError(t, open(t, t.TempDir()), names, "is a directory")
}

func TestLocked(t *testing.T) {
	path := sqlitetest.Create(t, items)
	db := open(t, path)
	writer := sqlitetest.Write(t, path, "BEGIN EXCLUSIVE; DELETE FROM items WHERE id = 1")
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := query(ctx, db, names); err == nil || !strings.Contains(err.Error(), "shop.db is locked by another program") {
		t.Errorf("got %v", err)
	}
	must(t, writer.Exec("COMMIT"))
	wantRows(t, db, names, "oar")
}

// copyFiles copies the database at path, with the companion that has that suffix.
func copyFiles(t *testing.T, path, suffix string) string {
	t.Helper()
	to := filepath.Join(t.TempDir(), "shop.db")
	for _, suffix := range []string{"", suffix} {
		data, err := os.ReadFile(path + suffix)
		must(t, err)
		must(t, os.WriteFile(to+suffix, data, 0o600))
	}
	return to
}

func TestInterruptedWrite(t *testing.T) {
	path := sqlitetest.Create(t, items)
	must(t, sqlitetest.Write(t, path, "BEGIN; DELETE FROM items").CacheFlush())
	crashed := copyFiles(t, path, "-journal")
	same := watch(t, crashed)
	wantError(t, open(t, crashed), names, "a write that was cut off")
	if !same() {
		t.Error("the files changed")
	}
}

func TestOddPaths(t *testing.T) {
	for _, name := range []string{"vendas 2026 é.db", "a#b%41&mode=rw.db", "file;x.sqlite3"} {
		path := filepath.Join(t.TempDir(), name)
		must(t, os.Rename(sqlitetest.Create(t, items), path))
		wantRows(t, open(t, path), names, "rope,oar")
	}
}

func TestUTF16(t *testing.T) {
	path := sqlitetest.Create(t, "PRAGMA encoding = 'UTF-16le';"+items+"UPDATE items SET name = 'remo é' WHERE id = 2")
	wantRows(t, open(t, path), names, "rope,remo é")
}

func TestWALAtRestFollowsWriters(t *testing.T) {
	path := sqlitetest.Create(t, walItems)
	age(t, path)
	db := open(t, path)
	wantRows(t, db, names, "rope,oar")

	must(t, sqlitetest.Write(t, path, "UPDATE items SET name = 'mast' WHERE id = 1").Close())
	age(t, path)
	wantRows(t, db, names, "mast,oar")

	writer := sqlitetest.Write(t, path, "DELETE FROM items WHERE id = 2")
	wantRows(t, db, names, "mast")
	must(t, writer.Exec("BEGIN EXCLUSIVE; DELETE FROM items"))
	wantRows(t, db, names, "mast")
}

func TestWALAtRestChangedDuringRead(t *testing.T) {
	path := sqlitetest.Create(t, walItems)
	age(t, path)
	db := open(t, path)
	err := db.Query(t.Context(), engine.Statement{SQL: names}, engine.RowFunc(func([]engine.Value) bool {
		return sqlitetest.Write(t, path, "DELETE FROM items WHERE id = 1").Close() != nil
	}))
	if err == nil || !strings.Contains(err.Error(), "while it was being read") {
		t.Errorf("got %v", err)
	}
	wantRows(t, db, names, "oar")
}

func TestWALIsReadButNeverCheckpointed(t *testing.T) {
	path := sqlitetest.Create(t, "PRAGMA journal_mode = WAL")
	sqlitetest.Write(t, path, items)
	orphan := copyFiles(t, path, "-wal")
	must(t, os.WriteFile(orphan+"-shm", nil, 0o600))
	same, db := watch(t, orphan), open(t, orphan)
	wantRows(t, db, names, "rope,oar")
	must(t, db.Close())
	if !same() {
		t.Error("the files changed")
	}
}
