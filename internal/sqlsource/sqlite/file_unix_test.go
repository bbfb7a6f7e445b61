//go:build unix

package sqlite

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge/internal/sqlsource/sqlitetest"
)

const nobody = 65534

// restrict makes the directory of path read-only and gives its files that mode.
// Modes do not bind root, so root gives up its privileges until the test ends.
func restrict(t *testing.T, path string, mode os.FileMode) {
	t.Helper()
	dir := filepath.Dir(path)
	files, err := filepath.Glob(path + "*")
	must(t, err)
	for _, name := range files {
		must(t, os.Chmod(name, mode))
	}
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	must(t, os.Chmod(dir, 0o555))
	t.Cleanup(func() { must(t, os.Chmod(dir, 0o755)) })
	if os.Geteuid() == 0 {
		must(t, syscall.Seteuid(nobody))
		t.Cleanup(func() { must(t, syscall.Seteuid(0)) })
	}
}

func TestReadOnlyDirectory(t *testing.T) {
	for _, mode := range []string{"DELETE", "WAL"} {
		t.Run(mode, func(t *testing.T) {
			path := sqlitetest.Create(t, "PRAGMA journal_mode = "+mode+";"+guarded)
			restrict(t, path, 0o444)
			refusesAll(t, path)
		})
	}
	t.Run("WAL in use", func(t *testing.T) {
		path := sqlitetest.Create(t, "PRAGMA journal_mode = WAL")
		sqlitetest.Write(t, path, guarded)
		restrict(t, path, 0o444)
		refusesAll(t, path)
	})
	t.Run("log without its index", func(t *testing.T) {
		path := sqlitetest.Create(t, walItems)
		sqlitetest.Write(t, path, "DELETE FROM items")
		orphan := copyFiles(t, path, "-wal")
		restrict(t, orphan, 0o444)
		wantError(t, open(t, orphan), names, "-shm")
	})
}

func TestUnreadableFile(t *testing.T) {
	path := sqlitetest.Create(t, items)
	restrict(t, path, 0)
	wantError(t, open(t, path), names, "permission denied")
}

func TestFileIsReplaced(t *testing.T) {
	path := sqlitetest.Create(t, items)
	link := filepath.Join(t.TempDir(), "current?.db")
	must(t, os.Symlink(path, link))
	db := open(t, link)
	wantRows(t, db, names, "rope,oar")

	// The new database has the same size, change counter and schema version.
	must(t, os.Rename(sqlitetest.Create(t, "CREATE TABLE parts (name); INSERT INTO parts VALUES ('keel')"), path))
	wantRows(t, db, "SELECT name FROM parts", "keel")

	must(t, os.Remove(path))
	wantError(t, db, names, "does not exist")
}

func TestCompanionFilesAreLikeTheDatabase(t *testing.T) {
	path := sqlitetest.Create(t, walItems)
	must(t, os.Chmod(path, 0o660))
	must(t, os.Chtimes(path, time.Time{}, time.Now().Add(settleTime)))
	owner := os.Geteuid()
	if owner == 0 {
		owner = nobody
		must(t, os.Chown(path, owner, -1))
	}
	wantRows(t, open(t, path), names, "rope,oar")
	for _, suffix := range []string{"-wal", "-shm"} {
		info, err := os.Stat(path + suffix)
		must(t, err)
		if stat, _ := info.Sys().(*syscall.Stat_t); info.Mode() != 0o660 || int(stat.Uid) != owner {
			t.Errorf("%s has mode %s and owner %d", suffix, info.Mode(), stat.Uid)
		}
	}
}
