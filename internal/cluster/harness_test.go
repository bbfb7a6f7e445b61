package cluster_test

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/store"
)

// A backend is one store, which can be emptied under its replicas.
type backend struct {
	messages store.Store
	values   atomic.Pointer[store.Store]
}

func newBackend() *backend {
	b := &backend{messages: store.NewMemory()}
	b.empty()
	return b
}

func (b *backend) empty() { b.values.Store(new(store.NewMemory())) }

// A link is one replica's way to the backend.
type link struct {
	*backend
	// before and after run around each operation, and an error from either is its outcome.
	before, after atomic.Pointer[func(ctx context.Context, operation string) error]

	mu        sync.Mutex
	cut       context.CancelFunc
	published int
}

var errLink = errors.New("dial tcp db.internal:6379: connection refused")

func (l *link) around(ctx context.Context, operation string, do func() error) error {
	if hook := l.before.Load(); hook != nil {
		if err := (*hook)(ctx, operation); err != nil {
			return err
		}
	}
	err := do()
	if hook := l.after.Load(); hook != nil && err == nil {
		return (*hook)(ctx, operation)
	}
	return err
}

// failing returns a hook that fails one kind of operation, or with "" all.
func failing(only string) *func(context.Context, string) error {
	return new(func(_ context.Context, operation string) error {
		if only == "" || only == operation {
			return errLink
		}
		return nil
	})
}

func (l *link) disconnect() {
	l.before.Store(failing(""))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut()
}

func (l *link) heal() {
	l.before.Store(nil)
	l.after.Store(nil)
}

func (l *link) Get(ctx context.Context, key string) (value []byte, err error) {
	err = l.around(ctx, "get", func() (err error) {
		value, err = (*l.values.Load()).Get(ctx, key)
		return err
	})
	return value, err
}

func (l *link) Swap(ctx context.Context, key string, old, value []byte, ttl time.Duration) (swapped bool, err error) {
	err = l.around(ctx, "swap", func() (err error) {
		swapped, err = (*l.values.Load()).Swap(ctx, key, old, value, ttl)
		return err
	})
	return swapped && err == nil, err
}

func (l *link) Publish(ctx context.Context, message []byte) error {
	return l.around(ctx, "publish", func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.published++
		return l.messages.Publish(ctx, message)
	})
}

func (l *link) Subscribe(ctx context.Context) (messages <-chan []byte, err error) {
	err = l.around(ctx, "subscribe", func() (err error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		ctx, l.cut = context.WithCancel(ctx)
		messages, err = l.messages.Subscribe(ctx)
		return err
	})
	return messages, err
}

func (*link) Close() error { return nil }

// A replica is a Node with one topic, on which a message finds what equals has.
type replica struct {
	*cluster.Node
	link           *link
	topic          *cluster.Topic[string]
	heard, resyncs atomic.Int32
}

func (b *backend) join(t *testing.T, has string, secrets ...string) *replica {
	return (&link{backend: b}).join(t, has, secrets...)
}

func (l *link) join(t *testing.T, has string, secrets ...string) *replica {
	r := &replica{Node: cluster.New(l, secrets, slog.New(slog.DiscardHandler)), link: l}
	t.Cleanup(r.Close)
	r.OnResync(func() { r.resyncs.Add(1) })
	r.topic = r.NewTopic("test", func(message string) int {
		if r.heard.Add(1); message == has {
			return 1
		}
		return 0
	})
	return r
}

// group returns replicas that have "a", "b" and "c", and know one another.
func group(t *testing.T) (a, b, c *replica) {
	shared := newBackend()
	a, b, c = shared.join(t, "a"), shared.join(t, "b"), shared.join(t, "c")
	time.Sleep(time.Second)
	return a, b, c
}

func (r *replica) seal(t *testing.T) string {
	t.Helper()
	token, err := r.Seal([]byte("data"), "purpose")
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func (r *replica) opens(t *testing.T, token string) bool {
	t.Helper()
	data, err := r.Open(t.Context(), token, "purpose")
	if err != nil {
		t.Fatal(err)
	}
	return string(data) == "data"
}

// find checks the outcome of a search, and how long it took.
func (r *replica) find(t *testing.T, message string, want bool, wantErr error, wantTime time.Duration) {
	t.Helper()
	start := time.Now()
	if found, err := r.topic.Find(t.Context(), message); found != want || !errors.Is(err, wantErr) || time.Since(start) != wantTime {
		t.Errorf("Find(%q) = %v, %v after %v; want %v, %v after %v", message, found, err, time.Since(start), want, wantErr, wantTime)
	}
}
