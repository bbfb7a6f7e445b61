package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/child"
	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/proc"
	"github.com/kedge-mcp/kedge/bench/internal/report"
)

// A bench is one run: what was asked for, and what the suites measure with.
type bench struct {
	suites, workloads, contenders []string

	duration time.Duration
	rounds   int
	scale    float64
	profiles string

	lab     *proc.Lab
	out     io.Writer
	current string
	targets report.Table
}

// among returns those of the names that were chosen as contenders.
func (b *bench) among(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(b.contenders, name) })
}

// scaled applies -scale to a number of sessions or streams.
func (b *bench) scaled(n int) int { return max(1, int(float64(n)*b.scale)) }

// judge adds a row to the table of targets.
func (b *bench) judge(what, target, measured string, met bool) {
	verdict := "**no**"
	if met {
		verdict = "yes"
	}
	b.targets.Add(what, target, measured, verdict)
}

// interleave measures each name once a round, so that a drift in the machine's
// speed falls on all alike. Each round begins with a different one.
func interleave[T any](b *bench, names []string, measure func(name string) (T, error)) (map[string][]T, error) {
	results := map[string][]T{}
	for round := range b.rounds {
		for i := range names {
			name := names[(round+i)%len(names)]
			result, err := measure(name)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			results[name] = append(results[name], result)
		}
	}
	return results, nil
}

// A server is a program that listens on loopback, with connections to it.
type server struct {
	*proc.Process
	*load.Pool
	address string
}

// serve starts the program in cmd/NAME-server on a core.
func (b *bench) serve(core, name string, args ...string) (*server, error) {
	p, err := b.lab.Start(core, name+"-server", args...)
	if err != nil {
		return nil, err
	}
	s := &server{Process: p}
	if s.address, err = p.Order(child.Address); err == nil {
		s.Pool, err = load.Dial(s.address)
	}
	if err != nil {
		p.Stop()
		return nil, err
	}
	return s, nil
}

func (s *server) stop() {
	s.Stop()
	s.Close()
}

// profiled runs work and, if p is Kedge and profiles are wanted, profiles p
// meanwhile. The last round's profile is the one that stays.
func (b *bench) profiled(name string, p *proc.Process, work func() error) error {
	if name != kedge || b.profiles == "" {
		return work()
	}
	if err := os.MkdirAll(b.profiles, 0o777); err != nil {
		return err
	}
	if _, err := p.Order(child.StartProfile, filepath.Join(b.profiles, b.current+".pprof")); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	_, err := p.Order(child.StopProfile)
	return err
}
