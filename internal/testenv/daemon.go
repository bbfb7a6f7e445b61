package testenv

import (
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"
)

var handedOut sync.Map

// FixedAddr returns a free address on loopback for a server that is told its
// port. The port is below those that systems give to outgoing connections, so
// it stays free while the server restarts.
func FixedAddr(t testing.TB) string {
	t.Helper()
	for range 100 {
		addr := "127.0.0.1:" + strconv.Itoa(10_000+rand.IntN(22_000))
		if _, taken := handedOut.LoadOrStore(addr, true); taken {
			continue
		}
		if l, err := net.Listen("tcp", addr); err == nil && l.Close() == nil {
			return addr
		}
	}
	t.Fatal("no free port on loopback")
	return ""
}

// Eventually waits for what another process is to bring about, and fails the
// test if that takes over 30 seconds.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// A daemon is a server that logs to a file.
type daemon struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
	err    error // why it exited
}

// startDaemon returns once the log holds ready. Unlike a port that answers,
// that shows that it is this process which listens.
func startDaemon(t testing.TB, dir, ready, program string, args ...string) *daemon {
	t.Helper()
	return launch(t, exec.Command(program, args...), dir, regexp.MustCompile(regexp.QuoteMeta(ready)))
}

// launch starts cmd with its log in dir, kills it when the test ends, and
// returns once the log matches ready.
func launch(t testing.TB, cmd *exec.Cmd, dir string, ready *regexp.Regexp) *daemon {
	t.Helper()
	d := &daemon{cmd: cmd, log: filepath.Join(dir, "log"), exited: make(chan struct{})}
	log, err := os.Create(d.log)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	d.cmd.Stdout, d.cmd.Stderr = log, log
	if err := d.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(d.exited)
		d.err = d.cmd.Wait()
	}()
	t.Cleanup(d.kill)
	for patience := time.After(time.Minute); !ready.Match(d.output()); {
		select {
		case <-d.exited:
			t.Fatalf("%s exited before it was ready (%v):\n%s", cmd, d.err, d.output())
		case <-patience:
			t.Fatalf("%s is not ready after a minute:\n%s", cmd, d.output())
		case <-time.After(5 * time.Millisecond):
		}
	}
	return d
}

func (d *daemon) output() []byte {
	output, _ := os.ReadFile(d.log)
	return output
}

func (d *daemon) kill() {
	_ = d.cmd.Process.Kill() // it may have gone already
	<-d.exited
}
