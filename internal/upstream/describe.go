package upstream

import (
	"bytes"
	"context"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge/internal/cache"
	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// freshTime is how long a description is repeated without being checked.
	freshTime = 10 * time.Second
	// refreshWait is how long a caller waits for that check. If it takes longer
	// the caller gets the old description, and word of any change.
	refreshWait = 250 * time.Millisecond
	// readTime bounds a running child's answer, which its adopter may be waiting for.
	readTime = time.Minute
	// maxDescriptions bounds those that are kept.
	maxDescriptions = 128
)

// describing are the methods that only describe the server, each with the
// notification that says when it has changed.
var describing = map[string]string{
	mcp.MethodDiscover:      "",
	mcp.MethodListTools:     mcp.NotifyToolsChanged,
	mcp.MethodListPrompts:   mcp.NotifyPromptsChanged,
	mcp.MethodListResources: mcp.NotifyResourcesChanged,
	mcp.MethodListTemplates: mcp.NotifyResourcesChanged,
}

func describes(method string) bool {
	_, ok := describing[method]
	return ok
}

// A memory is what nobody's children have said of the server. A child is not
// told who is calling, so that is what a new child would say to anyone.
type memory struct {
	descriptions *cache.Cache[subject, *description]
	// changed is the [clock] reading at which one of them last announced a change.
	changed *atomic.Int64
}

type subject struct {
	profile              profile
	method, capabilities string
}

type description struct {
	result     mcp.Object
	asked      int64 // a [clock] reading
	refreshing atomic.Bool
}

func (d *description) age() time.Duration { return time.Duration(clock() - d.asked) }

func newMemory() memory {
	return memory{cache.New[subject, *description](maxDescriptions), new(atomic.Int64)}
}

var origin = time.Now()

// clock is the time, as a number that never goes back.
func clock() int64 { return int64(time.Since(origin)) }

// describe answers a list or server/discover for a sender who has no child.
func (u *Upstream) describe(ctx context.Context, k key, req *mcp.Request) (mcp.Object, error) {
	s := subject{profile: k.Profile, method: req.Method}
	if !k.Profile.Handshake { // here they come with each request
		s.capabilities = digest(encode(&req.Client.Capabilities))
	}
	anonymous := &mcp.Request{Method: req.Method, Params: req.Params, Client: req.Client, Local: req.Local}
	if !u.pool.isSpare(key{nobody, k.Profile}) {
		anonymous.Meta = req.Meta // a spare must not carry one caller's traces to another
	}
	d, known := u.memory.descriptions.Get(s)
	if !known || len(req.Params) > 0 || u.pool.running(key{nobody, k.Profile}) {
		return u.read(ctx, s, anonymous)
	}
	switch {
	case d.asked > u.memory.changed.Load() && d.age() < freshTime:
	case catalog.IsLookup(ctx):
		return u.read(ctx, s, anonymous)
	case !d.refreshing.Swap(true):
		if result, err := u.refresh(s, d, anonymous); result != nil || err != nil {
			return result, err
		}
	}
	catalog.ReportAge(ctx, d.age())
	return d.result, nil
}

// read asks nobody's child, and remembers an answer that is complete.
func (u *Upstream) read(ctx context.Context, s subject, req *mcp.Request) (mcp.Object, error) {
	c, done, err := u.pool.read(s.profile)
	if err != nil {
		return nil, err
	}
	defer done()
	defer c.touch()
	if err := c.started(ctx); err != nil {
		return nil, u.explain(ctx, req, err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, readTime, mcp.Errorf(mcp.CodeInternal, "the upstream server %q did not answer within %v", u.spec.Name, readTime))
	defer cancel()
	asked := clock()
	result, err := u.relay(ctx, c, req)
	switch {
	case err != nil || len(req.Params) > 0:
	case result.Get("nextCursor") != nil: // a cursor may mean nothing to another child
		u.memory.descriptions.Delete(s)
	default:
		u.memory.descriptions.Put(s, &description{result: result, asked: asked})
	}
	return result, err
}

// refresh returns what the server says now if that takes only a moment, and
// otherwise nil.
func (u *Upstream) refresh(s subject, old *description, req *mcp.Request) (mcp.Object, error) {
	type outcome struct {
		result mcp.Object
		err    error
	}
	fresh, answered := make(chan outcome), make(chan struct{})
	defer close(answered)
	u.work(func() {
		result, err := u.read(u.life, s, req)
		if err != nil && u.pool.full() {
			result, err = nil, nil // the server is well, and only we lack room
			old.refreshing.Store(false)
		} else if err != nil {
			u.memory.descriptions.Delete(s)
		}
		select {
		case fresh <- outcome{result, err}:
		case <-answered:
			if change := describing[s.method]; change != "" && (result != nil || err != nil) && !bytes.Equal(result.JSON(), old.result.JSON()) {
				u.watchers.tell(key{nobody, s.profile}, mcp.Notification{Method: change})
			}
		}
	})
	select {
	case o := <-fresh:
		return o.result, o.err
	case <-time.After(refreshWait):
		return nil, nil
	}
}
