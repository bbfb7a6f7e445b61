package oauth

import (
	"cmp"
	"net/http"

	"github.com/kedge-mcp/kedge/internal/authmeta"
)

// A cause is why a new token is wanted.
type cause int

const (
	unauthorized cause = iota // the server answered 401
	lacksScope                // the server answered 403 with insufficient_scope
	expired                   // the token's time is up
	asked                     // SignIn was called
)

// A need is a call for a new token.
type need struct {
	cause        cause
	stale        *token // the token that will not do, or nil
	challenge    authmeta.Challenge
	unchallenged bool // the server answered without a token
	unattended   bool // the user must not be asked
}

// needOf reports whether resp calls for another token than tok.
func needOf(resp *http.Response, tok *token) (need, bool) {
	switch resp.StatusCode {
	case http.StatusUnauthorized:
		return need{cause: unauthorized, stale: tok, challenge: authmeta.ParseChallenge(resp.Header)}, true
	case http.StatusForbidden:
		c := authmeta.ParseChallenge(resp.Header)
		return need{cause: lacksScope, stale: tok, challenge: c}, c.Error == "insufficient_scope"
	}
	return need{}, false
}

// metBy reports whether s is worth trying in place of the stale token.
func (n need) metBy(s *session) bool {
	return n.couldRefresh(s) && !s.expired() && (n.stale == nil || n.stale.AccessToken != s.AccessToken)
}

// couldRefresh reports whether a fresh token with the scopes of s would do.
func (n need) couldRefresh(s *session) bool {
	return n.cause != asked && (n.cause != lacksScope || s.hasScopes(n.challenge.Scopes))
}

// tried returns the remedies that have already failed with the given issuer.
func (n need) tried(issuer string) remedies {
	if n.cause != unauthorized || n.stale == nil || n.stale.accepted.Load() || n.stale.Issuer != issuer {
		return remedies{}
	}
	return n.stale.tried
}

// refusal returns what the server said.
func (n need) refusal() *Error {
	stale := cmp.Or(n.stale, &token{})
	return refusal(cmp.Or(n.challenge.Error, "invalid_token"), n.challenge.Description, stale.AccessToken)
}
