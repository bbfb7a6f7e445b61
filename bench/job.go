package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/kedge-mcp/kedge/bench/internal/feature"
	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/proc"
)

// A job is a feature in one era. Its methods start the programs that do it,
// which end with the bench's scope.
type job struct {
	feature.Feature
	call     load.Call
	sessions bool
}

func newJob(f feature.Feature, sessions bool) job { return job{f, f.Call(), sessions} }

func smallJob(sessions bool) job { return newJob(feature.Named("small"), sessions) }

// inFlight is fewer for large calls, or one turn of a slow contender would take seconds.
func (j job) inFlight(b *bench) int {
	if j.Large {
		return max(1, b.inFlight/8)
	}
	return b.inFlight
}

// serverFlags returns those of a program in cmd/NAME-server, after any others.
func (j job) serverFlags(others ...string) []string {
	streams := j.call.Progress > 0 || j.call.Question != nil && j.sessions
	return slices.Concat(others, []string{"-catalog", j.Catalog, fmt.Sprint("-large=", j.Large), fmt.Sprint("-sessions=", j.sessions), fmt.Sprint("-streams=", streams)})
}

// prepare is serverFlags for any contender. It gives the bare handler its reply.
func (j job) prepare(b *bench, name string, others []string) ([]string, error) {
	if name != bare {
		return j.serverFlags(others...), nil
	}
	reply := filepath.Join(b.lab.Dir, "reply.json")
	return j.serverFlags(append(others, "-reply", reply)...), os.WriteFile(reply, j.call.Reply(), 0o600)
}

// stdioServer returns the command by which a client or a gateway starts Kedge's server.
func (j job) stdioServer(b *bench) ([]string, error) {
	path, err := b.lab.Build(kedge + "-server")
	return proc.Pinned(b.lab.Other, path, j.serverFlags("-stdio", "-alone")...), err
}

// load returns the subject that is called through pool.
func (j job) load(p *proc.Process, pool *load.Pool) (*subject, error) {
	if j.sessions {
		if err := pool.Handshake(j.call); err != nil {
			return nil, err
		}
	}
	return &subject{Process: p, source: pool.Repeat(j.call)}, nil
}

func (j job) overHTTP(b *bench, cores, name string, flags ...string) (*subject, error) {
	flags, err := j.prepare(b, name, flags)
	if err != nil {
		return nil, err
	}
	s, err := b.serve(cores, name, j.inFlight(b), flags...)
	if err != nil {
		return nil, err
	}
	return j.load(s.Process, s.Pool)
}

func (j job) overStdio(b *bench, name string) (*subject, error) {
	p, err := b.start(b.lab.Measured, name+"-server", j.serverFlags("-stdio")...)
	if err != nil {
		return nil, err
	}
	return j.load(p, load.Pipe(p.Stdin, p.Stdout, j.inFlight(b)))
}

func (j job) inProcess(b *bench, cores, name string, flags ...string) (*subject, error) {
	flags, err := j.prepare(b, name, append(flags, "-in-process", j.Name, "-in-flight", strconv.Itoa(j.inFlight(b))))
	if err != nil {
		return nil, err
	}
	p, err := b.start(cores, name+"-server", flags...)
	return &subject{Process: p, source: p.Run}, err
}

// client has the named client call Kedge's server.
func (j job) client(b *bench, name string, stdio bool) (*subject, error) {
	flags := []string{"-feature", j.Name, "-in-flight", strconv.Itoa(j.inFlight(b))}
	if j.sessions {
		flags = append(flags, "-revision", load.SessionRevision)
	}
	if stdio {
		command, err := j.stdioServer(b)
		if err != nil {
			return nil, err
		}
		flags = append(flags, command...)
	} else {
		s, err := b.serve(b.lab.Other, kedge, 0, j.serverFlags()...)
		if err != nil {
			return nil, err
		}
		flags = append(flags, "-url", s.url())
	}
	p, err := b.start(b.lab.Measured, name+"-client", flags...)
	return &subject{Process: p, source: p.Run}, err
}
