package kedge

import (
	"context"

	"github.com/kedge-mcp/kedge/internal/tasks"
	"github.com/kedge-mcp/kedge/mcp"
)

// inTask marks the context of a call that is running as a task.
type inTask struct{}

func (s *Server) runTask(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	return s.callTool(context.WithValue(ctx, inTask{}, true), req)
}

// startTask makes a task of a call if the tool and the client agree. With a nil
// result and no error, the call is to run here and now.
func (s *Server) startTask(c *call, support mcp.TaskSupport, scopes []string) (mcp.Object, error) {
	if support == "" || c.Value(inTask{}) != nil {
		return nil, nil
	}
	runner, refusal := tasks.From(c), c.req.Client.Capabilities.CheckTasks()
	switch {
	case runner != nil && refusal == nil:
		return runner.Start(c.Context, c.req, scopes, mcp.HandlerFunc(s.runTask))
	case support != mcp.TaskRequired:
		return nil, nil
	case runner == nil:
		return toolError("This tool runs only as a task, and the server has no store to keep one in."), nil
	}
	return nil, refusal
}

// taskRunner returns nil unless tasks are on offer.
func (s *Server) taskRunner(ctx context.Context) *tasks.Runner {
	if !s.hasTasks.Load() {
		return nil
	}
	return tasks.From(ctx)
}
