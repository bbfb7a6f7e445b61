package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/child"
	"github.com/kedge-mcp/kedge/bench/internal/proc"
	"github.com/kedge-mcp/kedge/bench/internal/report"
)

// A bench is one run: what was asked for, and what the suites measure with.
type bench struct {
	suites, workloads, contenders []string

	duration time.Duration
	rounds   int
	inFlight int
	scale    float64
	profiles string
	detailed bool

	lab     *proc.Lab
	out     io.Writer
	current string
	stops   []func()
	// open is the table of the latest contest. The other two are printed last.
	open, details, targets report.Table
}

// among returns those of the names that were chosen as contenders.
func (b *bench) among(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(b.contenders, name) })
}

// scaled applies -scale to a number of sessions or streams.
func (b *bench) scaled(n int) int { return max(1, int(float64(n)*b.scale)) }

// interleave measures each name once a round, so that a drift in the machine's
// speed falls on all alike. Each round begins with a different one.
func interleave[T any](b *bench, names []string, measure func(name string) (T, error)) (map[string][]T, error) {
	results := map[string][]T{}
	for round := range b.rounds {
		for _, name := range rotated(names, round) {
			end := b.scope()
			result, err := measure(name)
			end()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			results[name] = append(results[name], result)
		}
	}
	return results, nil
}

// rotated returns the names, beginning with the nth.
func rotated(names []string, n int) []string {
	n %= max(1, len(names))
	return slices.Concat(names[n:], names[:n])
}

// profiled runs work and, if p is the one and profiles are wanted, profiles p
// meanwhile. The last round's profile is the one that stays.
func (b *bench) profiled(theOne bool, p *proc.Process, work func() error) error {
	if !theOne || b.profiles == "" {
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
