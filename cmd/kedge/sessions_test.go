package main

import (
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/sqlsource/sqlitetest"
	"github.com/kedge-mcp/kedge/internal/testenv"
)

func TestByDefaultSessionsSurviveAKill(t *testing.T) {
	t.Parallel()
	state, addr := t.TempDir(), testenv.FixedAddr(t)
	db := sqlitetest.Create(t, "CREATE TABLE t (n); INSERT INTO t VALUES (42)")
	s := testenv.Serve(t, command(t, state, "--db", db, "--listen", addr))
	neighbour := testenv.Serve(t, command(t, state, "--db", db, "--listen", "127.0.0.1:0"))
	kept, ended, neighbours := newSession(t, s.URL), newSession(t, s.URL), newSession(t, neighbour.URL)
	send(http.MethodDelete, s.URL, "", sessionHeader, ended).expect(t, http.StatusNoContent)
	s.Kill()

	stdio := command(t, state, "--db", db, "--stdio")
	stdio.Stdin = strings.NewReader(initialize + "\n" + queryCall("SELECT n FROM t") + "\n")
	if output, err := stdio.Output(); err != nil || !strings.Contains(string(output), "[[42]]") {
		t.Errorf("over stdio: %v: %s", err, output)
	}

	restart := command(t, state, "--db", filepath.Base(db), "--listen", addr) // the same file by another name
	restart.Dir = filepath.Dir(db)
	s = testenv.Serve(t, restart)
	query(s.URL, kept, "SELECT n FROM t").expect(t, http.StatusOK, "[[42]]")
	query(s.URL, ended, "SELECT n FROM t").expect(t, http.StatusNotFound)
	query(s.URL, neighbours, "SELECT n FROM t").expect(t, http.StatusNotFound)
	query(neighbour.URL, neighbours, "SELECT n FROM t").expect(t, http.StatusOK, "[[42]]")

	s.Kill()
	s = testenv.Serve(t, command(t, state, "--demo", "--listen", addr))
	query(s.URL, kept, "SELECT 1").expect(t, http.StatusNotFound)

	if stores, _ := filepath.Glob(filepath.Join(state, "kedge", "*.sessions")); len(stores) != 3 {
		t.Errorf("three deployments made the files %v", stores)
	}
	files, _ := filepath.Glob(filepath.Join(state, "kedge", "*"))
	for _, file := range files {
		if info, err := os.Stat(file); err != nil || info.Mode() != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("%s is not private: %v, %v", file, info, err)
		}
	}
}

func TestWhatEachStoreSurvives(t *testing.T) {
	t.Parallel()
	const password = "open-sesame"
	for name, c := range map[string]struct {
		spec func(*testing.T) string
		want int
	}{
		"memory": {func(*testing.T) string { return "memory" }, http.StatusNotFound},
		"none":   {func(*testing.T) string { return "none" }, http.StatusOK},
		"file":   {func(t *testing.T) string { return filepath.Join(t.TempDir(), "sessions") }, http.StatusOK},
		"Redis": {func(t *testing.T) string {
			return "redis://:" + password + "@" + testenv.Redis(t, "--requirepass", password).Addr
		}, http.StatusOK},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec, oldKey, newKey := c.spec(t), strings.Repeat(password, 3), strings.Repeat("n", 32)
			start := func(key string) *testenv.Service {
				cmd := command(t, t.TempDir(), "--demo", "--listen", "127.0.0.1:0", "--store", spec)
				cmd.Env = append(cmd.Env, "KEDGE_KEY="+key)
				return testenv.Serve(t, cmd)
			}
			first := start(oldKey)
			session := newSession(t, first.URL)
			if first.Kill(); strings.Contains(first.Output(), password) {
				t.Error("it printed a secret")
			}
			query(start(newKey+","+oldKey).URL, session, "SELECT 1").expect(t, c.want)
		})
	}
}

func TestMaxSessionAge(t *testing.T) {
	t.Parallel()
	s := serveDemo(t, "--max-session-age", "1s")
	session := newSession(t, s.URL)
	testenv.Eventually(t, "the session ends", func() bool { return query(s.URL, session, "SELECT 1").status == http.StatusNotFound })
}

func TestTheServedDatabaseIsNeverTheStore(t *testing.T) {
	t.Parallel()
	db := sqlitetest.Create(t, "CREATE TABLE t (n)")
	before, _ := os.ReadFile(db)
	output, err := command(t, t.TempDir(), "--db", db, "--store", db, "--listen", "127.0.0.1:0").CombinedOutput()
	if after, _ := os.ReadFile(db); err == nil || string(before) != string(after) {
		t.Errorf("it did not leave the database alone: %v: %s", err, output)
	}
}
