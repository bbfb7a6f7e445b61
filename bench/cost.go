package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/proc"
	"github.com/kedge-mcp/kedge/bench/internal/report"
)

// turn is about how long a contender runs before the next one does. It is short,
// so that neighbouring turns see the same machine.
const turn = 50 * time.Millisecond

// A subject is a process that is ready to be measured, and its load.
type subject struct {
	// Process is nil if the source starts its own, and only time is measured.
	*proc.Process
	source load.Source
	// profiled says that this is the one which -cpuprofile means.
	profiled bool
	// jit says that it compiles as it runs, and needs a long warm-up.
	jit bool

	counted time.Duration // of CPU
}

// A cost is what one process used in one turn.
type cost struct {
	load.Sample
	seconds    float64 // of CPU
	peakMemory float64
}

func (c cost) perCall() float64 { return c.seconds / float64(c.Calls) }
func (c cost) rate() float64    { return float64(c.Calls) / c.Elapsed.Seconds() }
func (c cost) p99() float64     { return c.P99.Seconds() }
func (c cost) busy() float64    { return c.seconds / c.Elapsed.Seconds() }

// measure applies load, and counts all the CPU since it last did. Work that a
// turn leaves behind, such as a collection, thus falls on the next.
func (s *subject) measure(d time.Duration) (cost, error) {
	sample, err1 := s.source(d)
	if s.Process == nil {
		return cost{Sample: sample}, err1
	}
	cpu, err2 := s.CPU()
	peak, err3 := s.PeakMemory()
	c := cost{sample, (cpu - s.counted).Seconds(), peak}
	s.counted = cpu
	return c, cmp.Or(err1, err2, err3)
}

// costs are the turns of each contender, in step with one another.
type costs map[string][]cost

// compare measures the names in turns. Each round starts them all afresh, since
// two processes of one program differ too.
func (b *bench) compare(title string, names []string, start func(name string) (*subject, error)) (costs, error) {
	all := costs{}
	for range b.rounds {
		if err := b.round(all, names, start); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		median := func(figure func(cost) float64) float64 { return report.Median(all[name], figure) }
		b.details.Add(title, name, report.Seconds(median(cost.perCall)), report.Count(int(median(cost.rate))),
			report.Seconds(median(cost.p99)), report.Bytes(all.peak(name)), report.Percent(median(cost.busy)))
	}
	return all, nil
}

func (b *bench) round(all costs, names []string, start func(name string) (*subject, error)) error {
	defer b.scope()()
	share := b.duration / time.Duration(b.rounds)
	subjects := map[string]*subject{}
	var toProfile *proc.Process
	for _, name := range names {
		s, err := start(name)
		if err == nil && s.jit {
			_, err = s.measure(6 * share)
		} else if err == nil {
			_, err = s.measure(share / 3)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if subjects[name] = s; s.profiled {
			toProfile = s.Process
		}
	}
	turns := max(1, int(share/turn))
	return b.profiled(toProfile != nil, toProfile, func() error {
		for i := range turns {
			for _, name := range rotated(names, i) {
				c, err := subjects[name].measure(share / time.Duration(turns))
				if err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				all[name] = append(all[name], c)
			}
		}
		return nil
	})
}

// ratio pairs the turns of two contenders, and estimates one's figure over the other's.
func (c costs) ratio(figure func(cost) float64, name, base string) report.Estimate {
	var ratios []float64
	for i := range c[name] {
		ratios = append(ratios, figure(c[name][i])/figure(c[base][i]))
	}
	return report.NewEstimate(ratios)
}

func (c costs) peak(name string) (most float64) {
	for _, turn := range c[name] {
		most = max(most, turn.peakMemory)
	}
	return most
}
