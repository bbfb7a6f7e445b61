package mcp

import (
	"slices"
	"time"
)

// A Caller is an authenticated user or service. Requests share it, so it is
// never changed.
type Caller struct {
	// Issuer vouches for Subject. Together they are the caller's identity,
	// which outlasts any one token.
	Issuer, Subject string
	Scopes          []string
	// Claims are those of the caller's token, if it has any.
	Claims Object
	// Expires is when the credentials lapse; zero for never.
	Expires time.Time
}

// Identity returns a string that is the same for the same caller and differs
// between callers. It is "" for a nil Caller.
func (c *Caller) Identity() string {
	if c == nil {
		return ""
	}
	return c.Issuer + "\x00" + c.Subject
}

// Holds reports whether c has all of scopes. A nil Caller has none.
func (c *Caller) Holds(scopes ...string) bool {
	for _, scope := range scopes {
		if c == nil || !slices.Contains(c.Scopes, scope) {
			return false
		}
	}
	return true
}
