// Package auth says who is calling.
package auth

import (
	"net/http"

	"github.com/kedge-mcp/kedge/mcp"
)

// An Authenticator finds the caller of an HTTP request. It must be safe for
// concurrent use. An error refuses the request with 401 and is logged, so it
// must not quote the credentials.
type Authenticator interface {
	Authenticate(r *http.Request) (*mcp.Caller, error)
}

// Func makes a function an [Authenticator].
type Func func(r *http.Request) (*mcp.Caller, error)

// Authenticate calls f.
func (f Func) Authenticate(r *http.Request) (*mcp.Caller, error) { return f(r) }
