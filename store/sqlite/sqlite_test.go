package sqlite_test

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/kedge-mcp/kedge/store"
	"github.com/kedge-mcp/kedge/store/sqlite"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "sessions") }

func open(t testing.TB, path string) store.Store {
	t.Helper()
	s, err := sqlite.Open(t.Context(), path)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func put(t testing.TB, s store.Store, key string, ttl time.Duration) {
	t.Helper()
	_, err := s.Swap(t.Context(), key, nil, []byte("value"), ttl)
	check(t, err)
}

// direct opens path as any other program would.
func direct(t *testing.T, path string) *sqlite3.Conn {
	conn, err := sqlite3.Open(path)
	check(t, err)
	check(t, conn.BusyTimeout(time.Minute))
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func query(t *testing.T, conn *sqlite3.Conn, sql string) string {
	t.Helper()
	stmt, _, err := conn.Prepare(sql)
	check(t, err)
	defer stmt.Close()
	stmt.Step()
	check(t, stmt.Err())
	return stmt.ColumnText(0)
}

func TestSchema(t *testing.T) {
	path := newPath(t)
	open(t, path)
	const want = `1264936039 1 wal
CREATE TABLE entries (key TEXT PRIMARY KEY, value BLOB NOT NULL, expires INTEGER) STRICT
CREATE INDEX entries_expires ON entries (expires) WHERE expires IS NOT NULL
CREATE TABLE messages (id INTEGER PRIMARY KEY, sent INTEGER NOT NULL, body BLOB NOT NULL) STRICT`
	got := query(t, direct(t, path), `SELECT concat_ws(' ', application_id, user_version, journal_mode) || char(10) || group_concat(sql, char(10))
		FROM sqlite_schema, pragma_application_id, pragma_user_version, pragma_journal_mode`)
	if got != want {
		t.Errorf("a new file has\n%s\nA change to format 1 needs a new version, and a way to read the old", got)
	}
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	touched, target, link := newPath(t), newPath(t), newPath(t)
	check(t, os.WriteFile(touched, nil, 0o644))
	check(t, os.Symlink(target, link))
	fresh := newPath(t)
	for path, file := range map[string]string{fresh: fresh, touched: touched, link: target} {
		for range 2 { // closing removes the log, and opening makes it again
			s := open(t, path)
			put(t, s, "key", 0)
			for _, suffix := range []string{"", "-wal", "-shm"} {
				info, err := os.Stat(file + suffix)
				if check(t, err); info.Mode() != 0o600 {
					t.Errorf("%s has the mode %v", file+suffix, info.Mode())
				}
			}
			check(t, s.Close())
		}
	}
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	text, data, logged, newer := newPath(t), newPath(t), newPath(t), newPath(t)
	check(t, os.WriteFile(text, []byte("id,name\n"), 0o644))
	check(t, direct(t, data).Exec("CREATE TABLE entries (x); PRAGMA user_version = 1"))
	check(t, direct(t, logged).Exec("PRAGMA journal_mode = WAL; CREATE TABLE orders (x)"))
	check(t, open(t, newer).Close())
	conn := direct(t, newer)
	check(t, conn.Exec("PRAGMA user_version = 2"))
	check(t, conn.Close())

	for path, want := range map[string]string{text: "other data", data: "other data", logged: "other data", newer: "format 2", t.TempDir(): "not a file"} {
		before, _ := os.ReadFile(path)
		if _, err := sqlite.Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v; want the path and %q", err, want)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("the file with %s has changed", want)
		}
	}
}

func TestManyCreateOneFile(t *testing.T) {
	for range 5 {
		path := newPath(t)
		var opening sync.WaitGroup
		for range 6 {
			opening.Go(func() {
				s, err := sqlite.Open(t.Context(), path)
				if err == nil {
					err = s.Close()
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		opening.Wait()
	}
}

func TestSweep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := newPath(t)
		s := open(t, path)
		behind, err := s.Subscribe(t.Context())
		check(t, err)
		for i := range 1100 {
			put(t, s, string(rune('a'+i)), time.Second)
			check(t, s.Publish(t.Context(), []byte("old")))
		}
		put(t, s, "lasting", time.Hour)
		put(t, s, "for ever", 0)
		time.Sleep(61 * time.Second)
		synctest.Wait()
		if left := query(t, direct(t, path), "SELECT (SELECT count(*) FROM entries) || ' ' || (SELECT count(*) FROM messages)"); left != "2 1" {
			t.Errorf("entries and messages left: %s; want 2 1", left)
		}
		<-behind
		if message, ok := <-behind; ok {
			t.Errorf("a subscriber got %q after a gap", message)
		}
	})
}

func TestLockedFileFailsWritesOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := newPath(t)
		s, other := open(t, path), direct(t, path)
		synctest.Wait()
		check(t, other.Exec("BEGIN IMMEDIATE"))
		_, err := s.Get(t.Context(), "key")
		check(t, err)
		start := time.Now()
		if _, err := s.Swap(t.Context(), "key", nil, []byte("1"), 0); err == nil || time.Since(start).Round(time.Second) != 3*time.Second {
			t.Errorf("Swap returned %v after %v", err, time.Since(start))
		}
		check(t, other.Exec("ROLLBACK"))
		put(t, s, "key", 0)
	})
}

func TestLargestValue(t *testing.T) {
	s, value := open(t, newPath(t)), bytes.Repeat([]byte("x"), 32<<20+1)
	if _, err := s.Swap(t.Context(), "key", nil, value, 0); err == nil || !strings.Contains(err.Error(), "32 MiB") {
		t.Errorf("one byte over the limit: %v", err)
	}
	put(t, s, "key", 0)
	_, err := s.Swap(t.Context(), "big", nil, value[1:], 0)
	check(t, err)
	_, err = s.Swap(t.Context(), "big", value[1:], append([]byte("y"), value[2:]...), 0)
	check(t, err)
}

func BenchmarkOpen(b *testing.B) {
	path := newPath(b)
	check(b, open(b, path).Close())
	for b.Loop() {
		s, err := sqlite.Open(b.Context(), path)
		check(b, err)
		check(b, s.Close())
	}
}
