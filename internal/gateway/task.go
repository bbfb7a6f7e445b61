package gateway

import (
	"context"

	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// A ticket is the inside of a task's id. It is sealed to the caller, so any
// replica can route it and nobody else can use it, even at a shared source.
type ticket struct {
	Source string `json:"s"`
	Tool   string `json:"t"`
	ID     string `json:"i"`
}

const ticketBinding = "gateway task 1"

func (s *source) sealTask(ctx context.Context, req *mcp.Request, tool string, task mcp.Object) (mcp.Object, error) {
	data, _ := jsonx.Marshal(ticket{s.Name, tool, task.Text("taskId")}) // strings always encode
	id, err := cluster.FromContext(ctx).Seal(data, ticketBinding, req.Caller.Identity())
	if err != nil {
		return nil, err
	}
	return s.relinkTask(task).With("taskId", jsonx.Quote(id)), nil
}

func (t *table) task(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	data, err := cluster.FromContext(ctx).Open(ctx, req.Target(), ticketBinding, req.Caller.Identity())
	if err != nil {
		return nil, err
	}
	var tk ticket
	_ = jsonx.Unmarshal(data, &tk) // one that is not genuine names no source
	s := t.named(tk.Source)
	if data == nil || s == nil || !s.admitsName(tk.Tool) {
		if err := req.Client.Capabilities.CheckTasks(); err != nil {
			return nil, err
		}
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "there is no such task; it may have expired")
	}
	if err := s.require(req, tk.Tool); err != nil {
		return nil, err
	}
	result, err := s.Handler.Handle(ctx, with(req, "taskId", jsonx.Quote(tk.ID)))
	if err != nil || result.Get("taskId") == nil {
		return result, err
	}
	return s.relinkTask(result).With("taskId", req.Params.Get("taskId")), nil
}

func (s *source) relinkTask(task mcp.Object) mcp.Object {
	if !s.relinks(task.Get("result")) {
		return task
	}
	return task.With("result", s.relinkResult(task.Object("result")).JSON())
}
