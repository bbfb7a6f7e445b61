package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/report"
)

const (
	// A refusal should come within quickRefusal, and ten times the size should
	// cost at most linearCost times as much.
	quickRefusal = time.Second
	linearCost   = 15
)

// limitSuite tries the binary's limits, with its memory and time capped.
func limitSuite() suite {
	onTarget := func(try func(*bench, *target) error) func(*bench) error {
		return func(b *bench) error { return b.withTarget(func(t *target) error { return try(b, t) }) }
	}
	return suite{"limits", []workload{
		{"refusals", onTarget(refusals)},
		{"growth", onTarget(growth)},
		{"shares", shares},
		{"neighbours", neighbours},
		{"timeouts", onTarget(timeouts)},
	}}
}

// A trial is a request, and what its reply must say.
type trial struct {
	what, request string
	status        int
	says          string
}

func (t *target) trials(session string) []trial {
	sql := func(text string) string { return t.call(badCaller, "db_run_query", `{"sql":"`+text+`"}`) }
	const counting = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n) SELECT i FROM n"
	return []trial{
		{"A body of 17 MiB", t.call(badCaller, "echo", textOf(17<<20)), 413, "MaxBodyBytes"},
		{"Headers of 2 MiB", t.post(badCaller, "X: "+strings.Repeat("a", 2<<20)+"\r\n", ""), 431, "Too Large"},
		{"1,000 headers", t.post(badCaller, strings.Repeat("X: a\r\n", 1000), ""), 431, "Too Large"},
		{"A million levels", t.call(badCaller, "echo", strings.Repeat("[", 1e6)+strings.Repeat("]", 1e6)), 400, "max depth"},
		{"100,000 parameters", t.request(badCaller, "tools/list", "", list(1e5, `"p%d":0`)), 400, "1000"},
		{"100,000 unknown arguments", t.call(badCaller, "echo", "{"+list(1e5, `"p%d":0`)+"}"), 200, `"isError":true`},
		{"A batch of 100,000", t.post(badCaller, session, "["+list(1e5, `{"jsonrpc":"2.0","id":%d,"method":"ping"}`)+"]"), 400, "100"},
		{"100,000 subscriptions", t.request(badCaller, "subscriptions/listen", "", `"notifications":{"resourceSubscriptions":[`+list(1e5, `"worker+note://%d"`)+"]}"), 200, "10000"},
		{"A URI of 1 MiB", t.post(badCaller, session, message("resources/read", `"uri":"worker+note://`+strings.Repeat("a", 1<<20)+`"`)), 200, `"error"`},
		{"SQL of 2 MiB", sql("SELECT 1" + strings.Repeat(" + 1", 1<<19)), 200, `"isError":true`},
		{"30,000 CTEs", sql("WITH " + list(30_000, "c%d AS (SELECT 1)") + " SELECT 1"), 200, "too many CTEs"},
		{"Rows without end", sql(counting), 200, `"truncated":true`},
		{"A value of 900 MB", sql("SELECT randomblob(900000000)"), 200, `"isError":true`},
		{"A list with a `$ref` bomb", t.request(badCaller, "tools/list", "", ""), 200, `"name":"bomb"`},
		{"A call of that tool, left to its server to check", t.call(badCaller, "bomb", textOf(5)), 200, "aaaaa"},
		{"An upstream's line without end", t.call(badCaller, "babble", textOf(0)), 200, "failed"},
		{"An HTTP upstream's body without end", t.call(badCaller, "web_body", "{}"), 200, "failed"},
		{"An HTTP upstream's line without end", t.call(badCaller, "web_event", "{}"), 200, "failed"},
		{"An HTTP upstream's event of lines without end", t.call(badCaller, "web_lines", "{}"), 200, "failed"},
	}
}

