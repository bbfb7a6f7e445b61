package kedge_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

const canPoll = `{"elicitation":{},"extensions":{"` + mcp.ExtensionTasks + `":{}}}`

// startTask returns the parameters that name the new task.
func startTask(t *testing.T, w web, params string) string {
	t.Helper()
	r := w.ask("tools/call", params, canPoll).is(t, 200, `"status":"working"`, `"resultType":"task"`)
	return fmt.Sprintf(`{"taskId":%s}`, r.last(t).Object("result").Get("taskId"))
}

func TestTasks(t *testing.T) {
	start := func(t *testing.T) (s *shop, a, b web) {
		s = newShop(nil)
		a, b = replicas(t, s, s)
		return s, a, b
	}
	bubble(t, "are polled on any replica, by their caller alone", func(t *testing.T) {
		_, a, b := start(t)
		task := startTask(t, a, callWait(3))
		pass(1700 * time.Millisecond)
		b.ask("tasks/get", task, canPoll).is(t, 200, `"status":"working","statusMessage":"1 of 3"`)
		b.with("User", "other").ask("tasks/get", task, canPoll).is(t, 200, "no such task")
		b.with("User", "other").ask("tasks/cancel", task, canPoll).is(t, 200, "no such task")
		b.ask("tasks/get", task, "{}").is(t, 400, "-32021")
		pass(2 * time.Second)
		b.ask("tasks/get", task, canPoll).is(t, 200, `"status":"completed"`, "waited 3")
		pass(61 * time.Minute)
		b.ask("tasks/get", task, canPoll).is(t, 200, "no such task")
	})
	bubble(t, "are cancelled on any replica", func(t *testing.T) {
		s, a, b := start(t)
		task := startTask(t, a, callWait(9))
		b.ask("tasks/cancel", task, canPoll).is(t, 200, `"resultType":"complete"`)
		lacks(t, a.ask("tasks/get", task, canPoll).is(t, 200, `"status":"cancelled"`).text(), "too late")
		equal(t, s.cancelled.Load(), 1)
	})
	bubble(t, "that wait for an answer outlive their replica", func(t *testing.T) {
		s, a, b := start(t)
		task := startTask(t, a, callRefund)
		equal(t, a.handler.Shutdown(t.Context()), nil)
		b.ask("tasks/get", task, canPoll).is(t, 200, `"status":"input_required"`, `"1:why"`, "Why refund")
		answer := task[:len(task)-1] + `,"inputResponses":{"1:why":` + damaged + `}}`
		b.ask("tasks/update", answer, canPoll).is(t, 200, `"result"`)
		b.ask("tasks/update", answer, canPoll).is(t, 200, `"result"`)
		b.ask("tasks/get", task, canPoll).is(t, 200, `"status":"completed"`, "refunded: damaged")
		equal(t, s.refunds.Load(), 1)
	})
	bubble(t, "fail when their replica stops", func(t *testing.T) {
		_, a, b := start(t)
		task := startTask(t, a, callWait(99))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		equal(t, a.handler.Shutdown(ctx), context.DeadlineExceeded)
		b.ask("tasks/get", task, canPoll).is(t, 200, `"status":"failed"`, "stopped before it finished")
	})
	bubble(t, "fail if the result is too large to keep", func(t *testing.T) {
		s, a, _ := start(t)
		kedge.AddTool(s.Server, mcp.Tool{Name: "dump", Task: mcp.TaskRequired}, func(context.Context, none) (string, error) {
			return strings.Repeat("x", 16<<20), nil
		})
		a.ask("tasks/get", startTask(t, a, `{"name":"dump"}`), canPoll).is(t, 200, `"status":"failed"`, "16 MiB")
	})
	bubble(t, "fail on a panic", func(t *testing.T) {
		_, a, _ := start(t)
		lacks(t, a.ask("tasks/get", startTask(t, a, `{"name":"panic"}`), canPoll).is(t, 200, `"status":"failed"`, "-32603").text(), "secret")
	})
	bubble(t, "are made only for clients that declare them", func(t *testing.T) {
		s, a, _ := start(t)
		kedge.AddTool(s.Server, mcp.Tool{Name: "export", Task: mcp.TaskRequired}, s.wait)
		const export = `{"name":"export","arguments":{"seconds":0}}`
		a.ask("server/discover", "{}", "{}").is(t, 200, mcp.ExtensionTasks)
		a.ask("tools/call", callWait(0), "{}").is(t, 200, "waited 0")
		a.ask("tools/call", export, "{}").is(t, 400, "-32021", mcp.ExtensionTasks)
		a.ask("tools/call", `{"name":"export"}`, canPoll).is(t, 200, `"isError":true`)
		a.session(handshake, canPoll).send("tools/call", callWait(0)).is(t, 200, "waited 0")
	})
}

func TestTasksFromTheClient(t *testing.T) {
	everywhere(t, func(t *testing.T, w kedgetest.Wire) {
		s, ctx := newShop(nil), t.Context()
		kedge.AddTool(s.Server, mcp.Tool{Name: "export", Task: mcp.TaskRequired}, s.wait)
		c := w.Connect(t, s, &client.Options{Elicit: func(context.Context, mcp.ElicitParams) (mcp.ElicitResult, error) {
			return mcp.ElicitResult{Action: mcp.ActionAccept, Content: ok(mcp.NewObject(reason{"late"}))}, nil
		}})
		task := ok(c.StartTask(ctx, "wait", delay{2}))
		equal(t, task.ID != "", w.Stateless())
		equal(t, ok(c.WaitTask(ctx, task)).Text(), "waited 2")
		if !w.Stateless() {
			has(t, ok(c.CallTool(ctx, "export", delay{2})).Text(), "did not declare")
			return
		}
		equal(t, ok(c.WaitTask(ctx, &mcp.Task{ID: ok(c.StartTask(ctx, "refund", orderID{7})).ID})).Text(), "refunded: late")
		_, err := c.WaitTask(ctx, ok(c.StartTask(ctx, "panic", nil)))
		equal(t, code(err), mcp.CodeInternal)

		var last string
		ctx = client.WithProgress(ctx, func(p mcp.Progress) { last = p.Message })
		equal(t, ok(client.Call[string](ctx, c, "export", delay{5})), "waited 5")
		has(t, last, " of 5")

		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, err = c.CallTool(ctx, "export", delay{60})
		equal(t, errors.Is(err, context.DeadlineExceeded), true)
		pass(time.Second)
		equal(t, s.cancelled.Load(), 1)
	})
}
