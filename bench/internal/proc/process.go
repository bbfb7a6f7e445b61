package proc

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/child"
	"github.com/kedge-mcp/kedge/bench/internal/load"
)

// A Process is a running program, with a processor for each of its cores. Its
// standard error goes to the lab's log.
type Process struct {
	Stdin, Stdout *os.File

	cmd             *exec.Cmd
	orders, answers *os.File
	// foreign says that it is not built on package child, and takes no orders.
	foreign bool
}

func (l *Lab) start(cores, program string, args ...string) (*Process, error) {
	stdin, toStdin, err1 := os.Pipe()
	fromStdout, stdout, err2 := os.Pipe()
	orders, toOrders, err3 := os.Pipe()
	fromAnswers, answers, err4 := os.Pipe()
	defer closeAll(stdin, stdout, orders, answers)

	cmd := l.Command(cores, program, args...)
	cmd.Stdin, cmd.Stdout, cmd.ExtraFiles = stdin, stdout, []*os.File{orders, answers}
	dieWithParent(cmd)
	err := errors.Join(err1, err2, err3, err4)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		closeAll(toStdin, fromStdout, toOrders, fromAnswers)
		return nil, err
	}
	return &Process{Stdin: toStdin, Stdout: fromStdout, cmd: cmd, orders: toOrders, answers: fromAnswers}, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		f.Close()
	}
}

// Stop hangs up, which lets a client end its own server, and waits for p to
// exit. After a second it kills p.
func (p *Process) Stop() {
	if p.foreign {
		_ = p.cmd.Process.Signal(os.Interrupt) // it may have gone
	}
	closeAll(p.Stdin, p.orders)
	defer closeAll(p.Stdout, p.answers)
	defer time.AfterFunc(time.Second, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.cmd.Wait() // what it did has been checked by now
}

// Order gives one of the orders of package child, and returns the answer.
func (p *Process) Order(words ...string) (string, error) {
	if _, err := fmt.Fprintln(p.orders, strings.Join(words, " ")); err != nil {
		return "", err
	}
	answer, err := bufio.NewReader(p.answers).ReadString('\n')
	if err != nil {
		return "", fmt.Errorf("the program ended at the order %q: %w", words[0], err)
	}
	return strings.TrimSpace(answer), nil
}

// CPU returns the user and system time of all of p's threads, to the microsecond.
// P is asked, because what the kernel tells others lags by up to a tick.
func (p *Process) CPU() (time.Duration, error) {
	if p.foreign {
		return cpuOf(p.cmd.Process.Pid)
	}
	answer, err := p.Order(child.CPU)
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(answer)
}

// Run has a program that makes its own calls do so for a duration.
func (p *Process) Run(d time.Duration) (sample load.Sample, err error) {
	answer, err := p.Order(child.Run, d.String())
	if err == nil {
		err = json.Unmarshal([]byte(answer), &sample)
	}
	return sample, err
}

// PeakMemory returns the most bytes that p has had resident.
func (p *Process) PeakMemory() (float64, error) {
	return kilobytes(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid), "VmHWM")
}

// LiveMemory returns the bytes of p's heap and stacks after a collection.
func (p *Process) LiveMemory() (float64, error) {
	answer, err := p.Order(child.Memory)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(answer, 64)
}
