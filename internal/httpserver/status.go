package httpserver

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/kedge-mcp/kedge/internal/adapter"
	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/session"
	"github.com/kedge-mcp/kedge/mcp"
)

// A refusal is an error with a status of its own.
type refusal struct {
	status int
	err    *mcp.Error
}

func (r refusal) Error() string { return r.err.Message }
func (r refusal) Unwrap() error { return r.err }

func refuse(status int, format string, args ...any) error {
	return refusal{status, mcp.Errorf(mcp.CodeInvalidRequest, format, args...)}
}

// fail answers the request with the given id, which may be nil.
func (x *exchange) fail(id json.RawMessage, err error) {
	status := x.status(err)
	if status == http.StatusOK && id == nil {
		status = http.StatusInternalServerError
	}
	if !x.streaming {
		x.advise(status, err)
	}
	if x.peer.Caller != nil && errors.Is(err, session.ErrNotFound) {
		x.logRefusal(errors.New("the session has ended, or is another caller's"))
	}
	x.respond(status, jsonrpc.Response(id, nil, err).Append)
}

// advise sets the headers that tell a client how to do better.
func (x *exchange) advise(status int, err error) {
	if lacking, ok := errors.AsType[*mcp.ScopeError](err); ok {
		x.stepUp(lacking)
	}
	if h := x.w.Header(); (status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests) && h.Get("Retry-After") == "" {
		h.Set("Retry-After", "1")
	}
}

// status is 200 for most errors, since some hosts hide the body of any other.
func (x *exchange) status(err error) int {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.status
	}
	if _, ok := errors.AsType[adapter.Malformed](err); ok {
		return http.StatusBadRequest
	}
	switch {
	case errors.As(err, new(*mcp.ScopeError)):
		return http.StatusForbidden
	case errors.Is(err, session.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, cluster.ErrUnavailable), errors.Is(err, adapter.ErrDraining):
		return http.StatusServiceUnavailable
	case errors.Is(err, adapter.ErrBusy), errors.Is(err, session.ErrFull) && x.r.Method == http.MethodDelete:
		return http.StatusTooManyRequests
	}
	if coded, ok := errors.AsType[*mcp.Error](err); ok && x.stateless {
		switch coded.Code {
		case mcp.CodeHeaderMismatch, mcp.CodeMissingCapability, mcp.CodeUnsupportedVersion:
			return http.StatusBadRequest
		case mcp.CodeMethodNotFound:
			return http.StatusNotFound
		}
	}
	return http.StatusOK
}
