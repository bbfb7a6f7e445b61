package gateway

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/mailbox"
	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// pollEvery is how often a listener's lists are looked at, so that one is
	// fetched between refreshAge and maxAge.
	pollEvery = maxAge - refreshAge
	// retryAfter is the first pause before a source is asked again to listen. It
	// doubles up to maxAge.
	retryAfter = time.Second
)

// listen merges the sources' subscriptions, and adds the changes that they do
// not announce. It outlasts any source and any reload.
func (g *Gateway) listen(ctx context.Context, req *mcp.Request) error {
	want, err := mailbox.Wanted(req)
	if err != nil {
		return err
	}
	t, inbox := g.table.Load(), mailbox.New()
	watches, err := t.plan(ctx, req, want, inbox)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	acknowledged := make(chan struct{})
	stop := start(ctx, &running, watches, acknowledged)

	granted := want
	granted.URIs = slices.DeleteFunc(slices.Clone(want.URIs), func(uri string) bool {
		return !slices.ContainsFunc(watches, func(w *watch) bool { return w.covers(uri) })
	})
	if err := mailbox.Acknowledge(req, granted); err != nil {
		return err
	}
	close(acknowledged)
	running.Go(func() {
		for t.awaitReload(ctx) {
			t = g.table.Load()
			watches, _ := t.plan(ctx, req, granted, inbox) // what the caller may no longer see falls silent
			for _, method := range want.Lists() {
				inbox.Put(mailbox.Change{Method: method})
			}
			previous := stop
			stop = start(ctx, &running, watches, acknowledged)
			previous()
		}
	})
	return inbox.Drain(ctx, func(batch []mailbox.Change) error {
		if slices.Contains(batch, mailbox.Everything) {
			batch = mailbox.Changes(granted)
		}
		return mailbox.Notify(req, slices.DeleteFunc(batch, func(c mailbox.Change) bool {
			return c.URI == "" && !slices.Contains(want.Lists(), c.Method)
		}))
	})
}

func (t *table) awaitReload(ctx context.Context) bool {
	select {
	case <-t.replaced:
		return true
	case <-ctx.Done():
		return false
	}
}

// A watch is one source's part of a subscription.
type watch struct {
	source *source
	req    *mcp.Request
	inbox  *mailbox.Mailbox
	lists  mcp.Subscription
	// uris holds, for each URI of the source, those by which the client asked for it.
	uris map[string][]string

	// settled closes once the source has accepted or refused.
	settled chan struct{}
	mu      sync.Mutex
	covered map[string]bool // by the client's URI
}

// plan returns a watch for every source. The error is for a URI whose scopes
// the caller lacks, which is left out like any that is not served.
func (t *table) plan(ctx context.Context, req *mcp.Request, want mcp.Subscription, inbox *mailbox.Mailbox) (watches []*watch, refusal error) {
	lists := mcp.Subscription{Tools: want.Tools, Prompts: want.Prompts, Resources: want.Resources}
	for _, s := range t.sources {
		watches = append(watches, &watch{
			source: s, req: req, inbox: inbox, lists: lists,
			uris: map[string][]string{}, covered: map[string]bool{}, settled: make(chan struct{}),
		})
	}
	for _, uri := range want.URIs {
		var err error
		o, isDocument := t.documents[uri]
		if isDocument {
			err = o.source.require(req, o.name)
		} else {
			o, err = t.resource(ctx, req, uri)
		}
		if errors.As(err, new(*mcp.ScopeError)) {
			refusal = err
		}
		if err != nil {
			continue
		}
		w := watches[slices.Index(t.sources, o.source)]
		if w.covered[uri] = true; !isDocument {
			w.uris[o.name] = append(w.uris[o.name], uri)
		}
	}
	return watches, refusal
}

