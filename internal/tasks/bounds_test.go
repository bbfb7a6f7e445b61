package tasks

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/mcp"
	"github.com/kedge-mcp/kedge/store"
)

func TestRunningTasksCountByCallerAndSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := cluster.New(nil, nil, slog.Default())
		defer node.Close()
		ctx := cluster.NewContext(t.Context(), node)
		r := From(ctx)
		r.working = quota.New(8, "running tasks")
		slow := mcp.HandlerFunc(func(context.Context, *mcp.Request) (mcp.Object, error) {
			time.Sleep(time.Second)
			return nil, nil
		})
		start := func(caller string, size int, want bool) {
			t.Helper()
			params := mcp.Object{{Name: "text", Value: []byte(`"` + strings.Repeat("a", size) + `"`)}}
			if _, err := r.Start(ctx, &mcp.Request{Caller: &mcp.Caller{Subject: caller}, Params: params}, nil, slow); (err == nil) != want {
				t.Errorf("a task of %d bytes for %s: %v", size, caller, err)
			}
		}
		start("greedy", 2*bytesPerTask, true)
		start("greedy", 0, true)
		start("greedy", 0, false)
		start("other", 0, true)
		time.Sleep(2 * time.Second)
		start("greedy", 3*bytesPerTask, true)
		time.Sleep(2 * time.Second)
	})
}

func TestWaitingTasksAreCountedUntilAnsweredAnywhere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := store.NewMemory()
		a, b := cluster.New(shared, nil, slog.Default()), cluster.New(shared, nil, slog.Default())
		defer a.Close()
		defer b.Close()
		here, there := From(cluster.NewContext(t.Context(), a)), From(cluster.NewContext(t.Context(), b))
		here.waiting.quota = quota.New(4, "tasks")
		time.Sleep(time.Second)
		asking := mcp.HandlerFunc(func(context.Context, *mcp.Request) (mcp.Object, error) {
			return mcp.ParseObject([]byte(`{"resultType":"input_required","inputRequests":{"q":{"method":"roots/list"}}}`))
		})
		start := func(subject string, want mcp.TaskStatus) (key string) {
			t.Helper()
			caller := &mcp.Caller{Subject: subject}
			task, _ := here.Start(t.Context(), &mcp.Request{Caller: caller}, nil, asking)
			synctest.Wait()
			key = keyOf(caller, task.Text("taskId"))
			if rec, _, err := here.load(t.Context(), key); err != nil || rec.Task.Status != want {
				t.Fatalf("got %+v, %v; want %s", rec, err, want)
			}
			return key
		}
		first, second := start("greedy", mcp.TaskInputRequired), start("greedy", mcp.TaskInputRequired)
		start("greedy", mcp.TaskFailed)
		answer := &mcp.Request{Params: mcp.Object{{Name: "inputResponses", Value: []byte(`{"1:q":{}}`)}}}
		if err := errors.Join(there.cancel(t.Context(), first), there.answer(t.Context(), second, answer, asking, 1)); err != nil {
			t.Fatal(err)
		}
		start("greedy", mcp.TaskInputRequired)
		start("greedy", mcp.TaskInputRequired)
		start("greedy", mcp.TaskFailed)
		start("other", mcp.TaskInputRequired)
	})
}

func TestAnExpiredTaskWaitsNoLonger(t *testing.T) {
	w := waiting{quota: quota.New(1, "tasks"), byKey: map[string]wait{}}
	expired, fresh := wait{nil, 1, time.Now().Add(-time.Second)}, wait{nil, 1, time.Now().Add(time.Hour)}
	if first, second, third := w.add("a", expired), w.add("b", fresh), w.add("c", fresh); first != nil || second != nil || third == nil {
		t.Errorf("got %v, %v and %v; want only the last refused", first, second, third)
	}
}

func TestFinishedTasksCountUntilTheyExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := cluster.New(nil, nil, slog.Default())
		defer node.Close()
		r := From(cluster.NewContext(t.Context(), node))
		r.kept = quota.NewLedger(40<<20, retention, "bytes of finished tasks")
		result := mcp.Object{{Name: "text", Value: []byte(`"` + strings.Repeat("a", 7<<20) + `"`)}}
		slow := mcp.HandlerFunc(func(context.Context, *mcp.Request) (mcp.Object, error) {
			time.Sleep(time.Second)
			return result, nil
		})
		greedy := &mcp.Request{Caller: &mcp.Caller{Subject: "greedy"}}
		for range 2 {
			var keys []string
			for range 3 { // all begin, and the results of two fit
				keys = append(keys, keyOf(greedy.Caller, expect.Must(r.Start(t.Context(), greedy, nil, slow)).Text("taskId")))
				synctest.Sleep(time.Millisecond)
			}
			synctest.Sleep(time.Minute)
			for i, want := range []mcp.TaskStatus{mcp.TaskCompleted, mcp.TaskCompleted, mcp.TaskFailed} {
				rec, _, _ := r.load(t.Context(), keys[i])
				expect.Equal(t, rec.Task.Status, want)
			}
			_, err := r.Start(t.Context(), greedy, nil, slow)
			expect.Error(t, err, "this caller has its share of a replica's 41943040 bytes of finished tasks")
			expect.Must(r.Start(t.Context(), &mcp.Request{Caller: &mcp.Caller{Subject: "other"}}, nil, slow))
			synctest.Sleep(retention + 2*time.Minute)
		}
	})
}

func TestATaskCannotGoOnForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := cluster.New(nil, nil, slog.Default())
		defer node.Close()
		r := From(cluster.NewContext(t.Context(), node))
		start := func(h mcp.Handler) string {
			return keyOf(nil, expect.Must(r.Start(t.Context(), &mcp.Request{}, nil, h)).Text("taskId"))
		}
		asking := mcp.HandlerFunc(func(context.Context, *mcp.Request) (mcp.Object, error) {
			return mcp.ParseObject([]byte(`{"resultType":"input_required","inputRequests":{"q":{"method":"roots/list"}}}`))
		})
		key := start(asking)
		for round := range quota.MaxRounds {
			synctest.Wait()
			answer := &mcp.Request{Params: mcp.Object{{Name: "inputResponses", Value: fmt.Appendf(nil, `{"%d:q":{}}`, round+1)}}}
			expect.Equal(t, r.answer(t.Context(), key, answer, asking, 1), nil)
		}
		synctest.Wait()
		rec, _, _ := r.load(t.Context(), key)
		expect.Contains(t, rec.Task.Message, "more than 16 rounds")

		key = start(mcp.HandlerFunc(func(ctx context.Context, _ *mcp.Request) (mcp.Object, error) {
			<-ctx.Done() // the bubble fails if this never comes
			return nil, ctx.Err()
		}))
		synctest.Sleep(lifetime + time.Second)
		_, _, err := r.load(t.Context(), key)
		expect.Equal(t, err, errUnknown)
		expect.Equal(t, len(r.running), 0)
	})
}
