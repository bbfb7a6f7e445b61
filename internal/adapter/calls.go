package adapter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/quota"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// maxOpen bounds a replica's open requests, and separately its streams.
	maxOpen = 100_000
	// maxPerScope bounds those of one session or connection.
	maxPerScope = 1024
)

// ErrBusy refuses a request, unread, because too many are open.
var ErrBusy = errors.New("too many requests are open; wait for one to finish")

// Busy returns [ErrBusy] with the limit that was reached, or nil for nil.
func Busy(limit error) error {
	if limit == nil {
		return nil
	}
	return fmt.Errorf("%w (%w)", ErrBusy, limit)
}

var errShutdown = mcp.Errorf(mcp.CodeInternal, "the server shut down before this request finished; it may have had its effect")

// calls are the open requests, by the scope within which a client can cancel
// them: a session, a connection, or "" for none.
type calls struct {
	mu      sync.Mutex
	byScope map[string][]*Call
	quota   *quota.Quota
	topic   *cluster.Topic[cancellation]
}

// A cancellation counts the requests with an id and, if Now is set, cancels them.
type cancellation struct {
	Scope string          `json:"scope"`
	ID    json.RawMessage `json:"id"`
	Now   bool            `json:"now,omitempty"`
}

func (cs *calls) join(node *cluster.Node) {
	cs.byScope, cs.quota = map[string][]*Call{}, quota.New(maxOpen, "open requests")
	cs.topic = node.NewTopic("cancel", func(m cancellation) (found int) {
		cs.mu.Lock()
		defer cs.mu.Unlock()
		for _, c := range cs.byScope[m.Scope] {
			if sameID(c.msg.ID, m.ID) && c.ctx.Err() == nil {
				if found++; m.Now {
					c.lifetime.cancel(ErrCancelled)
				}
			}
		}
		return found
	})
}

func sameID(a, b json.RawMessage) bool {
	if string(a) == string(b) {
		return true
	}
	x, isText := jsonx.Unquote(a) // strings can be spelt in more than one way
	y, alsoText := jsonx.Unquote(b)
	return isText && alsoText && x == y
}

// withdraw cancels the request with the given id. Some hosts reuse an id while
// it is open, and then there is no telling which request is meant.
func (cs *calls) withdraw(ctx context.Context, scope string, id json.RawMessage) error {
	if scope == "" || !jsonrpc.IsID(id) {
		return nil
	}
	found, err := cs.topic.Count(ctx, cancellation{Scope: scope, ID: id})
	if found == 1 {
		_, err = cs.topic.Find(ctx, cancellation{Scope: scope, ID: id, Now: true})
	}
	if errors.Is(err, cluster.ErrUnsure) {
		return nil // a cancellation promises nothing
	}
	return err
}

func (cs *calls) add(c *Call) error {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	open := cs.byScope[c.scope]
	if c.scope != "" && len(open) >= maxPerScope {
		return fmt.Errorf("%w (the limit is %d for a session)", ErrBusy, maxPerScope)
	}
	if err := cs.quota.Take(c.peer.Caller, 1); err != nil {
		return Busy(err)
	}
	c.index = len(open)
	cs.byScope[c.scope] = append(open, c)
	c.endpoint.node.Begin()
	return nil
}

func (cs *calls) remove(c *Call) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	open := cs.byScope[c.scope]
	last := len(open) - 1
	open[c.index] = open[last]
	open[c.index].index = c.index
	open[last] = nil
	if last == 0 {
		delete(cs.byScope, c.scope)
	} else {
		cs.byScope[c.scope] = open[:last]
	}
	cs.quota.Release(c.peer.Caller, 1)
	c.endpoint.node.End()
}

func (cs *calls) open(scope string) bool {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return len(cs.byScope[scope]) > 0
}

func (cs *calls) cancelScope(scope string, cause error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, c := range cs.byScope[scope] {
		c.lifetime.cancel(cause)
	}
}

func (cs *calls) cancelAll(cause error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, open := range cs.byScope {
		for _, c := range open {
			c.lifetime.cancel(cause)
		}
	}
}
