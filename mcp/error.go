package mcp

import (
	"encoding/json"
	"fmt"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// The error codes of JSON-RPC and of the protocol.
const (
	CodeParse              = -32700
	CodeInvalidRequest     = -32600
	CodeMethodNotFound     = -32601
	CodeInvalidParams      = -32602
	CodeInternal           = -32603
	CodeHeaderMismatch     = -32020
	CodeMissingCapability  = -32021
	CodeUnsupportedVersion = -32022
)

// An Error is a JSON-RPC error: the request itself failed. A tool that ran and
// failed is reported by [ToolResult.IsError] instead, which the model can read.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an Error with a formatted message.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// MethodNotFound is the error for a method that is not served.
func MethodNotFound(method string) *Error {
	return Errorf(CodeMethodNotFound, "method %.100q is not served here", method)
}

// ResourceNotFound is the error for a URI that names no resource.
func ResourceNotFound(uri string) *Error {
	err := Errorf(CodeInvalidParams, "no resource %.200q; resources/list and resources/templates/list show what there is", uri)
	err.Data = Object{{"uri", jsonx.Quote(uri)}}.JSON()
	return err
}
