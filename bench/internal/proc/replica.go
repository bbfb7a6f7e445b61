package proc

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Replica is `kedge serve` on loopback, as an operator would run it: with API
// keys, metrics and a log.
type Replica struct {
	// Address is where it listens, and Log the file that has its standard error.
	Address, Log string

	metrics string
	argv    []string
	cmd     *exec.Cmd
}

// Key returns the API key of a caller of a [Replica].
func Key(caller string) string { return caller + "-" + strings.Repeat("0123456789abcdef", 2) }

// StartReplica runs command, which begins `kedge serve` or has a wrapper before
// that, on the Measured core. It lets in the named callers.
func (l *Lab) StartReplica(callers []string, command ...string) (*Replica, error) {
	dir, err1 := os.MkdirTemp(l.Dir, "replica-")
	address, err2 := FreeAddress()
	metrics, err3 := FreeAddress()
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	var keys []byte
	for _, caller := range callers {
		keys = fmt.Appendln(keys, caller, Key(caller))
	}
	keyFile := filepath.Join(dir, "keys")
	if err := os.WriteFile(keyFile, keys, 0o600); err != nil {
		return nil, err
	}
	args := slices.Concat(command[1:], []string{"--listen", address, "--metrics-listen", metrics, "--api-keys", keyFile})
	r := &Replica{Address: address, Log: filepath.Join(dir, "log"), metrics: metrics, argv: Pinned(l.Measured, command[0], args...)}
	return r, r.Start()
}

// URL returns the MCP endpoint.
func (r *Replica) URL() string { return "http://" + r.Address + "/mcp" }

// Start runs r, at the same address each time, and returns once it is ready.
func (r *Replica) Start() error {
	log, err := os.OpenFile(r.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	r.cmd = exec.Command(r.argv[0], r.argv[1:]...)
	r.cmd.Stderr = log
	dieWithParent(r.cmd)
	if err := r.cmd.Start(); err != nil {
		return err
	}
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if _, err := fetch("http://" + r.Address + "/readyz"); err == nil {
			return nil
		}
	}
	r.Stop(os.Kill)
	return fmt.Errorf("the replica did not become ready; its log ends:\n%s", r.LogTail())
}

// Stop sends r a signal and waits for it to exit.
func (r *Replica) Stop(signal os.Signal) {
	_ = r.cmd.Process.Signal(signal) // it may have gone
	_ = r.cmd.Wait()                 // a signal is not a clean exit
}

// LogTail returns the last of r's log.
func (r *Replica) LogTail() string {
	log, _ := os.ReadFile(r.Log)
	return string(log[max(0, len(log)-2000):])
}

// Usage is what a replica holds at one moment.
type Usage struct {
	// Heap is the collector's target, which follows the live heap and not the garbage.
	Heap, Resident, Peak              float64
	Goroutines, Descriptors, Children float64
}

// Usage reads r's metrics, and what the kernel knows of it.
func (r *Replica) Usage() (u Usage, err error) {
	page, err := fetch("http://" + r.metrics + "/metrics")
	if err != nil {
		return u, err
	}
	for name, into := range map[string]*float64{
		"go_memstats_next_gc_bytes": &u.Heap, "process_resident_memory_bytes": &u.Resident,
		"go_goroutines": &u.Goroutines, "process_open_fds": &u.Descriptors,
	} {
		_, rest, _ := strings.Cut(page, "\n"+name+" ")
		value, _, _ := strings.Cut(rest, "\n")
		if *into, err = strconv.ParseFloat(value, 64); err != nil {
			return u, fmt.Errorf("the metric %s: %w", name, err)
		}
	}
	pid := r.cmd.Process.Pid
	u.Children = float64(childrenOf(pid))
	u.Peak, err = kilobytes(fmt.Sprintf("/proc/%d/status", pid), "VmHWM")
	return u, err
}

// CPU returns the time that r has used, without its children, or 0 once it has gone.
func (r *Replica) CPU() time.Duration {
	used, _ := cpuOf(r.cmd.Process.Pid)
	return used
}

// childrenOf counts zombies too, since those are a leak.
func childrenOf(pid int) (count int) {
	processes, _ := filepath.Glob("/proc/[0-9]*/status") // the pattern is valid
	for _, status := range processes {
		if parent, _ := field(status, "PPid"); parent == strconv.Itoa(pid) { // a process may have gone
			count++
		}
	}
	return count
}

var prober = http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

func fetch(url string) (string, error) {
	resp, err := prober.Get(url)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s answered %s", url, resp.Status)
	}
	return string(page), err
}
