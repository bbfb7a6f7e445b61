package oauth

import (
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
)

// A session is the outcome of one sign-in, as it is stored.
type session struct {
	Issuer   string `json:"issuer"`
	Resource string `json:"resource"`

	Server      string `json:"server"`                 // the URL that was signed in to
	MetadataURL string `json:"metadata_url,omitempty"` // of the resource
	NamedIssuer string `json:"named_issuer,omitempty"` // Options.Issuer at the time

	Grant  string       `json:"grant"`
	Client registration `json:"client"`
	Scopes []string     `json:"scopes,omitempty"` // as asked for, not as granted

	// EntraAPI is the audience, which Entra ID takes from the scopes.
	EntraAPI string `json:"entra_api,omitempty"`

	AccessToken  string    `json:"access_token"`
	RefreshToken string    `json:"refresh_token,omitempty"`
	RenewAt      time.Time `json:"renew_at,omitzero"`
	DPoPKey      []byte    `json:"dpop_key,omitempty"`
	DPoPBound    bool      `json:"dpop_bound,omitempty"`
}

func (s *session) expired() bool { return !s.RenewAt.IsZero() && !time.Now().Before(s.RenewAt) }

func (s *session) hasScopes(scopes []string) bool {
	return len(union(s.Scopes, scopes)) == len(union(s.Scopes))
}

// record takes in a token response.
func (s *session) record(t *oauth2.Token) {
	s.AccessToken, s.RefreshToken = t.AccessToken, t.RefreshToken
	s.DPoPBound = s.DPoPKey != nil && isDPoP(t)
	s.RenewAt = t.Expiry
	if !t.Expiry.IsZero() {
		// Renew early, so that a token does not expire on its way. Without its
		// monotonic reading, the time also counts while the machine sleeps.
		s.RenewAt = t.Expiry.Add(-min(30*time.Second, time.Until(t.Expiry)/4)).Round(0)
	}
}

// A token is a session in use.
type token struct {
	session
	sender   http.RoundTripper // adds the token to a request that it may change
	accepted atomic.Bool       // whether the server has ever taken it
	tried    remedies          // what led to it, since a token was last accepted
}

// remedies records when each way to a new token was last taken.
type remedies struct{ refresh, grant time.Time }

func (t *Transport) newToken(s session) (*token, error) {
	scheme, next := "Bearer ", http.RoundTripper(t.opts.Base)
	if s.DPoPBound {
		p, err := newProver(s.DPoPKey, s.AccessToken, next)
		if err != nil {
			return nil, err
		}
		scheme, next = "DPoP ", p
	}
	return &token{session: s, sender: authorizer{scheme + s.AccessToken, next}}, nil
}

type authorizer struct {
	header string
	next   http.RoundTripper
}

func (a authorizer) RoundTrip(req *http.Request) (*http.Response, error) {
	req.Header.Set("Authorization", a.header)
	return a.next.RoundTrip(req)
}

// union returns the scopes of all the lists, sorted, each once.
func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
