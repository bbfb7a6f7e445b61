// Package auth says who is calling a server.
//
// An [Authenticator] goes in kedge.HTTPOptions. [Keys] makes one for API keys,
// package auth/jwt makes one for OAuth access tokens, [Any] accepts several, and
// [Func] is for your own.
package auth

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/kedge-mcp/kedge/mcp"
)

// An Authenticator finds the caller of an HTTP request. It must be safe for
// concurrent use.
//
// An error refuses the request: with 403 if it wraps an [*mcp.ScopeError], 503
// if it wraps [ErrUnavailable], and 401 otherwise. Its text is logged and not
// sent, so it should give the exact reason, and must not quote the credentials.
// A nil caller is refused too, with 401.
type Authenticator interface {
	Authenticate(r *http.Request) (*mcp.Caller, error)
}

var (
	// ErrNoCredentials means that the request brought none of the kind wanted.
	ErrNoCredentials = errors.New("the request has no credentials")
	// ErrUnavailable means that the credentials may be good, but cannot be
	// checked now. The client is told to try again, and not to sign in again.
	ErrUnavailable = errors.New("credentials cannot be checked at the moment")
)

// Func makes a function an [Authenticator].
type Func func(r *http.Request) (*mcp.Caller, error)

// Authenticate calls f.
func (f Func) Authenticate(r *http.Request) (*mcp.Caller, error) { return f(r) }

// Bearer returns the bearer token of r, or "".
func Bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// MetadataPath is where clients look for an [OAuth] server's [Resource], and so
// is that path followed by the endpoint's. The server's handler answers both.
const MetadataPath = "/.well-known/oauth-protected-resource"

// OAuth is an Authenticator that can tell clients where to sign in.
type OAuth interface {
	Authenticator
	Resource() Resource
}

// A Resource is what a server publishes about signing in to it (RFC 9728).
type Resource struct {
	// Issuers are the authorization servers. With none, nothing is published.
	Issuers []string
	// Audience is the server's name in tokens. If it is a URL on the host that
	// a client calls, it is published as the server's own.
	Audience string
	// Scopes are those to ask for at first.
	Scopes []string
	// ScopePrefix turns a scope as tokens have it into one that clients ask for.
	ScopePrefix string
}

// Any accepts whom one of choices accepts, trying them in order. Put [Keys]
// first, so that no key is ever sent to an issuer for introspection. Clients
// are sent to sign in at the first choice that is [OAuth].
func Any(choices ...Authenticator) Authenticator { return anyOf(choices) }

type anyOf []Authenticator

func (choices anyOf) Authenticate(r *http.Request) (*mcp.Caller, error) {
	refusal := ErrNoCredentials
	for _, choice := range choices {
		switch caller, err := choice.Authenticate(r); {
		case err == nil:
			return caller, nil
		case errors.Is(refusal, ErrNoCredentials):
			refusal = err
		case !errors.Is(err, ErrNoCredentials):
			refusal = fmt.Errorf("%w; %w", refusal, err)
		}
	}
	return nil, refusal
}

func (choices anyOf) Resource() Resource {
	for _, choice := range choices {
		if r := ResourceOf(choice); len(r.Issuers) > 0 {
			return r
		}
	}
	return Resource{}
}

// ResourceOf returns the Resource of a if it is [OAuth], and the zero one otherwise.
func ResourceOf(a Authenticator) Resource {
	if oauth, ok := a.(OAuth); ok {
		return oauth.Resource()
	}
	return Resource{}
}
