package tasks

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// maxRunning bounds the tasks at work on one replica.
	maxRunning = 10_000
	// A task counts once more against a bound for each this many bytes that it keeps.
	bytesPerTask = 8 << 10
	// maxKept bounds the bytes of finished tasks that one replica leaves in the
	// store, and recordSize is what a task takes there besides its outcome.
	maxKept, recordSize = 256 << 20, 400
	// reportEvery is how often progress is written to the store.
	reportEvery = 500 * time.Millisecond
)

var errInterrupted = mcp.Errorf(mcp.CodeInternal, "the replica that ran this task stopped before it finished; it may have had some of its effect")

// A run is one stretch of a task's work, up to its result or its next questions.
type run struct {
	*Runner
	id, key string
	weight  int
	req     mcp.Request
	ctx     context.Context
	stop    context.CancelFunc
	message atomic.Pointer[string] // the latest progress, until it is stored
}

// weigh returns how many tasks one that keeps these counts as.
func weigh(kept ...mcp.Object) int { return 1 + slices.Concat(kept...).Size()/bytesPerTask }

// reserve announces a run before any record names it, so that a task never
// looks abandoned while it starts. The run outlives ctx but keeps its values.
func (r *Runner) reserve(ctx context.Context, key string, from *mcp.Request, weight int) (*run, error) {
	if err := r.working.Take(from.Caller, weight); err != nil {
		return nil, fmt.Errorf("%w; try again later", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	run := &run{Runner: r, id: rand.Text(), key: key, weight: weight}
	run.req = mcp.Request{Client: from.Client, Caller: from.Caller, Local: from.Local, OnNotify: run.notice}
	run.req.Meta = from.Meta.With(mcp.MetaProgressToken, []byte("0"))
	run.ctx, run.stop = context.WithCancel(context.WithoutCancel(ctx))
	r.running[run.id] = run.stop
	r.node.Begin()
	return run, nil
}

func (r *run) release() {
	r.stop()
	r.working.Release(r.req.Caller, r.weight)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.running, r.id)
	r.node.End()
}

// notice turns progress into the task's status message.
func (r *run) notice(n mcp.Notification) error {
	var p mcp.Progress
	if n.Method == mcp.NotifyProgress && n.Params.Decode(&p) == nil {
		count := fmt.Sprint(p.Progress)
		if p.Total > 0 {
			count += fmt.Sprint(" of ", p.Total)
		}
		r.message.Store(new(cmp.Or(p.Message, count)))
	}
	return nil
}

func (r *run) start(h mcp.Handler, rec *record) {
	r.req.Method, r.req.Params = rec.Method, rec.Params
	if rec.Round > 0 {
		r.req.Params = mcp.InputRequired{State: rec.State}.Answered(rec.Params, rec.Answers)
	}
	started := r.node.Go(func(replica context.Context) {
		defer r.release()
		outcome := r.afford(r.watch(replica, h, rec.expires()))
		// The outcome exists nowhere else, so it is offered until the store takes it.
		for errors.Is(r.store(outcome), cluster.ErrUnavailable) && time.Until(rec.expires()) > 0 && pace.Sleep(replica, time.Second) == nil {
		}
	})
	if !started {
		r.release() // the first poll reports it
	}
}

// watch runs the call and keeps its progress in the store. It does not wait for
// a Handler that ignores its context.
func (r *run) watch(replica context.Context, h mcp.Handler, deadline time.Time) *jsonrpc.Message {
	ctx, cancel := context.WithDeadline(r.ctx, deadline)
	defer cancel()
	done := make(chan *jsonrpc.Message, 1)
	go func() {
		defer func() {
			if p := recover(); p != nil {
				r.node.Log.Error("panic in a task", "target", r.req.Target(), "panic", p, "stack", string(debug.Stack()))
				done <- jsonrpc.Response(nil, nil, errors.New("the server failed on this task; its log has the details"))
			}
		}()
		result, err := h.Handle(ctx, &r.req)
		done <- jsonrpc.Response(nil, result, err)
	}()
	ticker := time.NewTicker(reportEvery)
	defer ticker.Stop()
	for {
		select {
		case outcome := <-done:
			return outcome
		case <-ctx.Done():
			return jsonrpc.Response(nil, nil, fmt.Errorf("the task did not finish within %v", lifetime)) // a cancelled one has its status already
		case <-replica.Done():
			return jsonrpc.Response(nil, nil, errInterrupted)
		case <-ticker.C:
			if message := r.message.Swap(nil); message != nil {
				_ = r.edit(func(rec *record) { rec.Task.Message = *message }) // a later one will do
			}
		}
	}
}

// edit changes the task if it is still this run's, and stops the run if not.
func (r *run) edit(edit func(*record)) error {
	_, err := r.change(context.WithoutCancel(r.ctx), r.key, func(rec *record) bool {
		if rec.Run != r.id {
			r.stop()
			return false
		}
		edit(rec)
		return true
	})
	return err
}

// afford charges the caller for an outcome that will be kept, or returns the
// failure that takes its place.
func (r *run) afford(outcome *jsonrpc.Message) *jsonrpc.Message {
	size := outcome.Result.Size()
	if failure := outcome.Error; failure != nil {
		size = 2*len(failure.Message) + len(failure.Data) // it is the task's status message too
	}
	switch err := r.kept.Check(r.req.Caller, size); {
	case size > jsonrpc.MaxSize: // a store might refuse it for ever, and no client would read it
		return jsonrpc.Response(nil, nil, mcp.Errorf(mcp.CodeInternal, "the task ran, but its result is over the limit of %d MiB", jsonrpc.MaxSize>>20))
	case mcp.NeedsInput(outcome.Result):
		return outcome
	case err != nil && size > recordSize:
		return jsonrpc.Response(nil, nil, mcp.Errorf(mcp.CodeInternal, "the task ran, but its result cannot be kept: %v", err))
	}
	r.kept.Charge(r.req.Caller, size)
	return outcome
}

func (r *run) store(outcome *jsonrpc.Message) error {
	return r.edit(func(rec *record) {
		var in mcp.InputRequired
		switch {
		case outcome.Error != nil:
			rec.finish(mcp.TaskFailed, nil, outcome.Error)
		case !mcp.NeedsInput(outcome.Result):
			rec.finish(mcp.TaskCompleted, outcome.Result.With("resultType", jsonx.Quote(mcp.ResultComplete)).JSON(), nil)
		case rec.Round == quota.MaxRounds || outcome.Result.Decode(&in) != nil || len(in.Requests) == 0:
			rec.finish(mcp.TaskFailed, nil, mcp.Errorf(mcp.CodeInternal, "the task's questions are not valid, or went on for more than %d rounds", quota.MaxRounds))
		default:
			if err := r.waiting.add(r.key, wait{r.req.Caller, weigh(rec.Params, outcome.Result), rec.expires()}); err != nil {
				rec.finish(mcp.TaskFailed, nil, mcp.Errorf(mcp.CodeInternal, "%v; answer or cancel some", err))
				return
			}
			rec.park(in)
		}
	})
}