// start runs watches until stop is called, and returns when they are in effect.
// It waits longer for a source whose consent to some URIs is needed.
func start(ctx context.Context, running *sync.WaitGroup, watches []*watch, acknowledged <-chan struct{}) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	began := time.Now()
	for _, w := range watches {
		v := w.source.view(w.req)
		unwatch := v.watch(w.inbox)
		running.Go(func() { w.relay(ctx, v, acknowledged) })
		running.Go(func() {
			defer unwatch()
			w.poll(ctx, v)
		})
	}
	for _, w := range watches {
		patience := warmWait
		if len(w.uris) > 0 || w.source.table.patient() {
			patience = 2 * coldWait
		}
		select {
		case <-w.settled:
		case <-time.After(patience - time.Since(began)):
		case <-ctx.Done():
		}
	}
	return stop
}

// covers reports whether the source has not refused a URI of the client's. One
// that is down may accept it later.
func (w *watch) covers(uri string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.covered[uri]
}

// settle notes which of its URIs the source accepts.
func (w *watch) settle(accepted []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	slices.Sort(accepted)
	for own, uris := range w.uris {
		for _, uri := range uris {
			_, w.covered[uri] = slices.BinarySearch(accepted, own)
		}
	}
}

// poll keeps the lists that the client listens to in use.
func (w *watch) poll(ctx context.Context, v *view) {
	for awake := true; awake; awake = pace.Sleep(ctx, pollEvery) == nil {
		for _, l := range catalog.Lists {
			if slices.Contains(w.lists.Lists(), l.Changed) {
				_, _ = v.get(ctx, w.source, w.req, l, demand{hurried: true}) // the view reports changes, and the source failures
			}
		}
	}
}

// relay keeps a subscription open at the source.
func (w *watch) relay(ctx context.Context, v *view, acknowledged <-chan struct{}) {
	settled := sync.OnceFunc(func() { close(w.settled) })
	defer settled()
	want := w.lists
	if want.URIs = slices.Sorted(maps.Keys(w.uris)); len(want.URIs)+len(want.Lists()) == 0 && w.source.table.sole() == nil {
		return
	}
	notifications, _ := jsonx.Marshal(want) // strings always encode
	req, broken := with(w.req, "notifications", notifications), false
	req.OnNotify = func(n mcp.Notification) error {
		if n.Method != mcp.NotifyAcknowledged {
			return w.pass(v, n, acknowledged)
		}
		var ack mcp.ListenParams
		_ = n.Params.Decode(&ack) // what cannot be read is not promised
		w.settle(ack.Notifications.URIs)
		if settled(); broken {
			for _, own := range ack.Notifications.URIs {
				w.updated(own)
			}
		}
		return nil
	}
	for pause := retryAfter; ; pause = min(2*pause, maxAge) {
		_, err := w.source.ask(ctx, req)
		if coded, ok := errors.AsType[*mcp.Error](err); ok && coded.Code != mcp.CodeInternal {
			w.settle(nil)
			return // it would refuse again; polling goes on
		}
		if settled(); pace.Sleep(ctx, pause) != nil {
			return
		}
		broken = true
	}
}

// pass takes a notification from the source.
func (w *watch) pass(v *view, n mcp.Notification, acknowledged <-chan struct{}) error {
	switch n.Method {
	case mcp.NotifyToolsChanged, mcp.NotifyPromptsChanged, mcp.NotifyResourcesChanged:
		v.announced(n.Method)
		w.inbox.Put(mailbox.Change{Method: n.Method})
	case mcp.NotifyResourceUpdated:
		w.updated(n.Params.Text("uri"))
	default:
		select {
		case <-acknowledged:
			if w.req.Require(w.source.Scopes...) == nil {
				return w.req.Notify(n)
			}
		default: // nothing may come before the acknowledgement
		}
	}
	return nil
}

// updated announces a change to a URI of the source. It may be a part of one
// that was asked for.
func (w *watch) updated(own string) {
	uris := w.uris[own]
	if uris == nil && len(w.uris) > 0 && w.source.admitsURI(own) {
		uris = []string{w.source.outward(own)}
	}
	for _, uri := range uris {
		w.inbox.Put(mailbox.Change{Method: mcp.NotifyResourceUpdated, URI: uri})
	}
}
