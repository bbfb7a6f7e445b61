package upstream

import (
	"context"
	"errors"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// A ticket stands in for a request's state or a task's id, where the child
// cannot be found from the caller alone. It leads the next request back there.
// It is believed, since both are sealed before a client sees them.
type ticket struct {
	stored
	Key     key    `json:"k,omitzero"`
	Replica string `json:"r,omitempty"`
	Value   string `json:"x"`
}

func isTask(result mcp.Object) bool {
	return string(result.Get("resultType")) == `"`+mcp.ResultTask+`"`
}

// serveByTicket serves a request whose child is everyone's, or its own.
func (u *Upstream) serveByTicket(ctx context.Context, k key, req *mcp.Request) (mcp.Object, error) {
	t, inner, err := redeem(k, req)
	if err != nil {
		return nil, err
	}
	result, err := u.follow(ctx, &t, inner)
	member := "requestState"
	switch {
	case err != nil:
		return nil, err
	case mcp.ConcernsTask(req.Method) && result.Get("taskId") != nil:
		return result.With("taskId", req.Params.Get("taskId")), nil
	case isTask(result):
		member = "taskId"
	case result.Get(member) == nil:
		return result, nil
	}
	t.Value = result.Text(member)
	return result.With(member, jsonx.Quote(encode(t))), nil
}

// redeem returns the ticket in req, or else one for k, and req as the child knows it.
func redeem(k key, req *mcp.Request) (ticket, *mcp.Request, error) {
	member := "requestState"
	switch {
	case mcp.ConcernsTask(req.Method):
		member = "taskId"
	case req.Params.Get(member) == nil,
		// In these, no seal has been checked.
		req.Method == mcp.MethodListen, mcp.IsNotification(req.Method) && req.Method != mcp.NotifyAbandoned:
		return ticket{stored: stored{formatVersion}, Key: k}, req, nil
	}
	var t ticket
	if jsonx.Unmarshal([]byte(req.Params.Text(member)), &t) != nil || t.Version != formatVersion || t.Key.Owner.lasting() {
		return ticket{}, nil, mcp.Errorf(mcp.CodeInvalidParams, "%s was not issued by this upstream; start again without it", member)
	}
	inner := *req
	inner.Params = req.Params.With(member, jsonx.Quote(t.Value))
	return t, &inner, nil
}

// follow runs req where t leads or, if that child is gone, on a new one here.
// It leaves in t where req ran.
func (u *Upstream) follow(ctx context.Context, t *ticket, req *mcp.Request) (mcp.Object, error) {
	g := u.group.Load()
	if g != nil && t.Replica != "" && t.Replica != g.node.ID() && g.node.Alive(t.Replica) {
		if result, err := g.forward(ctx, t.Replica, t.Key, req); !errors.Is(err, errMoved) {
			return result, err
		}
	}
	if t.Replica = ""; g != nil && (u.spec.URL == "" || t.Key.Profile.Handshake) {
		t.Replica = g.node.ID()
	}
	c := u.pool.find(t.Key)
	if c == nil {
		if mcp.IsNotification(req.Method) {
			return nil, nil
		}
		var err error
		if c, err = u.pool.acquire(t.Key, req.Caller); err != nil {
			return nil, err
		}
	}
	defer u.pool.release(c)
	return u.call(ctx, c, req)
}
