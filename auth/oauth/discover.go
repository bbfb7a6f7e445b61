package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kedge-mcp/kedge/internal/authmeta"
)

// An authority is an authorization server, as it serves one resource.
type authority struct {
	*authmeta.Server
	resource *authmeta.Resource
	named    string // the issuer as the user named it, if they did
	guessed  bool   // the server publishes no metadata
	client   Client

	reach   *authmeta.Client // for this server's endpoints
	trusted *authmeta.Client // for URLs that the user gave
}

// discover finds the server's authority. Nothing is cached, so that a server
// which has moved to another issuer is noticed before any credential is sent.
func (t *Transport) discover(ctx context.Context, n need) (*authority, error) {
	if _, err := authmeta.ParseURL(t.server.String()); err != nil {
		return nil, err
	}
	stale := cmp.Or(n.stale, &token{})
	a := &authority{client: t.opts.Client, reach: t.meta.LedBy(t.server), trusted: t.meta}
	var err error
	a.resource, err = a.reach.Resource(ctx, t.server, cmp.Or(n.challenge.ResourceMetadata, stale.MetadataURL))
	unpublished := errors.Is(err, authmeta.ErrNotFound)
	switch {
	case unpublished && n.unchallenged:
		return nil, fmt.Errorf("%q does not ask for a sign-in, and has no %w", t.server, err)
	case unpublished:
		// Servers older than protected-resource metadata are their own issuer.
		issuer := cmp.Or(t.opts.Issuer, stale.NamedIssuer, authmeta.Origin(t.server))
		a.resource = &authmeta.Resource{Resource: t.server.String(), AuthorizationServers: []string{issuer}}
	case err != nil:
		return nil, err
	}

	issuer, err := a.choose(t.opts.Issuer, &stale.session)
	if err != nil {
		return nil, err
	}
	a.Server, err = a.reach.Server(ctx, issuer)
	if unpublished && errors.Is(err, authmeta.ErrNotFound) && issuer == authmeta.Origin(t.server) {
		a.Server, a.guessed = defaultEndpoints(issuer), true
		return a, nil
	}
	if errors.Is(err, authmeta.ErrPrivate) {
		return nil, fmt.Errorf("%w; if %q is your authorization server, name it as the issuer", err, issuer)
	}
	return a, err
}

// choose picks among the resource's issuers: the one named, or else the one in
// use, or else the first. One that the user named may be at any address.
func (a *authority) choose(named string, inUse *session) (string, error) {
	issuers := a.resource.AuthorizationServers
	listed := func(issuer string) bool {
		return issuer != "" && slices.ContainsFunc(issuers, func(s string) bool { return authmeta.SameIssuer(s, issuer) })
	}
	switch {
	case named != "" && !listed(named):
		return "", fmt.Errorf("the server takes tokens from %.200q, not from the configured issuer %q", issuers[:min(len(issuers), 5)], named)
	case named != "" || listed(inUse.NamedIssuer):
		a.named, a.reach = cmp.Or(named, inUse.NamedIssuer), a.trusted
		return a.named, nil
	case listed(inUse.Issuer):
		return inUse.Issuer, nil
	}
	return issuers[0], nil
}

// defaultEndpoints returns those that the protocol's first authorization rules
// prescribe for a server without metadata.
func defaultEndpoints(origin string) *authmeta.Server {
	return &authmeta.Server{
		Issuer:                origin,
		AuthorizationEndpoint: origin + "/authorize",
		TokenEndpoint:         origin + "/token",
		RegistrationEndpoint:  origin + "/register",
		CodeChallengeMethods:  []string{"S256"},
	}
}
