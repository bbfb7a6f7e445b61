package mcp

import (
	"fmt"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// A ScopeError says that the caller lacks a scope. Any [Handler] or registered
// function may return one, wrapped or not. Over HTTP it becomes a 403 whose
// challenge has the client get more scopes and send the request again, so
// return it before acting.
type ScopeError struct {
	// Scopes are all that the request needs, and not only those missing.
	Scopes []string
}

func (e *ScopeError) Error() string {
	return fmt.Sprintf("this needs credentials with the scope %q", strings.Join(e.Scopes, " "))
}

// Unwrap returns the JSON-RPC error, which names the scopes in its data.
func (e *ScopeError) Unwrap() error {
	scopes, _ := jsonx.Marshal(e.Scopes) // strings always encode
	return &Error{Code: CodeInvalidRequest, Message: e.Error(), Data: Object{{"requiredScopes", scopes}}.JSON()}
}

// Require returns a [*ScopeError] unless the sender of r holds all of scopes.
// A [Request.Local] sender holds every scope, and an anonymous one none.
func (r *Request) Require(scopes ...string) error {
	if r.Local || r.Caller.Holds(scopes...) {
		return nil
	}
	return &ScopeError{scopes}
}
