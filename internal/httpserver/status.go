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
	if status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests {
		x.w.Header().Set("Retry-After", "1")
	}
	x.respond(status, jsonrpc.Response(id, nil, err))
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
	case errors.Is(err, session.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, cluster.ErrUnavailable), errors.Is(err, adapter.ErrDraining):
		return http.StatusServiceUnavailable
	case errors.Is(err, adapter.ErrBusy):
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
