package client

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

// Receive implements [transport.Peer].
func (l *link) Receive(m *jsonrpc.Message) { l.route(m, nil) }

// route takes a message to whom it concerns. If it came on a call's own stream,
// related is that call, and the goroutine is the one that reads it.
func (l *link) route(m *jsonrpc.Message, related *call) {
	switch {
	case m.Method == "":
		l.routeResponse(m)
	case m.IsRequest():
		l.routeQuestion(m, related)
	case m.Method == mcp.NotifyProgress:
		l.deliverByID(m.Params.Get(mcp.MetaProgressToken), m, related)
	case m.Method == mcp.NotifyCancelled:
		l.routeCancellation(m.Params.Get("requestId"))
	case isChange(m.Method) || m.Meta.Get(revision.MetaSubscriptionID) != nil:
		l.routeChange(m, related)
	case related != nil && related.purpose != forItself:
		related.deliver(m)
	default:
		l.routeUnaddressed(m)
	}
}

func (l *link) routeResponse(m *jsonrpc.Message) {
	c := l.find(m.ID)
	if m.ID == nil && m.Error != nil { // the server could not read a request
		if open := l.openCalls(); len(open) == 1 {
			c = open[0]
		} else {
			l.client.opts.Logger.Warn("the server sent an error that names no request", "error", m.Error)
		}
	}
	if c != nil && c.inbox != nil {
		c.inbox.putOrFail(m)
	}
}

func (l *link) deliverByID(id json.RawMessage, m *jsonrpc.Message, related *call) {
	if c := l.find(id); c != nil && (c == related || c.inbox != nil) {
		c.deliver(m)
	}
}

// routeCancellation withdraws a question or, in the stateless era, ends a subscription.
func (l *link) routeCancellation(id json.RawMessage) {
	if !l.revision().Stateless() {
		l.withdraw(id)
	} else if c := l.find(id); c != nil && c.inbox != nil && c.req.Method == mcp.MethodListen {
		c.inbox.putOrFail(&jsonrpc.Message{ID: id})
	}
}

func isChange(method string) bool {
	switch method {
	case mcp.NotifyAcknowledged, mcp.NotifyResourceUpdated, mcp.NotifyToolsChanged, mcp.NotifyPromptsChanged, mcp.NotifyResourcesChanged:
		return true
	}
	return false
}

func (l *link) routeChange(m *jsonrpc.Message, related *call) {
	l.client.catalog.forget(m.Method)
	switch {
	case !l.revision().Stateless():
		l.session.announce(m)
	case related != nil && related.req.Method == mcp.MethodListen:
		related.deliver(m)
	default:
		l.deliverByID(m.Meta.Get(revision.MetaSubscriptionID), m, nil)
	}
}

// routeUnaddressed places a log message or a custom notification that names no call.
func (l *link) routeUnaddressed(m *jsonrpc.Message) {
	suspects, _ := l.suspects()
	for _, c := range suspects {
		if c.inbox != nil && c.req.OnNotify != nil && admits(c.req.LogLevel, m) {
			c.deliver(m)
			return
		}
	}
	level := l.client.opts.LogLevel
	if set := l.session.level.Load(); set != nil && level == "" {
		level = *set // by the callers of Handle
	}
	if c := l.client; c.strays != nil && admits(level, m) && !c.strays.put(m) {
		c.opts.Logger.Warn("dropped a notification", "reason", errBacklog)
	}
}

// suspects returns the calls that a message naming no call may be about, newest
// first. If they belong to different people it returns none and false, since a
// guess could show one person what was meant for another.
func (l *link) suspects() ([]*call, bool) {
	open := slices.DeleteFunc(l.openCalls(), func(c *call) bool { return c.purpose == forItself })
	slices.SortFunc(open, func(a, b *call) int { return cmp.Compare(b.id, a.id) })
	// A list has nothing private to say, and a parked call may be waiting for
	// someone who has left. Neither keeps a call that is at work from being heard.
	if i := slices.IndexFunc(open, func(c *call) bool { return !c.parked.Load() && !describes(c.req.Method) }); i >= 0 {
		working := open[i]
		open = slices.DeleteFunc(open, func(c *call) bool {
			return describes(c.req.Method) ||
				c != working && c.parked.Load() && c.req.Caller.Identity() == working.req.Caller.Identity()
		})
	}
	for _, c := range open {
		if c != open[0] && !sameSession(c, open[0]) {
			return nil, false
		}
	}
	return open, true
}

func sameSession(a, b *call) bool {
	if a.purpose == forUser || b.purpose == forUser {
		return a.purpose == b.purpose
	}
	return a.req.Session != nil && b.req.Session != nil && a.req.Session.ID() == b.req.Session.ID()
}

// openCalls returns the calls that await a response, subscriptions aside.
func (l *link) openCalls() []*call {
	l.mu.Lock()
	defer l.mu.Unlock()
	var open []*call
	for _, c := range l.calls {
		if c.req.Method != mcp.MethodListen {
			open = append(open, c)
		}
	}
	return open
}

// find returns the open call with the given id, which some servers quote.
func (l *link) find(id json.RawMessage) *call {
	n, err := strconv.ParseInt(string(bytes.Trim(id, `"`)), 10, 64)
	if err != nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.calls[n]
}
