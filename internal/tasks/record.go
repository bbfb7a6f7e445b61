package tasks

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

const recordVersion = 1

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

func (rec *record) expires() time.Time {
	return rec.Task.Created.Add(time.Duration(*rec.Task.TTLMs) * time.Millisecond)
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

// park makes the task wait for answers. Keys carry the round, since the
// extension forbids using one twice.
func (rec *record) park(in mcp.InputRequired) {
	rec.Round++
	rec.Run, rec.State, rec.Answers = "", in.State, nil
	rec.Task.Status, rec.Task.Message, rec.Task.Requests = mcp.TaskInputRequired, "", map[string]mcp.InputRequest{}
	for key, q := range in.Requests {
		rec.Task.Requests[fmt.Sprintf("%d:%s", rec.Round, key)] = q
	}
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
