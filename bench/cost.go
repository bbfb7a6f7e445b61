package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/proc"
	"github.com/kedge-mcp/kedge/bench/internal/report"
)

// A cost is what one process used under load.
type cost struct {
	load.Sample
	seconds    float64 // of CPU
	peakMemory float64
}

func (c cost) perCall() float64 { return c.seconds / float64(c.Calls) }
func (c cost) rate() float64    { return float64(c.Calls) / c.Elapsed.Seconds() }
func (c cost) p99() float64     { return c.P99.Seconds() }
func (c cost) peak() float64    { return c.peakMemory }
func (c cost) busy() float64    { return c.seconds / c.Elapsed.Seconds() }

// measure warms p up, and then finds what a stretch of load costs it. No call
// is open when the clock is read, so the CPU time is that of the calls counted.
func (b *bench) measure(name string, p *proc.Process, source load.Source) (c cost, err error) {
	if _, err := source(b.duration / 3); err != nil {
		return c, err
	}
	err = b.profiled(name, p, func() error {
		before, err1 := p.CPU()
		sample, err2 := source(b.duration)
		after, err3 := p.CPU()
		peak, err4 := p.PeakMemory()
		c = cost{sample, (after - before).Seconds(), peak}
		return cmp.Or(err1, err2, err3, err4)
	})
	return c, err
}

// costs are the rounds of each contender.
type costs map[string][]cost

// compare measures the names in turns, and prints their costs against the first's.
func (b *bench) compare(title string, names []string, measure func(name string) (cost, error)) (costs, error) {
	all, err := interleave(b, names, measure)
	if err != nil {
		return nil, err
	}
	t := report.Table{Title: title, Columns: []string{"", "CPU per call", "Spread", "Ratio", "Calls/s", "p99", "Peak memory", "Busy"}}
	for _, name := range names {
		median := func(figure func(cost) float64) float64 { return report.Median(all[name], figure) }
		t.Add(name, report.Seconds(median(cost.perCall)), report.Percent(spread(all[name])), report.Times(costs(all).ratio(name, names[0])),
			report.Count(int(median(cost.rate))), report.Seconds(median(cost.p99)), report.Bytes(median(cost.peak)), report.Percent(median(cost.busy)))
	}
	t.Print(b.out)
	return all, nil
}

// spread returns the range of the CPU per call, as a fraction of its median.
func spread(rounds []cost) float64 {
	order := func(a, b cost) int { return cmp.Compare(a.perCall(), b.perCall()) }
	return (slices.MaxFunc(rounds, order).perCall() - slices.MinFunc(rounds, order).perCall()) / report.Median(rounds, cost.perCall)
}

// ratio returns one contender's CPU per call over another's.
func (c costs) ratio(name, base string) float64 {
	return report.Median(c[name], cost.perCall) / report.Median(c[base], cost.perCall)
}

// judgeLead records whether Kedge is cheaper than a rival by a factor, if both ran.
func (b *bench) judgeLead(title string, c costs, rival string, factor float64) {
	if c[kedge] != nil && c[rival] != nil {
		lead := math.Floor(100*c.ratio(rival, kedge)) / 100 // so that a miss is not printed as the target
		b.judge(title, fmt.Sprintf("%gx less CPU than %s", factor, rival), report.Times(lead), lead >= factor)
	}
}
