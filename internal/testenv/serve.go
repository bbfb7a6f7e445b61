package testenv

import (
	"bytes"
	"errors"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A Service is an HTTP server in a process of its own.
type Service struct {
	// Addr is the loopback address that it listens on, and URL its MCP endpoint.
	Addr, URL string

	cmd    *exec.Cmd
	output announcer
	exited chan struct{}
	err    error // why it exited
}

// Serve starts cmd, which must print a URL on 127.0.0.1 once it listens, and
// kills it when the test ends. What it prints is shown if the test fails, and a
// data race in it fails the test.
func Serve(t testing.TB, cmd *exec.Cmd) *Service {
	t.Helper()
	s := &Service{cmd: cmd, output: announcer{addr: make(chan string, 1)}, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &s.output, &s.output, time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		s.err = cmd.Wait()
		close(s.exited)
	}()
	t.Cleanup(func() {
		s.Kill()
		if strings.Contains(s.Output(), "WARNING: DATA RACE") {
			t.Fail()
		}
		if t.Failed() {
			t.Logf("%s printed:\n%s", cmd, s.Output())
		}
	})
	select {
	case s.Addr = <-s.output.addr:
		s.URL = "http://" + s.Addr + "/mcp"
	case <-s.exited:
		t.Fatalf("%s exited before it listened: %v", cmd, s.err)
	case <-time.After(time.Minute):
		t.Fatalf("%s printed no URL", cmd)
	}
	return s
}

// Stop sends SIGTERM, and returns an error unless the process exits cleanly.
func (s *Service) Stop() error {
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-s.exited:
		return s.err
	case <-time.After(time.Minute):
		return errors.New("still running a minute after SIGTERM")
	}
}

// Kill ends the process without warning, and waits until it is gone.
func (s *Service) Kill() {
	_ = s.cmd.Process.Kill() // it may have exited
	<-s.exited
}

// Output returns what the process has printed so far.
func (s *Service) Output() string {
	s.output.mu.Lock()
	defer s.output.mu.Unlock()
	return s.output.text.String()
}

// An announcer keeps a process's output, and sends the first address in it.
type announcer struct {
	addr chan string

	mu    sync.Mutex
	text  bytes.Buffer
	found bool
}

var loopbackURL = regexp.MustCompile(`http://(127\.0\.0\.1:\d+)\D`)

func (a *announcer) Write(data []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.text.Write(data)
	if !a.found {
		if match := loopbackURL.FindSubmatch(a.text.Bytes()); match != nil {
			a.found = true
			a.addr <- string(match[1])
		}
	}
	return len(data), nil
}
