//go:build unix

package child_test

import (
	"bufio"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge/client/internal/child"
)

// scriptVariable makes the test binary a parent that runs the given script.
const scriptVariable = "KEDGE_CHILD_TEST_SCRIPT"

// stubborn is a tree that takes no notice of its input or of SIGTERM.
const stubborn = `trap '' TERM; sleep 60 & echo up >&3; wait`

func TestMain(m *testing.M) {
	if script := os.Getenv(scriptVariable); script != "" {
		if _, err := start(script, os.NewFile(3, "lifeline")); err == nil {
			time.Sleep(time.Minute)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

func start(script string, lifeline *os.File) (*child.Process, error) {
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.ExtraFiles = []*os.File{lifeline}
	return child.Start(cmd, slog.New(slog.DiscardHandler))
}

// checkTreeEnds gives a tree a pipe, which ends only when all of it has.
func checkTreeEnds(t *testing.T, begin func(lifeline *os.File) (end func(), err error)) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	end, err := begin(w)
	if err := errors.Join(err, w.Close(), r.SetReadDeadline(time.Now().Add(30*time.Second))); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewReader(r)
	_, err = lines.ReadString('\n')
	if end(); err != nil {
		t.Fatalf("the tree did not start: %v", err)
	}
	if _, err := io.ReadAll(lines); err != nil {
		t.Errorf("part of the tree lives on: %v", err)
	}
}

func TestCloseEndsTheTree(t *testing.T) {
	for name, script := range map[string]string{"stubborn": stubborn, "orphaning": `sleep 60 & echo up >&3; cat`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkTreeEnds(t, func(lifeline *os.File) (func(), error) {
				p, err := start(script, lifeline)
				return func() { _ = p.Close() }, err
			})
		})
	}
}

func TestTheTreeDiesWithItsParent(t *testing.T) {
	checkTreeEnds(t, func(lifeline *os.File) (func(), error) {
		parent := exec.Command(os.Args[0])
		parent.Env, parent.ExtraFiles = append(os.Environ(), scriptVariable+"="+stubborn), []*os.File{lifeline}
		return func() { _, _ = parent.Process.Kill(), parent.Wait() }, parent.Start()
	})
}

func TestOutputEndsWithTheChild(t *testing.T) {
	var stderr strings.Builder
	cmd := exec.Command("/bin/sh", "-c", `sleep 60 & echo out; echo oops >&2; exit 4`)
	cmd.Stderr = &stderr
	p, err := child.Start(cmd, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	out, err := io.ReadAll(p)
	if string(out) != "out\n" || stderr.String() != "oops\n" || !strings.HasSuffix(err.Error(), `(exit status 4); its standard error ends: "oops"`) {
		t.Errorf("got %q, %q, %v", out, &stderr, err)
	}
}
