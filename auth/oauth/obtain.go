package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// retryAfter is how long a remedy is not taken again once the server has refused
// its token. It keeps a misconfigured server from opening a browser on every call.
const retryAfter = time.Minute

// obtain takes the cheapest remedy that is left: a token that another process
// has stored, a refresh, or the grant.
func (t *Transport) obtain(ctx context.Context, n need) (*token, error) {
	if n.cause == lacksScope && n.stale != nil && n.stale.hasScopes(n.challenge.Scopes) {
		return nil, fmt.Errorf("the scopes %q were asked for, and the server wants more than was granted: %w",
			n.stale.Scopes, n.refusal())
	}
	a, err := t.discover(ctx, n)
	if err != nil {
		return nil, err
	}
	tried := n.tried(a.Issuer)
	s, why := t.revive(ctx, a, n, &tried)
	if why != nil {
		if !errors.Is(why, errNoSession) && !isFinal(why) {
			return nil, why
		}
		if time.Since(tried.grant) < retryAfter {
			return nil, fmt.Errorf("the server refuses the token that %q has just issued for it: %w", a.Issuer, n.refusal())
		}
		if s, err = t.grant(ctx, a, n, s); errors.Is(err, ErrSignInRequired) {
			return nil, explainSignIn(n, s, why)
		} else if err != nil {
			return nil, err
		}
		tried.grant = time.Now()
	}
	tok, err := t.newToken(s)
	if err != nil {
		return nil, err
	}
	tok.tried = tried
	return tok, nil
}

var errNoSession = errors.New("no session to go on with")

// revive returns the stored session, refreshed if need be. On failure it still
// returns what was stored, whose scopes a new sign-in keeps.
func (t *Transport) revive(ctx context.Context, a *authority, n need, tried *remedies) (session, error) {
	if n.cause == asked {
		return session{}, errNoSession
	}
	sessions, err := t.store.read()
	if err != nil {
		return session{}, err
	}
	s := t.find(sessions, a)
	switch {
	case s.AccessToken != "" && n.metBy(&s):
		return s, nil
	case s.RefreshToken == "" || !n.couldRefresh(&s) || time.Since(tried.refresh) < retryAfter:
		return s, errNoSession
	}
	tried.refresh = time.Now()
	var refreshErr error
	err = t.store.update(ctx, func(sessions []session) []session {
		// Another process may have refreshed or signed out before the lock was free.
		if s = t.find(sessions, a); s.AccessToken != "" && n.metBy(&s) {
			return sessions
		} else if s.RefreshToken == "" {
			refreshErr = errNoSession
			return sessions
		}
		// The old refresh token may be spent once it is sent, so the answer must be read.
		refreshErr = a.refresh(context.WithoutCancel(ctx), &s)
		return put(sessions, s)
	})
	if err != nil {
		return s, err
	}
	return s, refreshErr
}

// find returns the session with a that t may use, or the zero session.
func (t *Transport) find(sessions []session, a *authority) session {
	for _, s := range sessions {
		if s.Issuer == a.Issuer && s.Resource == a.resource.Resource && t.mayUse(s) {
			return s
		}
	}
	return session{}
}

// grant starts a session by the configured grant, and stores it.
func (t *Transport) grant(ctx context.Context, a *authority, n need, previous session) (session, error) {
	s := session{
		Issuer:      a.Issuer,
		Resource:    a.resource.Resource,
		Server:      t.server.String(),
		MetadataURL: a.resource.Location,
		NamedIssuer: a.named,
		Grant:       t.opts.Grant.name(),
		Scopes:      t.scopesFor(a, n, previous),
	}
	if n.unattended && s.Grant == (Browser{}).name() || s.Grant == (Stored{}).name() {
		return s, ErrSignInRequired
	}
	var err error
	if a.IsEntra() {
		if s.EntraAPI, err = a.entraAPI(s.Scopes, cmp.Or(firstAPI(t.opts.Scopes), previous.EntraAPI), t.server); err != nil {
			return s, err
		}
	}
	if n.cause == lacksScope {
		// Its token was just taken, so the issuer still knows this client.
		s.Client = previous.Client
	}
	if a.wantsDPoP(n.challenge) || previous.DPoPBound {
		if s.DPoPKey, err = newDPoPKey(); err != nil {
			return s, err
		}
	}
	if err := t.opts.Grant.obtain(ctx, a, &s); err != nil {
		return s, err
	}
	if s.RefreshToken == "" && s.Client.ID == t.opts.Client.ID {
		s.Client.Secret = "" // only a refresh would need it
	}
	return s, t.store.update(context.WithoutCancel(ctx), func(sessions []session) []session { return put(sessions, s) })
}

// scopesFor returns the scopes to ask for. They only grow, so that stepping up
// for one call does not lose another.
func (t *Transport) scopesFor(a *authority, n need, previous session) []string {
	switch {
	case n.cause == lacksScope:
		return union(previous.Scopes, t.opts.Scopes, n.challenge.Scopes)
	case len(t.opts.Scopes) > 0:
		return union(previous.Scopes, t.opts.Scopes)
	case len(previous.Scopes)+len(n.challenge.Scopes) > 0:
		return union(previous.Scopes, n.challenge.Scopes)
	}
	return union(a.resource.Scopes)
}

// explainSignIn adds to [ErrSignInRequired] why the stored token will not do.
func explainSignIn(n need, wanted session, why error) error {
	switch {
	case n.cause == lacksScope:
		return fmt.Errorf("%w, with the scopes %q: %w", ErrSignInRequired, strings.Join(wanted.Scopes, " "), n.refusal())
	case !errors.Is(why, errNoSession):
		return fmt.Errorf("%w: %w", ErrSignInRequired, why)
	case n.cause == expired:
		return fmt.Errorf("%w: the token has expired", ErrSignInRequired)
	case n.cause == unauthorized && n.stale != nil:
		return fmt.Errorf("%w: the server refused the token: %w", ErrSignInRequired, n.refusal())
	}
	return ErrSignInRequired
}