func refusals(b *bench, t *target) error {
	session, err := t.session(badCaller, "2025-03-26")
	table := report.Table{Title: "Limits: past each", Columns: []string{"Request", "Status", "Answered in", "Peak memory so far"}}
	var slowest time.Duration
	for _, c := range t.trials(session) {
		began := time.Now()
		failure := t.want(c.request, c.status, c.says)
		took := time.Since(began)
		usage, usageErr := t.Usage()
		if failure = errors.Join(failure, usageErr); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", c.what, failure))
		}
		slowest = max(slowest, took)
		table.Add(c.what, strconv.Itoa(c.status), report.Seconds(took.Seconds()), report.Bytes(usage.Peak))
	}
	table.Print(b.out)
	b.judge("Limits: the slowest refusal", "under "+quickRefusal.String(), report.Seconds(slowest.Seconds()), slowest < quickRefusal)
	return err
}

func growth(b *bench, t *target) error {
	session, err := t.session(goodCaller, "2025-03-26")
	if err != nil {
		return err
	}
	table := report.Table{Title: "Limits: the replica's CPU at ten times the size", Columns: []string{"Size", "Usual", "Cost", "Ten times that", "Ratio"}}
	var worst float64
	for _, c := range []struct {
		what    string
		usual   int
		request func(n int) string
	}{
		{"Bytes of an argument and its result", 1e6, func(n int) string { return t.call(goodCaller, "echo", textOf(n)) }},
		{"Members of `params`", 99, func(n int) string { return t.request(goodCaller, "tools/list", "", list(n, `"p%d":0`)) }},
		{"Unknown arguments", 1000, func(n int) string { return t.call(goodCaller, "echo", "{"+list(n, `"p%d":0`)+"}") }},
		{"Calls in a batch", 10, func(n int) string {
			return t.post(goodCaller, session, "["+list(n, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{`+toolParams("echo", textOf(5))+`}}`)+"]")
		}},
		{"Rows of a result", 100, func(n int) string {
			return t.call(goodCaller, "db_run_query", fmt.Sprintf(`{"sql":"SELECT * FROM orders, products LIMIT %d"}`, n))
		}},
	} {
		usual, err1 := t.cost(b, c.request(c.usual))
		large, err2 := t.cost(b, c.request(10*c.usual))
		if err := errors.Join(err1, err2); err != nil {
			return fmt.Errorf("%s: %w", c.what, err)
		}
		worst = max(worst, large/usual)
		table.Add(c.what, report.Count(c.usual), report.Seconds(usual), report.Seconds(large), report.Times(large/usual))
	}
	table.Print(b.out)
	b.judge("Limits: cost at ten times the size", "at most "+report.Times(linearCost), report.Times(worst), worst <= linearCost)
	return nil
}

// cost returns the seconds of CPU that the replica spends on request.
func (t *target) cost(b *bench, request string) (float64, error) {
	err := t.want(request, http.StatusOK, `"result"`) // to warm up
	before, calls := t.CPU(), 0
	for began := time.Now(); err == nil && (calls == 0 || time.Since(began) < b.duration); calls++ {
		err = t.want(request, http.StatusOK, `"result"`)
	}
	return (t.CPU() - before).Seconds() / float64(calls), err
}

// timeouts waits for the replica to give up on clients that stall.
func timeouts(b *bench, t *target) error {
	ctx, cancel := context.WithTimeout(t.ctx, 70*time.Second)
	defer cancel()
	whole := t.post(badCaller, "", load.Serial)
	headers, err1 := t.send(ctx, whole[:30])
	body, err2 := t.send(ctx, whole[:len(whole)-1])
	stream, err3 := t.send(ctx, t.call(badCaller, "chatter", textOf(10_000)))
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	began := time.Now()
	table := report.Table{Title: "Limits: clients that stall", Columns: []string{"Client", "Found closed after"}}
	for _, c := range []struct {
		what  string
		conn  io.Reader
		limit time.Duration
	}{
		{"Stops within its headers", headers, 10 * time.Second},
		{"Reads nothing of a stream without end", stream, 35 * time.Second},
		{"Stops within its body", body, time.Minute},
	} {
		if c.conn == stream { // reading it sooner would keep it going
			time.Sleep(time.Until(began.Add(c.limit)))
		}
		_, _ = io.Copy(io.Discard, c.conn) // a reset is an end too
		if time.Since(began) > c.limit+3*time.Second {
			return fmt.Errorf("%s: still open after %v", c.what, c.limit)
		}
		table.Add(c.what, report.Seconds(time.Since(began).Seconds()))
	}
	table.Print(b.out)
	return nil
}
