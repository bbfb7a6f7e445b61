// Package proc builds the measured programs, runs them on chosen cores, and
// reads what they use. It works on Linux only.
package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// A Lab has one core for the program that is measured, and one for the rest.
type Lab struct {
	// Dir holds the programs, and any file that they need, until Close.
	Dir string
	// Measured and Other are the cores. On a machine with one they are the same.
	Measured, Other string

	all      string
	log      *os.File
	postgres string
	cleanups []func()
}

// NewLab moves this process to the Other core.
func NewLab() (*Lab, error) {
	cores, err := allowedCores()
	if err != nil {
		return nil, err
	}
	// The first and the last are threads of one physical core only if there is no second.
	l := &Lab{Measured: cores[len(cores)-1], Other: cores[0], all: strings.Join(cores, ",")}
	if err := run("taskset", "--all-tasks", "--cpu-list", "--pid", l.Other, strconv.Itoa(os.Getpid())); err != nil {
		return nil, err
	}
	runtime.GOMAXPROCS(1)
	if l.Dir, err = os.MkdirTemp("", "kedge-bench-"); err != nil {
		return nil, err
	}
	l.log, err = os.OpenFile(filepath.Join(l.Dir, "programs.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	return l, err
}

// Close stops PostgreSQL, and removes Dir.
func (l *Lab) Close() {
	for _, cleanup := range slices.Backward(l.cleanups) {
		cleanup()
	}
	l.log.Close()
	os.RemoveAll(l.Dir)
}

// Both returns the two cores as one list.
func (l *Lab) Both() string { return l.Other + "," + l.Measured }

// Explain empties the programs' log. If there is an error, it adds the log's end to it.
func (l *Lab) Explain(failure error) error {
	const most = 2000
	var logged []byte
	if failure != nil {
		logged, _ = os.ReadFile(l.log.Name()) // the failure stands without it
	}
	if len(logged) > 0 {
		failure = fmt.Errorf("%w\nthe programs' log ends:\n%s", failure, logged[max(0, len(logged)-most):])
	}
	return errors.Join(failure, l.log.Truncate(0))
}

// Build returns the path of the program in cmd/name, which it builds once.
func (l *Lab) Build(name string) (string, error) {
	path := filepath.Join(l.Dir, name)
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		return path, err
	}
	return path, run(Pinned(l.all, "go", "build", "-buildvcs=false", "-o", path, "./cmd/"+name)...)
}

// Start builds the program in cmd/name and starts it on a core.
func (l *Lab) Start(core, name string, args ...string) (*Process, error) {
	path, err := l.Build(name)
	if err != nil {
		return nil, err
	}
	return l.start(core, path, args...)
}

// Command returns a program that is to run on the given cores, and write to the log.
func (l *Lab) Command(cores, program string, args ...string) *exec.Cmd {
	argv := Pinned(cores, program, args...)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), fmt.Sprint("GOMAXPROCS=", 1+strings.Count(cores, ",")))
	cmd.Stderr = l.log
	return cmd
}

// Pinned returns the command line that runs a program on the given cores.
func Pinned(cores, program string, args ...string) []string {
	return append([]string{"taskset", "--cpu-list", cores, program}, args...)
}

func run(argv ...string) error {
	if out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, out)
	}
	return nil
}

// Hardware describes the machine.
func (l *Lab) Hardware() string {
	model, _ := field("/proc/cpuinfo", "model name") // not every architecture has one
	memory, _ := kilobytes("/proc/meminfo", "MemTotal")
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	return fmt.Sprintf("%s (%s), %d cores, %.0f GiB, Linux %s, %s",
		model, runtime.GOARCH, runtime.NumCPU(), memory/(1<<30), strings.TrimSpace(string(kernel)), runtime.Version())
}

// field reads a "name: value" line from a file under /proc.
func field(path, name string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(data)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("%s has no %s", path, name)
}

// kilobytes reads a field that is in kB, and returns bytes.
func kilobytes(path, name string) (float64, error) {
	value, err := field(path, name)
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseFloat(strings.TrimSuffix(value, " kB"), 64)
	return n * 1024, err
}
