package upstream

import (
	"cmp"
	"context"
	"errors"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// A ticket stands in for a request's state or a task's id, where the child
// cannot be found from the caller alone. It leads the next request back there.
type ticket struct {
	stored
	Key     key    `json:"k,omitzero"`
	Replica string `json:"r,omitempty"`
	Value   string `json:"x"`
}

func concernsTask(method string) bool {
	return method == mcp.MethodGetTask || method == mcp.MethodUpdateTask || method == mcp.MethodCancelTask
}

func isTask(result mcp.Object) bool {
	return string(result.Get("resultType")) == `"`+mcp.ResultTask+`"`
}

// serveByTicket serves a request whose child is everyone's, or its own.
func (u *Upstream) serveByTicket(ctx context.Context, k key, req *mcp.Request) (mcp.Object, error) {
	t := ticket{stored: stored{formatVersion}, Key: k}
	inner, err := u.redeem(ctx, req, &t)
	if err != nil {
		return nil, err
	}
	result, err := u.follow(ctx, &t, inner)
	switch {
	case err != nil:
		return nil, err
	case concernsTask(req.Method) && result.Get("taskId") != nil:
		return result.With("taskId", req.Params.Get("taskId")), nil
	case isTask(result):
		// The child takes all callers for one, so the seal keeps their tasks apart.
		t.Value = result.Text("taskId")
		id, err := u.sealer(ctx).Seal([]byte(encode(t)), u.taskBindings(req)...)
		return result.With("taskId", jsonx.Quote(id)), err
	case result.Get("requestState") != nil: // which the transport seals
		t.Value = result.Text("requestState")
		return result.With("requestState", jsonx.Quote(encode(t))), nil
	}
	return result, nil
}

// redeem reads the ticket in req, if any, and returns req as the child knows it.
func (u *Upstream) redeem(ctx context.Context, req *mcp.Request, t *ticket) (_ *mcp.Request, err error) {
	member, data := "requestState", []byte(req.Params.Text("requestState"))
	switch {
	case concernsTask(req.Method):
		member = "taskId"
		if data, err = u.sealer(ctx).Open(ctx, req.Target(), u.taskBindings(req)...); data == nil {
			return nil, cmp.Or(err, req.Client.Capabilities.CheckTasks(), errNoTask)
		}
	case req.Method == mcp.MethodListen: // only polling shows whose a task is
		inner := *req
		if wanted := req.Params.Object("notifications"); wanted.Get("taskIds") != nil {
			inner.Params = req.Params.With("notifications", wanted.Without("taskIds").JSON())
		}
		return &inner, nil
	case len(data) == 0 || !continues(req.Method):
		return req, nil
	}
	if *t = (ticket{}); jsonx.Unmarshal(data, t) != nil || t.Version != formatVersion || t.Key.Owner.lasting() {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "%s was not issued by this upstream; start again without it", member)
	}
	inner := *req
	inner.Params = req.Params.With(member, jsonx.Quote(t.Value))
	return &inner, nil
}

var errNoTask error = mcp.Errorf(mcp.CodeInvalidParams, "there is no such task; it may have expired")

// continues reports whether the transport vouches for the state in a request of method.
func continues(method string) bool {
	return method == mcp.NotifyCancelled || !mcp.IsNotification(method)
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
		if c, err = u.pool.acquire(t.Key); err != nil {
			return nil, err
		}
	}
	defer u.pool.release(c)
	return u.call(ctx, c, req)
}

func (u *Upstream) sealer(ctx context.Context) *cluster.Node {
	return cmp.Or(cluster.FromContext(ctx), u.alone)
}

func (u *Upstream) taskBindings(req *mcp.Request) []string {
	return []string{"upstream task", u.id, req.Caller.Identity()}
}
