// Package tasks runs calls in the background, for the protocol's tasks extension.
//
// A task is a record in the store, so any replica can report, answer or cancel
// it. A task that waits for an answer runs nowhere: the replica that receives
// the answer runs the call again.
package tasks

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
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
	recordVersion = 1
	// lifetime bounds an unfinished task, and retention how long a finished one is kept.
	lifetime, retention = 24 * time.Hour, time.Hour
	// Clients are asked to poll more slowly as a task grows older, within these.
	firstPoll, lastPoll = 50 * time.Millisecond, 2 * time.Second
)

// A record is a task as it is stored.
type record struct {
	Version int      `json:"v"`
	Task    mcp.Task `json:"task"`
	// Scopes are what it takes to see or touch the task.
	Scopes []string `json:"scopes,omitempty"`
	// Run names the run that may change a working task.
	Run string `json:"run,omitempty"`
	// The rest is what a further run needs.
	Method  string     `json:"method,omitempty"`
	Params  mcp.Object `json:"params,omitempty"`
	Round   int        `json:"round,omitempty"`
	State   string     `json:"state,omitempty"`
	Answers mcp.Object `json:"answers,omitempty"`

	// result follows the rest on a line of its own, so that no poll parses it.
	result []byte
}

var newline = []byte("\n")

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

// finish ends a task, and reports false if it has ended already.
func (rec *record) finish(status mcp.TaskStatus, result []byte, failure *mcp.Error) bool {
	t := rec.Task
	if t.Status != mcp.TaskWorking && t.Status != mcp.TaskInputRequired {
		return false
	}
	t.Status, t.Error, t.Requests, t.Message = status, failure, nil, ""
	t.TTLMs = new((time.Since(t.Created) + retention).Milliseconds())
	if failure != nil {
		t.Message = failure.Message
	}
	*rec = record{Version: recordVersion, Task: t, Scopes: rec.Scopes, result: result}
	return true
}

// keyOf makes the caller part of a task's key, so that nobody else finds it.
func keyOf(caller *mcp.Caller, id string) string {
	return fmt.Sprintf("task/%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", caller.Identity(), id)))
}

var errUnknown error = mcp.Errorf(mcp.CodeInvalidParams, "there is no such task; one is kept for %v after it ends", retention)

func (r *Runner) load(ctx context.Context, key string) (*record, []byte, error) {
	data, err := r.node.Get(ctx, key)
	if err != nil {
		return nil, nil, err
	}
	if data == nil {
		return nil, nil, errUnknown
	}
	head, result, _ := bytes.Cut(data, newline)
	rec := &record{result: result}
	if err := jsonx.Unmarshal(head, rec); err != nil || rec.Version != recordVersion || rec.Task.TTLMs == nil {
		return nil, nil, fmt.Errorf("the task is not in format %d; a newer Kedge may have written it", recordVersion)
	}
	return rec, data, nil
}

func (rec *record) expires() time.Time {
	return rec.Task.Created.Add(time.Duration(*rec.Task.TTLMs) * time.Millisecond)
}

func (r *Runner) save(ctx context.Context, key string, old []byte, rec *record) (bool, error) {
	data, err := jsonx.Marshal(rec)
	if err != nil {
		return false, err
	}
	if len(rec.result) > 0 {
		data = bytes.Join([][]byte{data, rec.result}, newline)
	}
	return r.node.Swap(ctx, key, old, data, max(time.Until(rec.expires()), time.Second))
}

// change applies edit, which reports whether it changed anything, and returns the task as it then is.
func (r *Runner) change(ctx context.Context, key string, edit func(*record) bool) (*record, error) {
	const attempts = 100
	for range attempts {
		rec, old, err := r.load(ctx, key)
		if err != nil || !edit(rec) {
			return rec, err
		}
		rec.Task.Updated = time.Now().UTC()
		if saved, err := r.save(ctx, key, old, rec); saved || err != nil {
			return rec, err
		}
	}
	return nil, errors.New("the task is changing too fast; try again")
}
