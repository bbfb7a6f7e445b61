package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"golang.org/x/oauth2"

	"github.com/kedge-mcp/kedge/internal/authmeta"
)

// signInTimeout bounds the wait for the user.
const signInTimeout = 5 * time.Minute

const offlineAccess = "offline_access"

// Browser has the user sign in with a web browser on this machine (the
// authorization-code grant, with PKCE).
type Browser struct {
	// Open shows the user the sign-in page, and need not wait for them. Nil means
	// [OpenBrowser]; see also [PrintURL].
	Open func(ctx context.Context, url string) error

	// RedirectURL is where the browser comes back to: an http URL on loopback,
	// which gets a free port if it has none. The default is
	// http://127.0.0.1/callback, or http://localhost for Entra ID.
	RedirectURL string
}

func (Browser) name() string { return "browser" }

func (b Browser) check(*Options) error {
	u, err := authmeta.ParseURL(b.RedirectURL)
	if b.RedirectURL != "" && (err != nil || u.Scheme != "http") {
		return fmt.Errorf("the redirect URL %q must be on loopback, like http://127.0.0.1:8765/callback", b.RedirectURL)
	}
	return nil
}

func (b Browser) obtain(ctx context.Context, a *authority, s *session) error {
	if err := a.checkCodeFlow(ctx); err != nil {
		return err
	}
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	// A registered client is tied to its port; if that is taken, so is a new client.
	cb, err := listen(cmp.Or(b.RedirectURL, s.Client.RedirectURL, a.defaultRedirectURL()), state, a.Server)
	if err != nil && b.RedirectURL == "" {
		cb, err = listen(a.defaultRedirectURL(), state, a.Server)
	}
	if err != nil {
		return err
	}
	defer cb.close()
	if s.Client, err = a.identify(ctx, s.Client, cb.url); err != nil {
		return err
	}
	code, err := b.authorize(ctx, cb, a.signInURL(s, cb, verifier))
	if err != nil {
		return fmt.Errorf("signing in at %q: %w", a.Issuer, err)
	}
	return a.redeem(ctx, s, url.Values{
		"grant_type":    {"authorization_code"},
		"code":          {code},
		"code_verifier": {verifier},
		"redirect_uri":  {cb.url},
	})
}

// authorize sends the user to page and returns the code that they come back with.
func (b Browser) authorize(ctx context.Context, cb *callback, page string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, signInTimeout, errors.New("nobody signed in within five minutes"))
	defer cancel()
	open := b.Open
	if open == nil {
		open = OpenBrowser
	}
	if err := open(ctx, page); err != nil {
		return "", err
	}
	return cb.wait(ctx)
}

func (a *authority) checkCodeFlow(ctx context.Context) error {
	if a.AuthorizationEndpoint == "" {
		return fmt.Errorf("%q publishes no authorization_endpoint, so a user cannot sign in there; use another grant", a.Issuer)
	}
	// Entra supports PKCE and does not say so.
	if !slices.Contains(a.CodeChallengeMethods, "S256") && !a.IsEntra() {
		return fmt.Errorf("%q does not list S256 in code_challenge_methods_supported, and signing in without PKCE is unsafe", a.Issuer)
	}
	return a.reach.Check(ctx, a.AuthorizationEndpoint)
}

func (a *authority) defaultRedirectURL() string {
	if a.IsEntra() {
		return "http://localhost" // its portal does not take 127.0.0.1
	}
	return "http://127.0.0.1/callback"
}

func (a *authority) signInURL(s *session, cb *callback, verifier string) string {
	config := oauth2.Config{
		ClientID:    s.Client.ID,
		Endpoint:    oauth2.Endpoint{AuthURL: a.AuthorizationEndpoint},
		RedirectURL: cb.url,
		Scopes:      a.userScopes(s),
	}
	params := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier)}
	if !a.IsEntra() {
		params = append(params, oauth2.SetAuthURLParam("resource", a.resource.Resource))
		if slices.Contains(config.Scopes, offlineAccess) {
			// OpenID providers ignore offline_access without it.
			params = append(params, oauth2.SetAuthURLParam("prompt", "consent"))
		}
	}
	return config.AuthCodeURL(cb.state, params...)
}

// userScopes returns the scopes to send for a user, asking for a refresh token
// where that takes a scope. An empty list stays empty: it means the defaults.
func (a *authority) userScopes(s *session) []string {
	switch {
	case a.IsEntra():
		return union(entraScopes(s.EntraAPI, s.Scopes), []string{offlineAccess})
	case len(s.Scopes) > 0 && slices.Contains(a.Scopes, offlineAccess):
		return union(s.Scopes, []string{offlineAccess})
	}
	return s.Scopes
}
