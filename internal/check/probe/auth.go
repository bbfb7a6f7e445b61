package probe

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/kedge-mcp/kedge/auth/oauth"
	"github.com/kedge-mcp/kedge/internal/authmeta"
)

// tryAuth follows the OAuth chain, if the server asks for credentials, and
// reports whether it is worth going on. First is an exchange made with them.
func (p *prober) tryAuth(ctx context.Context, first *exchange) bool {
	s := p.newSession()
	defer s.end(ctx)
	for name := range p.Options.Header {
		s.header.Del(name)
	}
	s.url.User, s.transport.via, s.wait = nil, p.Anonymous, p.brief()
	x := s.turn(ctx)
	if x.status != http.StatusUnauthorized {
		return true
	}
	p.Caller = "kedge"
	p.Steps = append(p.Steps, Step{Request: x.method + ", with no credentials", Reply: "HTTP 401"})
	if x.header.Get("WWW-Authenticate") == "" {
		p.note(NoChallenge, "the 401 has no WWW-Authenticate header")
	}
	p.followChain(ctx, authmeta.ParseChallenge(x.header))

	if x.method != first.method { // it lets anyone say hello
		signedIn := p.newSession()
		defer signedIn.end(ctx)
		first = signedIn.turn(ctx)
	}
	if first.status == 0 || first.status == http.StatusUnauthorized || first.status == http.StatusForbidden {
		p.noteDenial(first)
		return false
	}
	if !p.usesOAuth() && first.err == nil && !p.SkipCopilot {
		p.tryBareKey(ctx)
	}
	return true
}

// usesOAuth reports whether the server has named, or is, an issuer.
func (p *prober) usesOAuth() bool {
	return p.Resource != nil || p.Issuer != nil || p.saw(ResourceMetadata)
}

// noteDenial tells credentials that were refused from those that were lacking.
// Without OAuth, any header of the user's may have been meant as the key.
func (p *prober) noteDenial(x *exchange) {
	_, tokenRefused := errors.AsType[*oauth.Error](x.err)
	sent := p.Options.Header.Get("Authorization") != "" || p.Options.Header.Get("X-Api-Key") != "" || p.wire.url.User != nil ||
		!p.usesOAuth() && (len(p.Options.Header) > 0 || p.wire.url.RawQuery != "")
	why := x.err
	if errors.Is(why, oauth.ErrSignInRequired) && !p.usesOAuth() { // there is nowhere to sign in
		why = errors.New("HTTP 401, and the server names no OAuth issuer")
	}
	switch {
	case sent || tokenRefused || x.status == http.StatusForbidden:
		p.note(Refused, "%s: %v", x.method, why)
	case p.usesOAuth():
		p.note(NotSignedIn, "%s: %v", x.method, why)
	default:
		p.note(NoKey, "%s: %v", x.method, why)
	}
}

// followChain sends no credentials, and goes only where a client's sign-in would.
func (p *prober) followChain(ctx context.Context, challenge authmeta.Challenge) {
	endpoint := p.Evidence.URL
	if _, err := authmeta.ParseURL(endpoint.String()); err != nil {
		p.skip("the OAuth chain, which needs HTTPS")
		return
	}
	meta := authmeta.NewClient(nil).LedBy(endpoint)
	resource, err := meta.Resource(ctx, endpoint, challenge.ResourceMetadata)
	if errors.Is(err, authmeta.ErrNotFound) && challenge.ResourceMetadata == "" {
		// It takes an API key, or is older than such metadata and is its own issuer.
		if p.Issuer, _ = meta.Server(ctx, authmeta.Origin(endpoint)); p.Issuer != nil {
			p.note(OwnIssuer, "it has authorization-server metadata, and no protected-resource metadata")
		}
		p.Steps = append(p.Steps, Step{Request: "GET protected-resource metadata", Reply: "none is published"})
		return
	}
	if !p.link(Step{Request: "GET protected-resource metadata"}, ResourceMetadata, err) {
		return
	}
	issuer := resource.AuthorizationServers[0]
	p.Steps[len(p.Steps)-1].Reply = "issuer " + issuer
	if p.Resource, p.Scopes = resource, challenge.Scopes; len(p.Scopes) == 0 {
		p.Scopes = resource.Scopes
	}
	p.Issuer, err = meta.Server(ctx, issuer)
	p.link(Step{ToIssuer: true, Request: "GET authorization-server metadata", Reply: "found, and it names that issuer"}, IssuerMetadata, err)
}

// link records one step of the chain, and reports whether it held.
func (p *prober) link(step Step, f Fault, err error) bool {
	switch {
	case errors.Is(err, authmeta.ErrPrivate):
		p.skip("the rest of the OAuth chain: %v", err)
		return false
	case err != nil:
		p.note(f, "%v", err)
		step.Reply, step.Failed = err.Error(), true
	}
	p.Steps = append(p.Steps, step)
	return err == nil
}

// tryBareKey sends the user's own API key as Copilot Studio would, with no scheme.
func (p *prober) tryBareKey(ctx context.Context) {
	key, ok := strings.CutPrefix(p.Options.Header.Get("Authorization"), "Bearer ")
	if !ok {
		return
	}
	s := p.newSession()
	defer s.end(ctx)
	s.header.Set("Authorization", key)
	if x := s.initialize(ctx); x.status == http.StatusUnauthorized || x.status == http.StatusForbidden {
		p.note(BearerPrefix, "the key works after Bearer, and alone gets HTTP %d", x.status)
	}
}
