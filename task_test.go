package kedge_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/expect"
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
	expect.Bubble(t, "are polled on any replica, by their caller alone", func(t *testing.T) {
		_, a, b := start(t)
		task := startTask(t, a, callWait(3))
		synctest.Sleep(1700 * time.Millisecond)
		b.ask("tasks/get", task, canPoll).is(t, 200, `"status":"working","statusMessage":"1 of 3"`)
		b.with("User", "other").ask("tasks/get", task, canPoll).is(t, 200, "no such task")
		b.with("User", "other").ask("tasks/cancel", task, canPoll).is(t, 200, "no such task")
		b.ask("tasks/get", task, "{}").is(t, 400, "-32021")
		synctest.Sleep(2 * time.Second)
		b.ask("tasks/get", task, canPoll).is(t, 200, `"status":"completed"`, "waited 3")
		synctest.Sleep(61 * time.Minute)
		b.ask("tasks/get", task, canPoll).is(t, 200, "no such task")
	})
	expect.Bubble(t, "are cancelled on any replica", func(t *testing.T) {
		s, a, b := start(t)
		task := startTask(t, a, callWait(9))
		b.ask("tasks/cancel", task, canPoll).is(t, 200, `"resultType":"complete"`)
		expect.Lacks(t, a.ask("tasks/get", task, canPoll).is(t, 200, `"status":"cancelled"`).text(), "too late")
		expect.Equal(t, s.cancelled.Load(), 1)
	})
	expect.Bubble(t, "that wait for an answer outlive their replica", func(t *testing.T) {
		s, a, b := start(t)
		task := startTask(t, a, callRefund)
		expect.Equal(t, a.handler.Shutdown(t.Context()), nil)
		b.ask("tasks/get", task, canPoll).is(t, 200, `"status":"input_required"`, `"1:why"`, "Why refund")
		answer := task[:len(task)-1] + `,"inputResponses":{"1:why":` + damaged + `}}`
		b.ask("tasks/update", answer, canPoll).is(t, 200, `"result"`)
		b.ask("tasks/update", answer, canPoll).is(t, 200, `"result"`)
		b.ask("tasks/get", task, canPoll).is(t, 200, `"status":"completed"`, "refunded: damaged")
		expect.Equal(t, s.refunds.Load(), 1)
	})
	expect.Bubble(t, "fail when their replica stops", func(t *testing.T) {
		_, a, b := start(t)
		task := startTask(t, a, callWait(99))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		expect.Equal(t, a.handler.Shutdown(ctx), context.DeadlineExceeded)
		b.ask("tasks/get", task, canPoll).is(t, 200, `"status":"failed"`, "stopped before it finished")
	})
	expect.Bubble(t, "fail if the result is too large to keep", func(t *testing.T) {
		s, a, _ := start(t)
		kedge.AddTool(s.Server, mcp.Tool{Name: "dump", Task: mcp.TaskRequired}, func(context.Context, none) (string, error) {
			return strings.Repeat("x", 16<<20), nil
		})
		a.ask("tasks/get", startTask(t, a, `{"name":"dump"}`), canPoll).is(t, 200, `"status":"failed"`, "16 MiB")
	})
	expect.Bubble(t, "fail on a panic", func(t *testing.T) {
		_, a, _ := start(t)
		expect.Lacks(t, a.ask("tasks/get", startTask(t, a, `{"name":"panic"}`), canPoll).is(t, 200, `"status":"failed"`, "-32603").text(), "secret")
	})
	expect.Bubble(t, "are made only for clients that declare them", func(t *testing.T) {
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
			return mcp.ElicitResult{Action: mcp.ActionAccept, Content: expect.Must(mcp.NewObject(reason{"late"}))}, nil
		}})
		task := expect.Must(c.StartTask(ctx, "wait", delay{2}))
		expect.Equal(t, task.ID != "", w.Stateless())
		expect.Equal(t, expect.Must(c.WaitTask(ctx, task)).Text(), "waited 2")
		if !w.Stateless() {
			expect.InOrder(t, expect.Must(c.CallTool(ctx, "export", delay{2})).Text(), "did not declare")
			return
		}
		expect.Equal(t, expect.Must(c.WaitTask(ctx, &mcp.Task{ID: expect.Must(c.StartTask(ctx, "refund", orderID{7})).ID})).Text(), "refunded: late")
		_, err := c.WaitTask(ctx, expect.Must(c.StartTask(ctx, "panic", nil)))
		expect.Equal(t, code(err), mcp.CodeInternal)

		var last string
		ctx = client.WithProgress(ctx, func(p mcp.Progress) { last = p.Message })
		expect.Equal(t, expect.Must(client.Call[string](ctx, c, "export", delay{5})), "waited 5")
		expect.InOrder(t, last, " of 5")

		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, err = c.CallTool(ctx, "export", delay{60})
		expect.Equal(t, errors.Is(err, context.DeadlineExceeded), true)
		synctest.Sleep(time.Second)
		expect.Equal(t, s.cancelled.Load(), 1)
	})
}
