package upstream

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// announceEvery is the least time between two batches of notifications to
	// one watcher. It tames a server that announces a change after every list.
	announceEvery = 100 * time.Millisecond
	// maxQueued bounds the notifications other than changes that wait for one watcher.
	maxQueued = 1000
	// notifyInUse tells a child that its session is still connected. It goes no further.
	notifyInUse = "notifications/kedge/in_use"
)

var allLists = mcp.Subscription{Tools: true, Prompts: true, Resources: true}

func isListChange(method string) bool { return slices.Contains(allLists.Lists(), method) }

func listenParams(s mcp.Subscription) mcp.Object {
	params, _ := mcp.NewObject(mcp.ListenParams{Notifications: s}) // strings always encode
	return params
}

// watchers are the open subscriptions, by the child that each is about, which
// need not exist.
type watchers struct {
	mu    sync.Mutex
	byKey map[key]map[*watcher]bool
}

type watcher struct {
	lists []string
	// strays says that it also hears what belongs to no call, as only a
	// handshake-era stream can.
	strays bool
	wake   chan struct{}
	queue  []mcp.Notification // guarded by the lock of watchers
}

func (ws *watchers) add(k key, w *watcher) (remove func()) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byKey == nil {
		ws.byKey = map[key]map[*watcher]bool{}
	}
	if ws.byKey[k] == nil {
		ws.byKey[k] = map[*watcher]bool{}
	}
	ws.byKey[k][w] = true
	return func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		if delete(ws.byKey[k], w); len(ws.byKey[k]) == 0 {
			delete(ws.byKey, k)
		}
	}
}

// tell gives n to the watchers of k. What nobody's child says concerns everyone
// of its profile.
func (ws *watchers) tell(k key, n mcp.Notification) {
	if k.Owner == nobody {
		ws.tellEach(n, func(other key) bool { return other.Profile == k.Profile })
		return
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for w := range ws.byKey[k] {
		w.put(n)
	}
}

func (ws *watchers) tellEach(n mcp.Notification, concerns func(key) bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for k, some := range ws.byKey {
		if concerns(k) {
			for w := range some {
				w.put(n)
			}
		}
	}
}

func (w *watcher) put(n mcp.Notification) {
	if isListChange(n.Method) {
		if !slices.Contains(w.lists, n.Method) || slices.ContainsFunc(w.queue, func(q mcp.Notification) bool { return q.Method == n.Method }) {
			return
		}
	} else if !w.strays || len(w.queue) >= maxQueued {
		return
	}
	w.queue = append(w.queue, n)
	signal(w.wake)
}

func (ws *watchers) take(w *watcher) []mcp.Notification {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	queue := w.queue
	w.queue = nil
	return queue
}

// announce passes on what c says outside any call.
func (u *Upstream) announce(c *child, n mcp.Notification) {
	k, change := u.pool.keyOf(c), isListChange(n.Method)
	switch {
	case k.Owner.lasting():
		if change {
			c.changed.Store(true)
		}
		if g := u.group.Load(); g != nil {
			g.share(k, n)
		}
	case k.Owner != nobody || !change: // anything but a change could be about anyone
		return
	default:
		u.catalog.changed.Store(clock())
	}
	u.watchers.tell(k, n)
}

// reverted says that the lists of c's owner are those of a new child again.
func (u *Upstream) reverted(c *child) {
	if c.changed.Load() {
		for _, method := range allLists.Lists() {
			u.announce(c, mcp.Notification{Method: method})
		}
	}
}

// listsWatchedBy returns the subscription in req if it is to lists alone.
func listsWatchedBy(req *mcp.Request) (mcp.Subscription, bool) {
	if req.Method != mcp.MethodListen {
		return mcp.Subscription{}, false
	}
	var params mcp.ListenParams
	if req.Params.Get("notifications") == nil || req.Params.Decode(&params) != nil {
		return mcp.Subscription{}, false // the server says what is wrong
	}
	others := req.Params.Object("notifications").Without("toolsListChanged", "promptsListChanged", "resourcesListChanged", "resourceSubscriptions")
	return params.Notifications, len(others) == 0 && len(params.Notifications.URIs) == 0
}

// watch serves a subscription to lists. It outlasts children, and needs none.
func (u *Upstream) watch(ctx context.Context, req *mcp.Request, want mcp.Subscription) error {
	like := mcp.Request{Method: mcp.MethodDiscover, Client: req.Client, Caller: req.Caller, Local: req.Local, Session: req.Session}
	result, err := u.route(ctx, &like)
	if err != nil {
		return err
	}
	var d mcp.Discovery
	if err := result.Decode(&d); err != nil {
		return err
	}
	k, granted := u.keyOf(req), d.Capabilities.Offered(want)
	w := &watcher{lists: granted.Lists(), strays: req.Session != nil, wake: make(chan struct{}, 1)}
	defer u.watchers.add(k, w)()
	if err := req.Notify(mcp.Notification{Method: mcp.NotifyAcknowledged, Params: listenParams(granted)}); err != nil {
		return err
	}

	var inUse <-chan time.Time
	if like.Method = notifyInUse; k.Owner.Kind == aSession { // which would end with its child
		inUse = time.Tick(max(u.spec.IdleTimeout/3, time.Millisecond))
	}
	for {
		select {
		case <-w.wake:
			for _, n := range u.watchers.take(w) {
				if err := req.Notify(n); err != nil {
					return err
				}
			}
			cluster.Sleep(ctx, announceEvery)
		case <-inUse:
			_, _ = u.route(ctx, &like) // there are two more chances
		case <-ctx.Done():
			return nil
		case <-u.life.Done():
			return errClosed
		}
	}
}
