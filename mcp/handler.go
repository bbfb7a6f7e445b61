// Package mcp is the vocabulary of the Model Context Protocol: its types, and
// the [Handler] that servers, clients and middleware all implement. It does no
// I/O.
//
// The vocabulary is that of the stateless era, which can express the handshake
// era too. Transports translate, so a Handler is written once for every
// revision.
package mcp

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
)

// A Handler answers requests. It must be safe for concurrent use.
//
// A Handler may keep the bytes it is given, but changes neither them nor the
// Request: to pass on something else, it copies the Request first. The same
// goes for whoever receives its result.
//
// An error that is or wraps an [*Error] reaches the client with that code.
type Handler interface {
	Handle(ctx context.Context, req *Request) (Object, error)
}

// HandlerFunc makes a function a [Handler].
type HandlerFunc func(ctx context.Context, req *Request) (Object, error)

// Handle calls f.
func (f HandlerFunc) Handle(ctx context.Context, req *Request) (Object, error) { return f(ctx, req) }

// A Request is one call or notification from a client, in any revision.
type Request struct {
	Method string
	// Params are the parameters, less _meta.
	Params Object
	// Meta is what _meta holds besides the fields below: the progress token,
	// trace context and the like.
	Meta Object
	// Client is what the client says of itself. Nothing has verified it.
	Client Client
	// LogLevel is the least severe log message wanted; "" wants none.
	LogLevel LogLevel
	// Caller is who authenticated, or nil.
	Caller *Caller
	// Local says that the sender is whoever started this process, as on stdio.
	// It has no Caller, and needs no scope.
	Local bool
	// Session is nil in the stateless era.
	Session Session
	// Header holds the Mcp-Param-* headers. It is nil where the transport or
	// the revision has no such thing, and empty where none was sent.
	Header http.Header
	// OnNotify receives the notifications that belong to this request, until
	// Handle returns. Nil discards them.
	OnNotify func(Notification) error
}

// Target returns what r is about: the name of a tool or prompt, the URI of a
// resource or the id of a task. It is "" for other methods.
func (r *Request) Target() string {
	switch r.Method {
	case MethodCallTool, MethodGetPrompt:
		return r.Params.Text("name")
	case MethodReadResource:
		return r.Params.Text("uri")
	case MethodGetTask, MethodUpdateTask, MethodCancelTask:
		return r.Params.Text("taskId")
	}
	return ""
}

// Notify sends n to the client, ahead of the result.
func (r *Request) Notify(n Notification) error {
	if r.OnNotify == nil {
		return nil
	}
	return r.OnNotify(n)
}

// IsNotification reports whether method names a message that gets no reply.
func IsNotification(method string) bool { return strings.HasPrefix(method, "notifications/") }

// Client describes the program at the other end of a request.
type Client struct {
	Info         Implementation
	Capabilities ClientCapabilities
	// Revision is the protocol revision in use, such as "2025-11-25".
	Revision string
}

// A Session is a handshake-era conversation. Its data is the same on every
// replica, and is freed when it ends. It is safe for concurrent use.
type Session interface {
	// ID names the session. It is not the secret that the client holds, so it
	// may be logged.
	ID() string
	// Get returns the value kept under key, or nil.
	Get(key string) json.RawMessage
	// Update replaces the value under key with what change makes of it; nil
	// stands for no value. Change runs again if another update came first.
	Update(ctx context.Context, key string, change func(old json.RawMessage) (json.RawMessage, error)) error
	// End ends the session, so that its client starts another. Its open
	// requests are cancelled.
	End(ctx context.Context) error
}
