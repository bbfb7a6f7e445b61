package testenv

import (
	"errors"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A Service is an HTTP server in a process of its own.
type Service struct {
	// Addr is the loopback address that it listens on, and URL its MCP endpoint.
	Addr, URL string

	daemon *daemon
}

var loopbackURL = regexp.MustCompile(`(https?)://(127\.0\.0\.1:\d+)\D`)

// Serve starts cmd, which must print a URL on 127.0.0.1 once it listens, and
// kills it when the test ends. What it prints is shown if the test fails, and a
// data race in it fails the test.
func Serve(t testing.TB, cmd *exec.Cmd) *Service {
	t.Helper()
	s := &Service{daemon: launch(t, cmd, t.TempDir(), loopbackURL)}
	match := loopbackURL.FindStringSubmatch(s.Output())
	s.Addr, s.URL = match[2], match[1]+"://"+match[2]+"/mcp"
	t.Cleanup(func() {
		s.Kill()
		if strings.Contains(s.Output(), "WARNING: DATA RACE") {
			t.Fail()
		}
		if t.Failed() {
			t.Logf("%s printed:\n%s", cmd, s.Output())
		}
	})
	return s
}

// Stop sends SIGTERM, and returns an error unless the process exits cleanly.
func (s *Service) Stop() error {
	if err := s.daemon.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-s.daemon.exited:
		return s.daemon.err
	case <-time.After(time.Minute):
		return errors.New("still running a minute after SIGTERM")
	}
}

// Kill ends the process without warning, and waits until it is gone.
func (s *Service) Kill() { s.daemon.kill() }

// Output returns what the process has printed so far.
func (s *Service) Output() string { return string(s.daemon.output()) }
