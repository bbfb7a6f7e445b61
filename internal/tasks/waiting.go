package tasks

import (
	"context"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/mcp"
)

// maxWaiting bounds the tasks that one replica has left to wait for an answer.
const maxWaiting = 10_000

// waiting counts those tasks. They cost the replica nothing, but each stays in
// the store for up to a day.
type waiting struct {
	quota *quota.Quota
	over  *cluster.Topic[string]

	mu    sync.Mutex
	byKey map[string]wait
}

type wait struct {
	caller  *mcp.Caller
	weight  int
	expires time.Time
}

func (w *waiting) join(node *cluster.Node) {
	w.quota, w.byKey = quota.New(maxWaiting, "tasks that wait for an answer"), map[string]wait{}
	w.over = node.NewTopic("answered", func(key string) int {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.remove(key)
		return 0
	})
}

// add counts the task under key, once however often it is called.
func (w *waiting) add(key string, task wait) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.remove(key)
	if w.quota.Check(task.caller, task.weight) != nil {
		now := time.Now()
		for key, other := range w.byKey {
			if now.After(other.expires) {
				w.remove(key)
			}
		}
	}
	err := w.quota.Take(task.caller, task.weight)
	if err == nil {
		w.byKey[key] = task
	}
	return err
}

// end tells the replica that counts a task that it waits no longer.
func (w *waiting) end(ctx context.Context, key string) {
	_ = w.over.Tell(ctx, key) // otherwise it counts until it expires
}

func (w *waiting) remove(key string) {
	if task, ok := w.byKey[key]; ok {
		w.quota.Release(task.caller, task.weight)
		delete(w.byKey, key)
	}
}
