package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/report"
)

// unnoticed is how much a bad caller may add to the median call of a good one.
const unnoticed = 2 * time.Millisecond

// A nuisance begins to misbehave, and goes on until ctx ends.
type nuisance struct {
	what  string
	begin func(ctx context.Context, t *target) error
	// good is the good caller's call, if that is not the usual small one.
	good func(*target) error
}

func nuisances(b *bench) []nuisance {
	holding := func(n int, text func(*target) string) func(context.Context, *target) error {
		return func(ctx context.Context, t *target) error { return t.hold(ctx, b.scaled(n), text(t)) }
	}
	return []nuisance{
		{what: "2,000 requests that stop within their headers", begin: holding(2000, func(*target) string { return "POST /mcp HTTP/1.1\r\n" })},
		{what: "100 bodies of 15 MB that lack their last byte", begin: holding(100, func(t *target) string {
			whole := t.call(badCaller, "echo", textOf(15e6))
			return whole[:len(whole)-1]
		})},
		{what: "100 replies of 15 MB that are never read", begin: holding(100, func(t *target) string { return t.call(badCaller, "echo", textOf(15e6)) })},
		{what: "200 streams without end that are never read", begin: holding(200, func(t *target) string { return t.call(badCaller, "chatter", textOf(10_000)) })},
		{what: "2,000 calls that never return", begin: holding(2000, func(t *target) string { return t.call(badCaller, "hang", textOf(5)) })},
		{what: "A flood of sessions", begin: flooding(func(t *target) string { return t.initialize(badCaller, load.SessionRevision) })},
		{what: "A flood of wrong keys", begin: flooding(func(t *target) string { return t.call("stranger", "echo", textOf(5)) })},
		{what: "A flood of calls", begin: flooding(func(t *target) string { return t.call(badCaller, "echo", textOf(5)) })},
		{what: "1 query without end", begin: holding(1, endlessQuery)},
		{what: "40 queries without end", begin: holding(40, endlessQuery)},
		{what: "40 queries without end, beside a query", begin: holding(40, endlessQuery), good: countsOrders},
		{what: "A flood of searches, beside a search", begin: flooding(func(t *target) string {
			return t.call(badCaller, "docs_search_documents", `{"query":"`+commonWords+`"}`)
		}), good: func(t *target) error {
			return t.want(t.call(goodCaller, "docs_search_documents", `{"query":"berth7"}`), http.StatusOK, "7.md")
		}},
	}
}

func endlessQuery(t *target) string {
	return t.call(badCaller, "db_run_query", `{"sql":"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n) SELECT max(i) FROM n"}`)
}

func countsOrders(t *target) error {
	return t.want(t.call(goodCaller, "db_run_query", `{"sql":"SELECT count(*) FROM orders"}`), http.StatusOK, "[[120]]")
}

// flooding keeps as many requests in flight as the other suites do.
func flooding(request func(*target) string) func(context.Context, *target) error {
	return func(ctx context.Context, t *target) error {
		flooded, text := &target{t.Replica, ctx}, request(t)
		for range load.InFlight {
			go func() {
				for ctx.Err() == nil {
					_, _ = flooded.exchange(text) // what counts is how the other caller fares
				}
			}()
		}
		return nil
	}
}

// neighbours times one caller's small calls while another misbehaves.
func neighbours(b *bench) (err error) {
	table := report.Table{Title: "Limits: a good caller beside a bad one", Columns: []string{"The bad caller", "Median call before", "Meanwhile", "Slowest", "Peak memory"}}
	for _, n := range nuisances(b) {
		if n.good == nil {
			n.good = func(t *target) error { return t.serves(goodCaller) }
		}
		failure := b.withTarget(func(t *target) error {
			ctx, cancel := context.WithCancel(t.ctx)
			defer cancel()
			quiet, err := t.timeCalls(n.good, b.duration*2/3)
			if err := errors.Join(err, n.begin(ctx, t)); err != nil {
				return err
			}
			time.Sleep(b.duration)
			times, err := t.timeCalls(n.good, 4*b.duration)
			usage, usageErr := t.Usage()
			if err := errors.Join(err, usageErr); err != nil {
				return err
			}
			alone, median := quiet[len(quiet)/2], times[len(times)/2]
			table.Add(n.what, report.Seconds(alone.Seconds()), report.Seconds(median.Seconds()), report.Seconds(times[len(times)-1].Seconds()), report.Bytes(usage.Peak))
			b.judge("Limits: "+n.what, "adds under "+unnoticed.String(), report.Seconds((median - alone).Seconds()), median-alone < unnoticed)
			return nil
		})
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", n.what, failure))
		}
	}
	table.Print(b.out)
	return err
}

// timeCalls returns, in order, how long the good caller's calls took.
func (t *target) timeCalls(call func(*target) error, duration time.Duration) (times []time.Duration, err error) {
	for end := time.Now().Add(duration); err == nil && (times == nil || time.Now().Before(end)); time.Sleep(5 * time.Millisecond) {
		began := time.Now()
		err = call(t)
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	return times, err
}
