package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/child"
	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/report"
)

// sessionSuite finds what sessions and open streams cost at scale.
func sessionSuite() suite {
	return suite{"sessions", []workload{
		{"idle", idleSessions},
		{"redis", withRedis},
		{"fanout", fanout{title: "streams of 2025-11-25 sessions", sessions: true}.run},
		{"fanout-listen", fanout{title: "subscriptions/listen streams"}.run},
		{"abandoned", abandonedSessions},
	}}
}

// abandon leaves more and more sessions on a new server. It returns the live
// memory at the start, and when the number of sessions reaches each total.
func abandon(b *bench, name string, totals []int) (start float64, live []float64, err error) {
	s, err := b.serve(b.lab.Measured, name, load.InFlight, "-sessions")
	if err != nil {
		return 0, nil, err
	}
	err = b.profiled(name == kedge, s.Process, func() error {
		// The first batch pays for the connections, and for all that is made on first use.
		made := -load.InFlight
		for _, total := range append([]int{0}, totals...) {
			if err := s.Abandon(total-made, smallJob(true).call); err != nil {
				return err
			}
			bytes, err := s.LiveMemory()
			if err != nil {
				return err
			}
			made, live = total, append(live, bytes)
		}
		return nil
	})
	if err != nil {
		return 0, nil, err
	}
	return live[0], live[1:], nil
}

func idleSessions(b *bench) error {
	const target = 1000
	// Kedge caches 20,000 sessions at most, which flatters any total above that.
	totals := []int{b.scaled(5_000), b.scaled(15_000), b.scaled(50_000)}
	names := b.among(libraries...)
	all, err := interleave(b, names, func(name string) ([]float64, error) {
		start, each, err := abandon(b, name, totals)
		for i := range each {
			each[i] = (each[i] - start) / float64(totals[i])
		}
		return each, err
	})
	if err != nil {
		return err
	}
	t := report.Table{Title: "Sessions: live memory per idle session", Columns: []string{""}}
	for _, total := range totals {
		t.Columns = append(t.Columns, "Among "+report.Count(total))
	}
	for _, name := range names {
		row, worst := []string{name}, 0.0
		for i := range totals {
			bytes := report.Median(all[name], func(each []float64) float64 { return each[i] })
			row, worst = append(row, report.Bytes(bytes)), max(worst, bytes)
		}
		t.Add(row...)
		if name == kedge {
			b.judge(t.Title, "at most "+report.Bytes(target), report.Bytes(worst), worst <= target)
		}
	}
	t.Print(b.out)
	return nil
}

// abandonedSessions runs once, as it is long and its figures hardly vary.
func abandonedSessions(b *bench) error {
	// Steps of 62,500 catch a cache of round size at different points of its cycle.
	const steps, target = 16, 1.1
	if len(b.among(kedge)) == 0 {
		return nil
	}
	var totals []int
	for i := range steps {
		totals = append(totals, (i+1)*b.scaled(1_000_000/steps))
	}
	start, live, err := abandon(b, kedge, totals)
	if err != nil {
		return err
	}
	t := report.Table{
		Title:   "Sessions: Kedge's memory over " + report.Count(totals[steps-1]) + " abandoned sessions",
		Columns: []string{"Sessions", "Live memory"},
	}
	t.Add("0", report.Bytes(start))
	for quarter := range 4 {
		part := live[quarter*steps/4:][:steps/4]
		t.Add("Up to "+report.Count(totals[(quarter+1)*steps/4-1]), report.Bytes(slices.Min(part))+" to "+report.Bytes(slices.Max(part)))
	}
	t.Print(b.out)
	growth := slices.Max(live[steps/2:]) / slices.Max(live[:steps/2])
	b.judge(t.Title, "flat: second half at most "+report.Times(target)+" the first", report.Times(growth), growth <= target)
	return nil
}

func withRedis(b *bench) error {
	const title, target = "Sessions: small typed call to Kedge, by store", 1.1
	if len(b.among(kedge)) == 0 {
		return nil
	}
	redis, url, err := b.lab.StartRedis()
	if err != nil {
		return err
	}
	defer redis.Stop()
	names := []string{"memory", "redis"}
	all, err := b.compare(title, names, func(name string) (*subject, error) {
		s, err := smallJob(true).overHTTP(b, b.lab.Measured, "kedge-store", "-store", map[string]string{"memory": name, "redis": url}[name])
		if err == nil {
			s.profiled = name == "redis"
		}
		return s, err
	})
	if err == nil {
		b.printVariants(title, names, all)
		b.judgeCeiling(title, all, "redis", "memory", target)
	}
	return err
}

// A fanout adds one tool, and times the news to the last of many open streams.
type fanout struct {
	title    string
	sessions bool
}

type delivery struct{ seconds, bytesPerStream float64 }

func (f fanout) run(b *bench) error {
	const target = 1.0
	n, names := b.scaled(10_000), b.among(libraries...)
	all, err := interleave(b, names, func(name string) (delivery, error) { return f.measure(b, name, n) })
	if err != nil {
		return err
	}
	t := report.Table{
		Title:   "Sessions: one change to " + report.Count(n) + " " + f.title,
		Columns: []string{"", "Until the last has it", "Live memory per stream"},
	}
	for _, name := range names {
		seconds := report.Median(all[name], func(d delivery) float64 { return d.seconds })
		bytes := report.Median(all[name], func(d delivery) float64 { return d.bytesPerStream })
		t.Add(name, report.Seconds(seconds), report.Bytes(bytes))
		if name == kedge {
			b.judge(t.Title, "within "+report.Seconds(target), report.Seconds(seconds), seconds <= target)
		}
	}
	t.Print(b.out)
	return nil
}

func (f fanout) measure(b *bench, name string, n int) (d delivery, err error) {
	s, err := b.serve(b.lab.Measured, name, 0, fmt.Sprint("-sessions=", f.sessions))
	if err != nil {
		return d, err
	}
	before, err := s.LiveMemory()
	if err != nil {
		return d, err
	}
	streams, err := load.Listen(s.address, n, f.sessions)
	if err != nil {
		return d, err
	}
	defer streams.Close()
	after, err := s.LiveMemory()
	if err != nil {
		return d, err
	}
	d.bytesPerStream = (after - before) / float64(n)
	err = b.profiled(name == kedge, s.Process, func() error {
		start := time.Now()
		if _, err := s.Order(child.Change); err != nil {
			return err
		}
		err := streams.Changed()
		d.seconds = time.Since(start).Seconds()
		return err
	})
	return d, err
}
