//go:build unix

package child

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// guardScript kills its own process group when its input ends, which happens
// however our process dies.
const guardScript = `trap '' HUP INT TERM; read -r line; kill -s KILL 0`

// A tree is a process group. Its leader is a guard, which also keeps the
// group's id from being reused before the tree is killed.
type tree struct {
	mu       sync.Mutex
	group    int
	child    *os.Process
	guard    *exec.Cmd // nil on a system with no shell
	finished bool
}

func startTree(cmd *exec.Cmd) (*tree, error) {
	t := &tree{guard: startGuard()}
	if t.guard != nil {
		t.group = t.guard.Process.Pid
	}
	var attr syscall.SysProcAttr
	if cmd.SysProcAttr != nil {
		attr = *cmd.SysProcAttr
	}
	attr.Setsid, attr.Setpgid, attr.Pgid = false, true, t.group
	dieWithParent(&attr)
	cmd.SysProcAttr = &attr
	if err := cmd.Start(); err != nil {
		if t.guard != nil {
			t.kill()
		}
		return nil, err
	}
	if t.child = cmd.Process; t.guard == nil {
		t.group = cmd.Process.Pid
	}
	return t, nil
}

func startGuard() *exec.Cmd {
	guard := exec.Command("/bin/sh", "-c", guardScript) // it lasts as long as the tree
	guard.Env, guard.Dir = []string{}, "/"
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// The Cmd holds the pipe open until it is waited for.
	if _, err := guard.StdinPipe(); err != nil || guard.Start() != nil {
		return nil
	}
	return guard
}

// interrupt asks the tree to exit, and reports whether it could.
func (t *tree) interrupt() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.finished && syscall.Kill(-t.group, syscall.SIGTERM) == nil
}

func (t *tree) kill() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.finished {
		return
	}
	t.finished = true
	// These fail only for what has already gone.
	_ = syscall.Kill(-t.group, syscall.SIGKILL)
	if t.child != nil {
		_ = t.child.Kill() // it may have left the group
	}
	if t.guard != nil {
		_ = t.guard.Wait()
	}
}
