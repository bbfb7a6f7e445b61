package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kedge-mcp/kedge/bench/internal/report"
)

// usualLead is the factor by which Kedge should beat the faster rival, unless a workload asks more.
const usualLead = 2

// A contest is a table with a column for each contender, and a row for each workload.
type contest struct {
	title  string
	rivals []string
	// beside are shown for scale, and are no rivals.
	beside []string
	figure figure
}

// A figure is what a contest is decided by.
type figure struct {
	// of is lower for the better contender.
	of     func(cost) float64
	format func(float64) string
}

var (
	cpuPerCall   = figure{cost.perCall, report.Seconds}
	timePerCall  = figure{func(c cost) float64 { return 1 / c.rate() }, report.Seconds}
	callsASecond = figure{timePerCall.of, func(seconds float64) string { return report.Count(int(1 / seconds)) }}
)

func (c contest) names() []string { return slices.Concat([]string{kedge}, c.rivals, c.beside) }

// enter measures those of the contenders that are not absent, and prints their row.
func (b *bench) enter(c contest, title string, lead float64, absent []string, start func(name string) (*subject, error)) (costs, error) {
	names := slices.DeleteFunc(b.among(c.names()...), func(name string) bool { return slices.Contains(absent, name) })
	all, err := b.compare(c.title+": "+title, names, start)
	if err == nil {
		b.printRow(c, title, cmp.Or(lead, usualLead), all)
	}
	return all, err
}

func (b *bench) printRow(c contest, title string, target float64, all costs) {
	if b.open.Title != c.title {
		b.open = report.Table{Title: c.title, Columns: slices.Concat([]string{""}, b.among(c.names()...), []string{"Lead", "Target"})}
	}
	row, leads := []string{title}, []report.Estimate(nil)
	for _, name := range b.among(c.names()...) {
		if all[name] == nil {
			row = append(row, "")
			continue
		}
		row = append(row, c.figure.format(report.Median(all[name], c.figure.of)))
		if all[kedge] != nil && slices.Contains(c.rivals, name) {
			leads = append(leads, all.ratio(c.figure.of, name, kedge))
		}
	}
	if leads == nil {
		b.open.Add(append(row, "no rival", "")...)
	} else {
		lead := slices.MinFunc(leads, func(x, y report.Estimate) int { return cmp.Compare(x.Median, y.Median) })
		goal, shown := fmt.Sprintf("%gx", target), lead.String()
		if met := verdict(lead.Low >= target, lead.High >= target); met != yes {
			b.targets.Add(c.title+": "+title, "a lead of "+goal, shown, met)
			shown = "**" + shown + "**"
		}
		b.open.Add(append(row, shown, goal)...)
	}
	b.open.Print(b.out)
}

const yes = "yes"

// verdict takes whether a target is met at the worse end of an interval, and at the better.
func verdict(atWorst, atBest bool) string {
	switch {
	case atWorst:
		return yes
	case atBest:
		return "too close to call"
	}
	return "**no**"
}

// judge adds a row to the table of targets.
func (b *bench) judge(what, target, measured string, met bool) {
	b.targets.Add(what, target, measured, verdict(met, met))
}

// judgeCeiling records whether one contender's CPU per call is within a factor of another's, if both ran.
func (b *bench) judgeCeiling(what string, all costs, name, base string, most float64) {
	if all[name] != nil && all[base] != nil {
		ratio := all.ratio(cost.perCall, name, base)
		b.targets.Add(what, fmt.Sprintf("%s within %.3gx of %s", name, most, base), ratio.String(), verdict(ratio.High <= most, ratio.Low <= most))
	}
}

// printVariants prints the CPU per call of variants of Kedge, against the first's.
func (b *bench) printVariants(title string, names []string, all costs) {
	t := report.Table{Title: title, Columns: []string{"", "CPU per call", "Ratio"}}
	for _, name := range names {
		t.Add(name, report.Seconds(report.Median(all[name], cost.perCall)), all.ratio(cost.perCall, name, names[0]).String())
	}
	t.Print(b.out)
}
