package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kedge-mcp/kedge/client/internal/transport"
	"github.com/kedge-mcp/kedge/mcp"
)

// ErrClosed is wrapped by the error of a call on a closed [Client].
var ErrClosed = errors.New("the client is closed")

// An Error is a request that failed. If the server said why, it wraps that
// [*mcp.Error].
type Error struct {
	// Op is the request's method, or "connect".
	Op string
	// Status and RetryAfter come from an HTTP refusal, and are otherwise zero.
	Status     int
	RetryAfter time.Duration
	// SafeToRetry says that sending the request again cannot do anything twice:
	// it did not run, or it only reads.
	SafeToRetry bool
	// Err is the cause.
	Err error
}

func (e *Error) Error() string {
	text := e.Op + ": " + e.Err.Error()
	if e.RetryAfter > 0 {
		text += fmt.Sprintf(" (retry after %v)", e.RetryAfter.Round(time.Second))
	}
	return text
}

// Unwrap returns e.Err.
func (e *Error) Unwrap() error { return e.Err }

// A ToolError is a tool that ran and reported failure, as [Call] returns it.
type ToolError struct {
	Tool   string
	Result *mcp.ToolResult
}

func (e *ToolError) Error() string { return fmt.Sprintf("tool %s: %s", e.Tool, e.Result.Text()) }

// failure makes err an [*Error].
func (c *Client) failure(ctx context.Context, op string, err error) error {
	e := &Error{Op: op, Err: err, SafeToRetry: onlyReads(op)}
	if f, ok := errors.AsType[*transport.Failure](err); ok {
		e.Status, e.RetryAfter, e.SafeToRetry = f.Status, f.RetryAfter, e.SafeToRetry || f.NotRun
	} else {
		e.SafeToRetry = e.SafeToRetry || refusedUnrun(errorCode(err))
	}
	switch {
	case errorCode(err) != 0:
	case ctx.Err() != nil:
		e.Err = ctx.Err()
	case op != "connect" && c.life.Err() != nil:
		e.Err = ErrClosed
	}
	return e
}

// errorCode returns the code of the JSON-RPC error behind err, or 0.
func errorCode(err error) int {
	if coded, ok := errors.AsType[*mcp.Error](err); ok {
		return coded.Code
	}
	return 0
}

func onlyReads(method string) bool {
	switch method {
	case mcp.MethodReadResource, mcp.MethodGetPrompt, mcp.MethodComplete, mcp.MethodListen, mcp.MethodGetTask:
		return true
	}
	return describes(method)
}

// describes reports whether method only asks what the server offers.
func describes(method string) bool {
	switch method {
	case mcp.MethodDiscover, mcp.MethodListTools, mcp.MethodListResources, mcp.MethodListTemplates, mcp.MethodListPrompts:
		return true
	}
	return false
}

// refusedUnrun reports whether code is one that a server gives before it acts.
// Invalid params is not: some servers give it for a tool's invalid output.
func refusedUnrun(code int) bool {
	switch code {
	case mcp.CodeParse, mcp.CodeInvalidRequest, mcp.CodeMethodNotFound, mcp.CodeHeaderMismatch, mcp.CodeUnsupportedVersion:
		return true
	}
	return false
}

// notRun reports whether err came before the server could act.
func notRun(err error) bool {
	f, ok := errors.AsType[*transport.Failure](err)
	return ok && f.NotRun
}
