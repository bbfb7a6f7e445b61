package cli

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"sync/atomic"

	"github.com/kedge-mcp/kedge/auth/oauth"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/display"
)

const tokenVar = "KEDGE_TOKEN"

// authorize picks the credentials for a URL: a header that the user gave, else
// the token in the environment, else what `kedge login` kept.
func (t *target) authorize(opts *client.Options) error {
	if t.url == "" || opts.Header.Get("Authorization") != "" || opts.Header.Get("X-Api-Key") != "" {
		return nil
	}
	if token := secret(tokenVar); token != "" {
		if _, err := authmeta.ParseURL(shown(t.url)); err != nil {
			return usagef("%s is not sent over plain HTTP beyond this machine; use https, or --header if the network is safe", tokenVar)
		}
		opts.Header.Set("Authorization", "Bearer "+token)
		t.sentTokenVar = true
		return nil
	}
	stored, err := withTokenFile(t.url, oauth.Options{Grant: oauth.Stored{}})
	if errors.Is(err, errNoStateDir) {
		return nil // then nobody has signed in
	}
	if err != nil {
		return err
	}
	if opts.HTTPClient = stored.Client(); display.IsTerminal(os.Stdin) {
		browser, err := withTokenFile(t.url, oauth.Options{Grant: oauth.Browser{Open: showPage(true)}})
		opts.HTTPClient.Transport = &stepUp{stored: stored, browser: browser}
		return err
	}
	return nil
}

// A stepUp opens the browser only to add scopes for someone who is signed in.
// Signing in at all is left to `kedge login`.
type stepUp struct {
	stored, browser *oauth.Transport
	begun           atomic.Bool
}

func (s *stepUp) RoundTrip(req *http.Request) (*http.Response, error) {
	if s.begun.Load() {
		return s.browser.RoundTrip(req)
	}
	resp, err := s.stored.RoundTrip(req)
	if !lacksScope(err) || req.Method != http.MethodPost || req.GetBody == nil {
		return resp, err
	}
	s.begun.Store(true)
	again := req.Clone(req.Context())
	if again.Body, err = req.GetBody(); err != nil {
		return nil, err
	}
	return s.browser.RoundTrip(again)
}

func lacksScope(err error) bool {
	refusal, ok := errors.AsType[*oauth.Error](err)
	return ok && refusal.Code == "insufficient_scope" && errors.Is(err, oauth.ErrSignInRequired)
}

// adviseSignIn adds the cure to an error that signing in would end.
func (t *target) adviseSignIn(err error) error {
	switch {
	case lacksScope(err):
		return fmt.Errorf("%w\nRun `kedge login %s` with --scope and those scopes", err, shown(t.url))
	case errors.Is(err, oauth.ErrSignInRequired):
		return fmt.Errorf("%w\nThe server wants credentials (HTTP 401). Run `kedge login %s`, or put an API key or a token in %s", err, shown(t.url), tokenVar)
	}
	if failure, ok := errors.AsType[*client.Error](err); ok && failure.Status == http.StatusUnauthorized && t.sentTokenVar {
		return fmt.Errorf("%w\nThe server refused what is in %s. Correct it, or unset it to use what `kedge login` kept", err, tokenVar)
	}
	return err
}

// shown returns a server's URL without the parts that may hold a secret.
func shown(server string) string {
	u, err := url.Parse(server)
	if err != nil {
		return "URL"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
