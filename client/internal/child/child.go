// Package child runs a server as a child process, and sees to it that the
// process and all that it starts end with ours.
package child

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// grace is how long a child has to exit, first after its input ends and
	// then after it is asked to.
	grace = 2 * time.Second
	// settle bounds the wait for a child's last output, and for its exit once
	// its output has ended.
	settle = time.Second
	// tailSize is how much of standard error is quoted.
	tailSize = 2 << 10
)

// ErrExited is wrapped by the error of reading from a child that has gone.
var ErrExited = errors.New("the server's process ended")

// A Process is a running child. It reads the child's standard output and
// writes to its standard input.
type Process struct {
	stdin, stdout *os.File
	tree          *tree
	done          chan struct{} // closed once exit and tail are final
	exit          error
	tail          []byte
	close         func() error
}

// Clone returns a command that runs what cmd does, which can itself run only once.
func Clone(cmd *exec.Cmd) *exec.Cmd {
	return &exec.Cmd{
		Path: cmd.Path, Args: slices.Clone(cmd.Args), Env: slices.Clone(cmd.Env), Dir: cmd.Dir, Err: cmd.Err,
		Stderr: cmd.Stderr, ExtraFiles: cmd.ExtraFiles, SysProcAttr: cmd.SysProcAttr,
	}
}

// Start runs cmd. Its standard error goes to cmd.Stderr, or else to the log.
func Start(cmd *exec.Cmd, logger *slog.Logger) (*Process, error) {
	if cmd.Stdin != nil || cmd.Stdout != nil {
		return nil, errors.New("the command's Stdin and Stdout carry the protocol, so they must be nil")
	}
	inR, inW, inErr := os.Pipe()
	outR, outW, outErr := os.Pipe()
	errR, errW, errErr := os.Pipe()
	defer closeAll(inR, outW, errW)
	p := &Process{stdin: inW, stdout: outR, done: make(chan struct{})}
	p.close = sync.OnceValue(p.stop)
	err := errors.Join(inErr, outErr, errErr)
	if err == nil {
		copyTo := cmd.Stderr
		cmd.Stdin, cmd.Stdout, cmd.Stderr = inR, outW, errW
		started := make(chan error)
		go p.run(cmd, errR, started, func() { p.drain(errR, copyTo, logger) })
		err = <-started
	}
	if err != nil {
		closeAll(inW, outR, errR)
		return nil, err
	}
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // pipes hold nothing to flush
	}
}

func (p *Process) run(cmd *exec.Cmd, stderr *os.File, started chan<- error, drain func()) {
	// Linux ties a child's life to the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var err error
	p.tree, err = startTree(cmd)
	if started <- err; err != nil {
		return
	}
	var draining sync.WaitGroup
	draining.Go(drain)
	p.exit = cmd.Wait()
	p.tree.kill()
	// A process that left the tree may still hold the pipes. Where pipes have
	// no deadlines, none can leave.
	_ = p.stdout.SetReadDeadline(time.Now().Add(settle))
	_ = stderr.SetReadDeadline(time.Now().Add(settle / 2))
	draining.Wait()
	closeAll(stderr)
	close(p.done)
}

func (p *Process) drain(stderr io.Reader, copyTo io.Writer, logger *slog.Logger) {
	buf := make([]byte, 8<<10)
	for {
		n, err := stderr.Read(buf)
		if err != nil {
			return
		}
		p.tail = append(p.tail, buf[:n]...)
		p.tail = p.tail[max(0, len(p.tail)-tailSize):]
		if copyTo != nil {
			_, _ = copyTo.Write(buf[:n]) // a broken copy must not block the child
		} else {
			logger.Debug("the server wrote to standard error", "text", string(bytes.TrimSpace(buf[:n])))
		}
	}
}

// Read reads the child's output. When that ends, the error says how the child
// did and quotes the end of its standard error.
func (p *Process) Read(b []byte) (int, error) {
	n, err := p.stdout.Read(b)
	if err == nil {
		return n, nil
	}
	if !p.exited(settle) {
		return n, fmt.Errorf("%w its output", ErrExited)
	}
	how := "exit status 0"
	if p.exit != nil {
		how = p.exit.Error()
	}
	if tail := bytes.TrimSpace(p.tail); len(tail) > 0 {
		return n, fmt.Errorf("%w (%s); its standard error ends: %q", ErrExited, how, tail)
	}
	return n, fmt.Errorf("%w (%s)", ErrExited, how)
}

func (p *Process) Write(b []byte) (int, error) { return p.stdin.Write(b) }

// Close ends the child's input, and then its tree, by force if need be.
func (p *Process) Close() error { return p.close() }

func (p *Process) stop() error {
	err := p.stdin.Close()
	if !p.exited(grace) && (!p.tree.interrupt() || !p.exited(grace)) {
		p.tree.kill()
		p.exited(grace)
	}
	return errors.Join(err, p.stdout.Close())
}

func (p *Process) exited(within time.Duration) bool {
	select {
	case <-p.done:
		return true
	case <-time.After(within):
		return false
	}
}
