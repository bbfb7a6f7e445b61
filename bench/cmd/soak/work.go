package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/proc"
	"github.com/kedge-mcp/kedge/bench/internal/report"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/mcp"
)

// The drifter's children start on the restarted replica, and are lost with it.
// The other callers' children live on the lasting one.
const drifter = "drifter"

var callers = []string{"first", "second", "third", drifter}

// work goes through the jobs in each era, on each replica in turn.
func (s *soak) work(ctx context.Context, caller string, pace time.Duration) {
	for round := 0; ; round++ {
		replica := s.lasting
		if (round%2 == 1) != (caller == drifter) {
			replica = s.restarted
		}
		for _, revision := range []string{load.SessionRevision, load.StatelessRevision} {
			for _, j := range jobs {
				if !pause(ctx, pace) {
					return
				}
				before := s.upheavals.Load()
				err := visit(replica, caller, revision, j)
				upset := before%2 == 1 || s.upheavals.Load() != before
				if err != nil {
					err = fmt.Errorf("%s, %s, %s: %w", j.name, caller, revision, err)
				}
				s.tally.add(j.name, err, caller == drifter || upset && replica == s.restarted)
			}
		}
	}
}

// visit does a job with a client and connections of its own.
func visit(replica *proc.Replica, caller, revision string, j job) error {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	transport := new(http.Transport)
	defer transport.CloseIdleConnections()
	httpClient := &http.Client{Transport: transport}
	if j.abandons {
		httpClient.Transport = neverDeleting{transport}
	}
	c, err := client.Dial(ctx, replica.URL(), &client.Options{
		Revision: revision, HTTPClient: httpClient, Logger: slog.New(slog.DiscardHandler),
		Header: http.Header{"Authorization": {"Bearer " + proc.Key(caller)}},
		Elicit: func(_ context.Context, q mcp.ElicitParams) (mcp.ElicitResult, error) {
			content, err := mcp.NewObject(note{q.Message})
			return mcp.ElicitResult{Action: "accept", Content: content}, err
		},
	})
	if err != nil {
		return err
	}
	defer c.Close()
	return j.do(ctx, c, string(load.NextSerial(nil)))
}

// neverDeleting leaves a session for the idle timeout to end.
type neverDeleting struct{ http.RoundTripper }

func (t neverDeleting) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodDelete {
		return nil, http.ErrNotSupported
	}
	return t.RoundTripper.RoundTrip(r)
}

// A tally counts the outcomes of each job.
type tally struct {
	mu                    sync.Mutex
	done, excused, failed map[string]int
}

// add excuses a failure that a restart explains.
func (t *tally) add(job string, err error, excusable bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.done == nil {
		t.done, t.excused, t.failed = map[string]int{}, map[string]int{}, map[string]int{}
	}
	switch {
	case err == nil:
		t.done[job]++
	case excusable:
		t.excused[job]++
	default:
		if t.failed[job]++; t.failed[job] <= 3 {
			log.Print(err)
		}
	}
}

func (t *tally) judge() (err error) {
	table := report.Table{Title: "Jobs", Columns: []string{"Job", "Done", "Cut off by a restart", "Failed"}}
	for _, j := range jobs {
		done, failed := t.done[j.name], t.failed[j.name]
		table.Add(j.name, report.Count(done), report.Count(t.excused[j.name]), report.Count(failed))
		if done == 0 || failed > 0 {
			err = errors.Join(err, fmt.Errorf("the job %q was done %d times and failed %d", j.name, done, failed))
		}
	}
	table.Print(os.Stdout)
	return err
}
