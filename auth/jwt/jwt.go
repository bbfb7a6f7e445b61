// Package jwt checks OAuth access tokens for a server: JWTs against their
// issuer's published keys, and opaque tokens by asking the issuer.
//
// [New] is for any OAuth or OpenID provider, and [Entra] for Microsoft Entra ID.
package jwt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/cache"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// maxToken bounds a token, well above Entra's with 200 groups.
	maxToken = 32 << 10
	// remembered bounds the tokens that need no second check.
	remembered = 20_000
)

// Options configure a [Verifier]. The zero value is safe.
type Options struct {
	// Scopes must all be held by every token. Clients ask for them at first.
	Scopes []string
	// Implies gives, for a broad scope, the narrower ones that come with it.
	Implies map[string][]string
	// Audiences are further names that tokens may have for this server.
	Audiences []string

	// ClientID and ClientSecret are this server's own at the issuer. With them, a
	// token that is not a JWT is checked by introspection (RFC 7662).
	ClientID, ClientSecret string

	// Transport gives the TLS, proxy and dialling settings for reaching the issuer.
	Transport *http.Transport
	// Logger hears of an issuer that cannot be reached. The default is [slog.Default].
	Logger *slog.Logger
}

// A Verifier is an [auth.OAuth] that accepts one provider's access tokens. It
// contacts the issuer only when a request needs it, and has nothing to close.
// It is safe for concurrent use.
type Verifier struct {
	opts      Options
	provider  provider
	resource  auth.Resource
	audiences audiences
	// issuer is the one that clients sign in at.
	issuer       *issuer
	introspector *introspector // or nil
	seen         *cache.Cache[string, *verdict]
}

// A provider knows what one kind of authorization server puts in a JWT.
type provider interface {
	// read returns whom t claims to stand for, and the issuer that must vouch for it.
	read(t *token) (*mcp.Caller, *issuer, error)
	// vouches checks that a key of p, which has signed t, speaks for t's issuer.
	vouches(p *published, k *key, t *token) error
}

// A verdict says that a token was good.
type verdict struct {
	caller *mcp.Caller
	until  time.Time
	// A JWT's verdict also ends when its issuer's keys are read again.
	issuer *issuer
	keys   *published
}

// New returns a Verifier for the tokens that the issuer at issuerURL makes for
// audience. That is the server's public URL, such as
// "https://mcp.example.com/mcp", unless the issuer knows it by another name.
// Opts may be nil.
func New(issuerURL, audience string, opts *Options) (*Verifier, error) {
	u, err := authmeta.ParseURL(issuerURL)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the issuer: %w", err)
	case u.RawQuery != "" || u.Fragment != "" || strings.Contains(u.Path, "/.well-known/"):
		return nil, errors.New(`the issuer is the "iss" of its tokens: a URL with no query, fragment or /.well-known/ part`)
	}
	v, err := newVerifier(opts, audience)
	if err != nil {
		return nil, err
	}
	client := authmeta.NewClient(v.opts.Transport)
	v.issuer = newIssuer(issuerURL, client, v.opts.Logger, client.Server)
	v.provider = standard{v.issuer, v.audiences}
	if v.opts.ClientID != "" {
		v.introspector = newIntrospector(v.issuer, v.opts.ClientID, v.opts.ClientSecret)
	}
	return v, nil
}

func newVerifier(opts *Options, names ...string) (*Verifier, error) {
	v := &Verifier{opts: *cmp.Or(opts, &Options{}), seen: cache.New[string, *verdict](remembered)}
	v.opts.Logger = cmp.Or(v.opts.Logger, slog.Default())
	v.audiences = slices.Concat(names, v.opts.Audiences)
	v.resource = auth.Resource{Audience: names[0], Scopes: v.opts.Scopes}
	switch {
	case slices.Contains(v.audiences, ""):
		return nil, errors.New("an audience is needed, or tokens for other services would be let in; the server's public URL is the usual one")
	case (v.opts.ClientID == "") != (v.opts.ClientSecret == ""):
		return nil, errors.New("introspection needs both a client id and a client secret")
	}
	return v, authmeta.CheckScopes(v.opts.Scopes...)
}

// Load reads the issuer's metadata and keys now, so that a mistake shows at
// start-up and not with the first caller. The Verifier is usable even if it fails.
func (v *Verifier) Load(ctx context.Context) error {
	p, err := v.issuer.get(ctx)
	if err == nil && v.introspector != nil && p.IntrospectionEndpoint == "" {
		return errNoIntrospection
	}
	return err
}

// Resource implements [auth.OAuth].
func (v *Verifier) Resource() auth.Resource {
	r := v.resource
	r.Issuers = []string{v.issuer.name()}
	return r
}

// Authenticate implements [auth.Authenticator].
func (v *Verifier) Authenticate(r *http.Request) (*mcp.Caller, error) {
	text := auth.Bearer(r)
	if text == "" {
		if r.Header.Get("Authorization") != "" {
			return nil, fmt.Errorf(`%w: its Authorization header is not "Bearer" and a token`, auth.ErrNoCredentials)
		}
		return nil, auth.ErrNoCredentials
	}
	known, ok := v.seen.Get(text)
	if !ok || !known.stands(r.Context()) {
		var err error
		if known, err = v.verify(r.Context(), text, bearer{r.RemoteAddr, ok}); err != nil {
			if !errors.Is(err, auth.ErrUnavailable) {
				v.seen.Delete(text)
			}
			return nil, err
		}
		known.caller.Scopes = v.withImplied(known.caller.Scopes)
		v.seen.Put(strings.Clone(text), known)
	}
	if c := known.caller; !c.Holds(v.opts.Scopes...) {
		return nil, fmt.Errorf("scopes of %q were %q: %w", c.Subject, c.Scopes, &mcp.ScopeError{Scopes: v.opts.Scopes})
	}
	return known.caller, nil
}

func (known *verdict) stands(ctx context.Context) bool {
	if !time.Now().Before(known.until) {
		return false
	}
	if known.issuer == nil {
		return true
	}
	current, _ := known.issuer.get(ctx)
	return current == known.keys
}

// verify judges the claims before the signature, so that a token that is wrong
// on its face costs the issuer nothing, and is refused while the issuer is away.
func (v *Verifier) verify(ctx context.Context, text string, from bearer) (*verdict, error) {
	if len(text) > maxToken {
		return nil, fmt.Errorf("the token has %d bytes, and the limit is %d", len(text), maxToken)
	}
	t, err := parse(text)
	if errors.Is(err, errOpaque) && v.introspector != nil {
		return v.introspector.verify(ctx, text, from, v.audiences)
	}
	if err != nil {
		return nil, err
	}
	caller, issuer, err := v.provider.read(t)
	if err != nil {
		return nil, err
	}
	if caller.Expires, err = checkUse(t.claims, v.audiences); err != nil {
		return nil, err
	}
	if caller.Expires.IsZero() {
		return nil, errors.New("the token has no expiry")
	}
	keys, signer, err := issuer.signer(ctx, t)
	if err != nil {
		return nil, err
	}
	return &verdict{caller, caller.Expires, issuer, keys}, v.provider.vouches(keys, signer, t)
}

func (v *Verifier) withImplied(scopes []string) []string {
	for i := 0; i < len(scopes); i++ { // it grows, so implications chain
		for _, implied := range v.opts.Implies[scopes[i]] {
			if !slices.Contains(scopes, implied) {
				scopes = append(scopes, implied)
			}
		}
	}
	return slices.Clip(scopes)
}
