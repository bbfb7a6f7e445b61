// Package outcome says how a request ended, in the few words that audit lines
// and metrics share.
package outcome

import (
	"context"
	"errors"

	"github.com/kedge-mcp/kedge/mcp"
)

// An Outcome is one way for a request to end.
type Outcome string

// The outcomes.
const (
	OK            Outcome = "ok"
	InputRequired Outcome = "input_required"
	Task          Outcome = "task"
	ToolError     Outcome = "tool_error"
	Denied        Outcome = "denied"
	Cancelled     Outcome = "cancelled"
	Timeout       Outcome = "timeout"
	Error         Outcome = "error"
)

// ErrPanic is the error to note until a Handler has returned, so that a panic
// is recorded without being recovered.
var ErrPanic = &mcp.Error{Code: mcp.CodeInternal, Message: "panic"}

// Of classifies what a Handler returned. A failure after ctx has ended is put
// down to that.
func Of(ctx context.Context, result mcp.Object, err error) Outcome {
	if err == nil && string(result.Get("isError")) != "true" {
		switch string(result.Get("resultType")) {
		case `"` + mcp.ResultInputRequired + `"`:
			return InputRequired
		case `"` + mcp.ResultTask + `"`:
			return Task
		}
		return OK
	}
	_, denied := errors.AsType[*mcp.ScopeError](err)
	switch {
	case denied:
		return Denied
	case errors.Is(ctx.Err(), context.DeadlineExceeded), errors.Is(err, context.DeadlineExceeded):
		return Timeout
	case ctx.Err() != nil:
		return Cancelled
	case err == nil:
		return ToolError
	}
	return Error
}
