package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// A server's interval between polls is kept within these.
	minPoll, maxPoll = 20 * time.Millisecond, time.Minute
	// maxFailures bounds the requests about a task that may fail in a row to reach the server.
	maxFailures = 10
	// abandonTime bounds the attempt to cancel a task whose caller has gone.
	abandonTime = 2 * time.Second
)

// StartTask calls a tool, and lets the server run it in the background. The
// task's ID is all that it takes to wait for it later, from any process of the
// same caller. A server that answers at once gives a completed task with no ID.
//
// [Client.CallTool] does without a task unless the tool requires one, and then
// waits for it.
func (c *Client) StartTask(ctx context.Context, tool string, args any) (*mcp.Task, error) {
	params, err := toolParams(tool, args)
	if err != nil {
		return nil, err
	}
	result, err := c.doWithTasks(ctx, mcp.MethodCallTool, params)
	if err != nil {
		return nil, err
	}
	return taskOf(result)
}

// Task returns the present state of the task with the given id.
func (c *Client) Task(ctx context.Context, id string) (*mcp.Task, error) {
	result, err := c.doWithTasks(ctx, mcp.MethodGetTask, taskParams(id))
	return decode[mcp.Task](mcp.MethodGetTask, result.Without("resultType"), err)
}

// CancelTask asks the server to stop a task. It may have finished already.
func (c *Client) CancelTask(ctx context.Context, id string) error {
	_, err := c.doWithTasks(ctx, mcp.MethodCancelTask, taskParams(id))
	return err
}

// WaitTask polls a task until it ends, answering its questions from [Options].
// Only the ID of task need be set. Its status messages count as progress. If
// ctx ends first, the task goes on.
func (c *Client) WaitTask(ctx context.Context, task *mcp.Task) (*mcp.ToolResult, error) {
	result, err := c.await(ctx, task)
	return decode[mcp.ToolResult](mcp.MethodCallTool, result, err)
}

// settle returns result or, if that is a task, the task's result. Nobody else
// knows of the task, so it is cancelled if the wait fails.
func (c *Client) settle(ctx context.Context, result mcp.Object) (mcp.Object, error) {
	if !isTask(result) {
		return result, nil
	}
	task, err := taskOf(result)
	if err != nil {
		return nil, err
	}
	if result, err = c.await(ctx, task); err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abandonTime)
		defer cancel()
		_ = c.CancelTask(ctx, task.ID) // otherwise it ends in its own time
	}
	return result, err
}

func (c *Client) await(ctx context.Context, task *mcp.Task) (mcp.Object, error) {
	w := taskWatch{client: c, id: task.ID, answered: map[string]bool{}}
	for {
		var err error
		switch {
		case task.Status == mcp.TaskCompleted && (task.Result != nil || w.polls > 0):
			return task.Result, nil
		case task.Status == mcp.TaskFailed:
			err = cmp.Or(task.Error, mcp.Errorf(mcp.CodeInternal, "the task failed: %s", task.Message))
		case task.Status == mcp.TaskCancelled:
			err = errors.New("the task was cancelled")
		default:
			task, err = w.next(ctx, task)
		}
		if err != nil {
			return nil, &Error{Op: mcp.MethodCallTool, Err: err} // never safe to retry: it has started
		}
	}
}

// A taskWatch is what one wait remembers between polls.
type taskWatch struct {
	client   *Client
	id       string
	answered map[string]bool
	message  string
	polls    int
}

// next acts on the task's state, and returns the state after it.
func (w *taskWatch) next(ctx context.Context, task *mcp.Task) (*mcp.Task, error) {
	if report := progressFrom(ctx); report != nil && task.Message != w.message && task.Message != "" {
		report(mcp.Progress{Progress: float64(w.polls), Message: task.Message})
	}
	w.message = task.Message
	if err := w.answer(ctx, task); err != nil {
		return nil, err
	}
	pause := time.Duration(min(max(cmp.Or(task.PollIntervalMs, 1000), minPoll.Milliseconds()), maxPoll.Milliseconds())) * time.Millisecond
	if task.Status == "" && w.polls == 0 { // the caller gave only its id
		pause = 0
	}
	w.polls++
	err := persist(ctx, pause, func() (err error) {
		task, err = w.client.Task(ctx, w.id)
		return err
	})
	return task, err
}

// persist makes a request after a pause, and again while it fails to reach the
// server. It must be one that does nothing twice.
func persist(ctx context.Context, pause time.Duration, request func() error) error {
	for failures := 0; ; failures++ {
		if err := pace.Sleep(ctx, pause); err != nil {
			return err
		}
		err := request()
		if failed, _ := errors.AsType[*Error](err); failed == nil || errorCode(err) != 0 && failed.Status < 500 {
			return err
		}
		if failures+1 == maxFailures {
			return fmt.Errorf("%d attempts in a row did not reach the task: %w", maxFailures, err)
		}
		pause = pace.Backoff(failures)
	}
}

func (w *taskWatch) answer(ctx context.Context, task *mcp.Task) error {
	open := maps.Clone(task.Requests)
	maps.DeleteFunc(open, func(key string, _ mcp.InputRequest) bool { return w.answered[key] })
	if len(open) == 0 {
		return nil
	}
	if len(w.answered)+len(open) > maxQuestions {
		return fmt.Errorf("the task asks more than %d questions", maxQuestions)
	}
	answers, err := w.client.answerAll(ctx, open)
	if err != nil {
		return err
	}
	for key := range open {
		w.answered[key] = true
	}
	return persist(ctx, 0, func() error { // a server ignores the answer to a question that is no longer open
		_, err := w.client.doWithTasks(ctx, mcp.MethodUpdateTask, taskParams(w.id).With("inputResponses", answers.JSON()))
		return err
	})
}

func taskParams(id string) mcp.Object { return mcp.Object{{Name: "taskId", Value: jsonx.Quote(id)}} }

func isTask(result mcp.Object) bool {
	return string(result.Get("resultType")) == `"`+mcp.ResultTask+`"`
}

func taskOf(result mcp.Object) (*mcp.Task, error) {
	if !isTask(result) {
		return &mcp.Task{Status: mcp.TaskCompleted, Result: append(mcp.Object{}, result...)}, nil
	}
	return decode[mcp.Task](mcp.MethodCallTool, result.Without("resultType"), nil)
}

// requiresTask reports whether err refuses a call only for want of the extension.
func requiresTask(err error) bool {
	refusal, ok := errors.AsType[*mcp.Error](err)
	if !ok || refusal.Code != mcp.CodeMissingCapability {
		return false
	}
	data, _ := mcp.ParseObject(refusal.Data)
	return data.Object("requiredCapabilities").Object("extensions").Get(mcp.ExtensionTasks) != nil
}

// offerTasks declares the extension on one request, which the stateless era
// allows. Such a request brings its own capabilities, as a relayed one does.
func (c *Client) offerTasks(req *mcp.Request) purpose {
	if !revision.Revision(c.Revision()).Stateless() {
		return forUser
	}
	req.Client.Capabilities = c.opts.capabilities
	req.Client.Capabilities.Extensions = c.opts.capabilities.Extensions.With(mcp.ExtensionTasks, []byte("{}"))
	return forRelay
}
