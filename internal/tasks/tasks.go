// Package tasks runs calls in the background, for the protocol's tasks extension.
//
// A task is a record in the store, so any replica can report, answer or cancel
// it. A task that waits for an answer runs nowhere: the replica that receives
// the answer runs the call again.
package tasks

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// lifetime bounds an unfinished task, and retention how long a finished one is kept.
	lifetime, retention = 24 * time.Hour, time.Hour
	// Clients are asked to poll more slowly as a task grows older, within these.
	firstPoll, lastPoll = 50 * time.Millisecond, 2 * time.Second
)

// A Runner is one replica's share of the tasks. It is safe for concurrent use.
type Runner struct {
	node    *cluster.Node
	signals *cluster.Topic[signal]
	working *quota.Quota
	waiting waiting
	kept    *quota.Ledger

	mu      sync.Mutex
	running map[string]context.CancelFunc // by run
}

// A signal looks for a run and, if Cancel is set, cancels it.
type signal struct {
	Run    string `json:"run"`
	Cancel bool   `json:"cancel,omitempty"`
}

// From returns the Runner of the transport that made ctx, or nil if that cannot keep tasks.
func From(ctx context.Context) *Runner {
	node := cluster.FromContext(ctx)
	if node == nil || !node.HasStore() {
		return nil
	}
	return node.Once(func() *Runner {
		r := &Runner{node: node, working: quota.New(maxRunning, "running tasks"), running: map[string]context.CancelFunc{}}
		r.kept = quota.NewLedger(maxKept, retention, "bytes of finished tasks")
		r.waiting.join(node)
		r.signals = node.NewTopic("task", r.signal)
		return r
	})
}

func (r *Runner) signal(s signal) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	cancel, ok := r.running[s.Run]
	if !ok {
		return 0
	}
	if s.Cancel {
		cancel()
	}
	return 1
}

// Start has h serve req in the background, and returns the result that says so.
// Later requests about the task must hold scopes.
func (r *Runner) Start(ctx context.Context, req *mcp.Request, scopes []string, h mcp.Handler) (mcp.Object, error) {
	// With room for the largest result, a task that has begun seldom finds none.
	if err := r.kept.Check(req.Caller, jsonrpc.MaxSize); err != nil {
		return nil, fmt.Errorf("%w, each of which is kept for %v; try again later", err, retention)
	}
	now := time.Now().UTC()
	task := mcp.Task{
		ID: rand.Text(), Status: mcp.TaskWorking, Created: now, Updated: now,
		TTLMs: new(lifetime.Milliseconds()), PollIntervalMs: firstPoll.Milliseconds(),
	}
	run, err := r.reserve(ctx, keyOf(req.Caller, task.ID), req, weigh(req.Params))
	if err != nil {
		return nil, err
	}
	rec := &record{Version: recordVersion, Task: task, Scopes: scopes, Run: run.id, Method: req.Method, Params: req.Params}
	if _, err := r.save(ctx, run.key, nil, rec); err != nil {
		run.release()
		return nil, err
	}
	r.kept.Charge(req.Caller, recordSize)
	run.start(h, rec)
	result, err := mcp.NewObject(task)
	return result.With("resultType", jsonx.Quote(mcp.ResultTask)), err
}

// Handle serves the extension's methods. H runs a task whose questions are answered.
func (r *Runner) Handle(ctx context.Context, req *mcp.Request, h mcp.Handler) (mcp.Object, error) {
	if err := req.Client.Capabilities.CheckTasks(); err != nil {
		return nil, err
	}
	key := keyOf(req.Caller, req.Target())
	rec, _, err := r.load(ctx, key)
	switch {
	case err == nil:
		err = req.Require(rec.Scopes...)
	case req.Caller != nil && errors.Is(err, errUnknown):
		r.node.LogRefusal(req.Caller, "the task is gone, or is another caller's", "method", req.Method)
	}
	if err != nil {
		return nil, err
	}
	switch req.Method {
	case mcp.MethodUpdateTask:
		return nil, r.answer(ctx, key, req, h, weigh(rec.Params, rec.Answers, req.Params))
	case mcp.MethodCancelTask:
		return nil, r.cancel(ctx, key)
	}
	if rec, err = r.current(ctx, key, rec); err != nil {
		return nil, err
	}
	rec.Task.PollIntervalMs = min(max(time.Since(rec.Task.Created)/4, firstPoll), lastPoll).Milliseconds()
	task, err := mcp.NewObject(&rec.Task)
	if len(rec.result) > 0 {
		task = task.With("result", rec.result)
	}
	return task, err
}

// current fails a task that no replica is running any more.
func (r *Runner) current(ctx context.Context, key string, rec *record) (*record, error) {
	if rec.Task.Status != mcp.TaskWorking {
		return rec, nil
	}
	if found, err := r.signals.Find(ctx, signal{Run: rec.Run}); found || err != nil {
		return rec, nil //nolint:nilerr // in doubt, it is working; the next poll asks again
	}
	return r.change(ctx, key, func(now *record) bool {
		return now.Run == rec.Run && now.finish(mcp.TaskFailed, nil, errInterrupted)
	})
}

func (r *Runner) cancel(ctx context.Context, key string) error {
	var run string
	var waited bool
	_, err := r.change(ctx, key, func(rec *record) bool {
		run, waited = rec.Run, rec.Task.Status == mcp.TaskInputRequired
		return rec.finish(mcp.TaskCancelled, nil, nil)
	})
	if err == nil && waited {
		r.waiting.end(ctx, key)
	}
	if err == nil && run != "" {
		_, _ = r.signals.Find(ctx, signal{run, true}) // a run that misses it can no longer change the task
	}
	return err
}

// answer records answers to open questions and, after the last, resumes the task here.
func (r *Runner) answer(ctx context.Context, key string, req *mcp.Request, h mcp.Handler, weight int) error {
	answers, err := mcp.ParseObject(req.Params.Get("inputResponses"))
	if err != nil {
		return mcp.Errorf(mcp.CodeInvalidParams, "inputResponses must be an object: %v", err)
	}
	run, err := r.reserve(ctx, key, req, weight)
	if err != nil {
		return err
	}
	rec, err := r.change(ctx, key, func(rec *record) (changed bool) {
		for _, a := range answers {
			if _, open := rec.Task.Requests[a.Name]; open {
				delete(rec.Task.Requests, a.Name)
				_, name, _ := strings.Cut(a.Name, ":")
				rec.Answers, changed = rec.Answers.With(name, a.Value), true
			}
		}
		if changed && len(rec.Task.Requests) == 0 {
			rec.Task.Status, rec.Run = mcp.TaskWorking, run.id
		}
		return changed
	})
	if err != nil || rec.Run != run.id {
		run.release()
		return err
	}
	r.waiting.end(ctx, key)
	run.start(h, rec)
	return nil
}
