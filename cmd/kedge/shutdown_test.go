//go:build unix

package main

import (
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge/internal/sqlsource/sqlitetest"
	"github.com/kedge-mcp/kedge/internal/testenv"
)

// stopping sends SIGTERM, and returns once /readyz fails. The channel delivers
// how the process exited.
func stopping(t *testing.T, s *testenv.Service) <-chan error {
	t.Helper()
	exited := make(chan error, 1)
	go func() { exited <- s.Stop() }()
	testenv.Eventually(t, "/readyz fails", func() bool {
		return send(http.MethodGet, "http://"+s.Addr+"/readyz", "").status == http.StatusServiceUnavailable
	})
	return exited
}

func startQuery(s *testenv.Service, session, sql string) <-chan reply {
	replied := make(chan reply, 1)
	go func() { replied <- query(s.URL, session, sql) }()
	return replied
}

func TestShutdownClosesStreamsAndFinishesCalls(t *testing.T) {
	t.Parallel()
	db := sqlitetest.Create(t, "CREATE TABLE t (n)")
	s := testenv.Serve(t, command(t, t.TempDir(), "--db", db, "--listen", "127.0.0.1:0", "--shutdown-delay", "2s"))
	session := newSession(t, s.URL)
	stream, err := open(http.MethodGet, s.URL, "", sessionHeader, session)
	if err != nil || stream.StatusCode != http.StatusOK {
		t.Fatal(stream, err)
	}
	defer stream.Body.Close()
	writer := sqlitetest.Write(t, db, "BEGIN EXCLUSIVE; INSERT INTO t VALUES (42)") // the call waits for this lock
	replied := startQuery(s, session, "SELECT n FROM t")

	exited := stopping(t, s)
	if _, err := io.Copy(io.Discard, stream.Body); err != nil {
		t.Errorf("the stream did not end cleanly: %v", err)
	}
	health := func() reply { return send(http.MethodGet, "http://"+s.Addr+"/healthz", "") }
	health().expect(t, http.StatusOK)
	testenv.Eventually(t, "the listener closes", func() bool { return health().status == 0 })
	if err := writer.Exec("COMMIT"); err != nil {
		t.Fatal(err)
	}
	(<-replied).expect(t, http.StatusOK, "[[42]]")
	if err := <-exited; err != nil {
		t.Error(err)
	}
}

func TestShutdownHasADeadline(t *testing.T) {
	t.Parallel()
	s := serveDemo(t, "--shutdown-timeout", "100ms")
	replied := startQuery(s, newSession(t, s.URL), sqlitetest.Endless)
	if err := s.Stop(); err == nil || !strings.Contains(s.Output(), "--shutdown-timeout") {
		t.Errorf("it did not report the call that it cut: %v", err)
	}
	if r := (<-replied).expect(t, http.StatusOK); !strings.Contains(strings.ToLower(r.body), `error":`) {
		t.Errorf("the caller was not told of the failure: %s", r.body)
	}
}

func TestASecondSignalExitsAtOnce(t *testing.T) {
	t.Parallel()
	cmd := command(t, t.TempDir(), "--demo", "--listen", "127.0.0.1:0", "--shutdown-delay", "1h")
	exited := stopping(t, testenv.Serve(t, cmd))
	if err := cmd.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	if err := <-exited; err == nil || err.Error() != "exit status 1" {
		t.Errorf("got %v, want exit status 1", err)
	}
}

func TestARollingRestartBehindNginxLosesNoCall(t *testing.T) {
	store, addrs := filepath.Join(t.TempDir(), "sessions"), []string{testenv.FixedAddr(t), testenv.FixedAddr(t)}
	start := func(addr string) *testenv.Service {
		return testenv.Serve(t, command(t, t.TempDir(), "--demo", "--listen", addr, "--store", store, "--shutdown-delay", "100ms"))
	}
	url := testenv.Nginx(t, addrs...) + "/mcp"
	replicas := []*testenv.Service{start(addrs[0]), start(addrs[1])}

	var load sync.WaitGroup
	var calls atomic.Int64
	var done atomic.Bool
	defer load.Wait()
	defer done.Store(true)
	for range 8 {
		session := newSession(t, url)
		load.Go(func() {
			for ; !done.Load(); calls.Add(1) {
				if r := query(url, session, "SELECT 42"); !strings.Contains(r.body, "[[42]]") {
					t.Errorf("a call was lost: %d %s", r.status, r.body)
					return
				}
				time.Sleep(time.Millisecond) // this many connections a second would use up the ports
			}
		})
	}
	for _, replica := range replicas {
		if err := replica.Stop(); err != nil {
			t.Fatal(err)
		}
		start(replica.Addr)
		before := calls.Load()
		testenv.Eventually(t, "calls go on", func() bool { return calls.Load() > before+100 || t.Failed() })
	}
}
