package upstream

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/mailbox"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// maxStrays bounds the notifications other than changes that wait for one watcher.
	maxStrays = 1000
	// notifyInUse tells a child that its session is still connected. It goes no further.
	notifyInUse = "notifications/kedge/in_use"
)

var allLists = mcp.Subscription{Tools: true, Prompts: true, Resources: true}

func isListChange(method string) bool { return slices.Contains(allLists.Lists(), method) }

// watchers are the open subscriptions, by the child that each is about, which
// need not exist.
type watchers struct {
	mu    sync.Mutex
	byKey map[key]map[*watcher]bool
}

type watcher struct {
	lists   []string
	changes *mailbox.Mailbox
	// strays takes what belongs to no call. It is nil except on a handshake-era
	// stream, since no other can carry that.
	strays *queue[mcp.Notification]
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
	switch {
	case slices.Contains(w.lists, n.Method):
		w.changes.Put(mailbox.Change{Method: n.Method})
	case w.strays != nil && !isListChange(n.Method):
		w.strays.put(n)
	}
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
		u.memory.changed.Store(clock())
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

// watchesLists reports whether req subscribes to lists and nothing else.
func watchesLists(req *mcp.Request) bool {
	if req.Method != mcp.MethodListen {
		return false
	}
	others := req.Params.Object("notifications").Without("toolsListChanged", "promptsListChanged", "resourcesListChanged")
	return len(others) == 0
}

// watch serves a subscription to lists. It outlasts children, and needs none.
func (u *Upstream) watch(ctx context.Context, req *mcp.Request) error {
	granted, err := u.offered(ctx, req)
	if err != nil {
		return err
	}
	k, w := u.keyOf(req), &watcher{lists: granted.Lists(), changes: mailbox.New()}
	if req.Session != nil && k.Owner.lasting() {
		w.strays = newQueue[mcp.Notification](maxStrays)
	}
	defer u.watchers.add(k, w)()
	if err := mailbox.Acknowledge(req, granted); err != nil {
		return err
	}
	var attending sync.WaitGroup
	defer attending.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(u.life, cancel)()
	if w.strays != nil {
		attending.Go(func() { u.attend(ctx, req, w.strays) })
	}
	return w.changes.Drain(ctx, func(batch []mailbox.Change) error { return mailbox.Notify(req, batch) })
}

// offered returns the part of the subscription in req that the server honours.
func (u *Upstream) offered(ctx context.Context, req *mcp.Request) (mcp.Subscription, error) {
	want, err := mailbox.Wanted(req)
	if err != nil {
		return want, err
	}
	result, err := u.route(ctx, onBehalf(req, mcp.MethodDiscover))
	if err != nil {
		return want, err
	}
	var d mcp.Discovery
	err = result.Decode(&d)
	return d.Capabilities.Offered(want), err
}

// attend gives a session's stream what its child says outside any call, and
// keeps a child that the session would end with.
func (u *Upstream) attend(ctx context.Context, req *mcp.Request, strays *queue[mcp.Notification]) {
	var inUse <-chan time.Time
	if u.spec.Isolation == Session {
		inUse = time.Tick(max(u.spec.IdleTimeout/3, time.Millisecond))
	}
	for {
		select {
		case <-strays.wake:
			for _, n := range strays.take() {
				_ = req.Notify(n) // a client that has gone says so through ctx
			}
		case <-inUse:
			_, _ = u.route(ctx, onBehalf(req, notifyInUse)) // there are two more chances
		case <-ctx.Done():
			return
		}
	}
}

func onBehalf(of *mcp.Request, method string) *mcp.Request {
	return &mcp.Request{Method: method, Client: of.Client, Caller: of.Caller, Local: of.Local, Session: of.Session}
}
