package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/report"
)

// shares has one caller take all that it can of something, and then serves another.
func shares(b *bench) (err error) {
	table := report.Table{Title: "Limits: one caller takes all it can", Columns: []string{"Of", "Outcome"}}
	for _, c := range []struct {
		what string
		take func(*target) (string, error)
	}{
		{"Database connections", takeQueries},
		{"Children, of 8", takeChildren},
		{"Connections, with " + report.Count(filesCap) + " open files", takeConnections},
		{"Log lines", takeLog},
	} {
		failure := b.withTarget(func(t *target) error {
			outcome, err := c.take(t)
			table.Add(c.what, outcome)
			return err
		})
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", c.what, failure))
		}
	}
	table.Print(b.out)
	return err
}

func takeQueries(t *target) (string, error) {
	const running, waiting = 16, 1000
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	replies := make(chan error, running+waiting+1)
	for range cap(replies) {
		go func() {
			replies <- (&target{t.Replica, ctx}).want(endlessQuery(t), http.StatusOK, "1000 calls waiting")
		}()
	}
	return fmt.Sprintf("Query %s is refused; another caller's runs", report.Count(cap(replies))), errors.Join(<-replies, countsOrders(t))
}

func takeChildren(t *target) (string, error) {
	call := func(caller, says string) error {
		session, err := t.session(caller, load.SessionRevision)
		return errors.Join(err, t.want(t.post(caller, session, message("tools/call", toolParams("apart_echo", textOf(5)))), http.StatusOK, says))
	}
	for range 4 {
		if err := call(badCaller, "aaaaa"); err != nil {
			return "", err
		}
	}
	return "The fifth is refused; another caller gets one", errors.Join(call(badCaller, "its share"), call(goodCaller, "aaaaa"))
}

func takeConnections(t *target) (string, error) {
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	if err := t.hold(ctx, filesCap+100, ""); err != nil {
		return "", err
	}
	began := time.Now()
	err := t.serves(goodCaller)
	took := time.Since(began)
	if log := t.LogTail(); !strings.Contains(log, "at the limit of connections") || strings.Contains(log, "too many open files") {
		err = errors.Join(err, errors.New("the replica did not stop at its own limit"))
	}
	return "Unused ones give way; another caller is served in " + report.Seconds(took.Seconds()), err
}

func takeLog(t *target) (string, error) {
	const requests, allowance = 2000, 1000
	began := time.Now()
	for range requests {
		if _, err := t.exchange(t.post("stranger", "X-Ms-Correlation-Id: 7\r\n", load.Serial)); err != nil {
			return "", err
		}
	}
	log, err := os.ReadFile(t.Log)
	lines := bytes.Count(log, []byte("correlation_id"))
	if lines < allowance || float64(lines) > allowance*(1+time.Since(began).Minutes()) {
		err = errors.Join(err, fmt.Errorf("%d lines were logged", lines))
	}
	return fmt.Sprintf("%s lines for %s correlation ids", report.Count(lines), report.Count(requests)), err
}
