package audit

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/kedge-mcp/kedge/internal/outcome"
	"github.com/kedge-mcp/kedge/mcp"
)

// maxEnded bounds the ended tasks that are remembered. A poll of an older one
// gets a line again.
const maxEnded = 10_000

// poll logs the end of a task. That is all there is to see of one that runs on
// another replica, or on another server.
func (a *auditor) poll(ctx context.Context, req *mcp.Request, next mcp.Handler) (mcp.Object, error) {
	result, err := next.Handle(ctx, req)
	var ended outcome.Outcome
	switch mcp.TaskStatus(result.Text("status")) {
	case mcp.TaskCompleted:
		ended = outcome.Of(context.WithoutCancel(ctx), result.Object("result"), nil)
	case mcp.TaskFailed:
		ended = outcome.Error
	case mcp.TaskCancelled:
		ended = outcome.Cancelled
	default:
		return result, err
	}
	key := digest(req.Caller.Identity()) + digest(req.Target())
	if _, logged := a.ended.Get(key); logged {
		return result, err
	}
	a.ended.Put(key, true)
	var task mcp.Task
	_ = result.Without("result").Decode(&task) // what cannot be read is left out of the line
	var failure error
	if task.Error != nil {
		failure = task.Error
	}
	a.log(ctx, req, ended, max(task.Updated.Sub(task.Created), 0), nil, failure)
	return result, err
}

// digest stands for a task's id, with which an anonymous task can be read.
func digest(id string) string {
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:8])
}
