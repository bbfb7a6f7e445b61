package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/auth/jwt"
	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/display"
	"github.com/kedge-mcp/kedge/internal/phrase"
)

const introspectionSecretVar = "KEDGE_INTROSPECTION_SECRET"

// authFlags choose whom to let in. No flag holds a secret, since other users of
// the machine can read a command line.
type authFlags struct {
	issuer, introspectionClient string
	audiences, scopes, implies  []string
	tenant, clientID, authority string
	tenants                     []string
	keyFile                     string
	none                        bool
	rateLimit                   int

	// What configure made of them.
	verifier *jwt.Verifier
	keys     []auth.Key
}

func (f *authFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.issuer, "issuer", "", "accept access tokens from the OAuth or OpenID provider at this `URL`")
	flags.StringArrayVar(&f.audiences, "audience", nil, "the server's `NAME` in those tokens (repeatable; default --public-url)")
	flags.StringVar(&f.introspectionClient, "introspection-client", "", "ask the issuer about opaque tokens, as the client with this `ID`\nand the secret in "+introspectionSecretVar)
	flags.StringVar(&f.tenant, "entra-tenant", "", "accept access tokens from this Microsoft Entra `TENANT`: an id, a domain,\nor organizations")
	flags.StringVar(&f.clientID, "entra-client-id", "", "the client `ID` of the API's registration in Entra")
	flags.StringSliceVar(&f.tenants, "entra-allow-tenant", nil, "with organizations: let in the tenant with this `ID` (repeatable)")
	flags.StringVar(&f.authority, "entra-authority", "", "the `URL` of a national cloud (default https://login.microsoftonline.com)")
	flags.StringArrayVar(&f.scopes, "scope", nil, "require this `SCOPE` of every access token (repeatable)")
	flags.StringArrayVar(&f.implies, "scope-implies", nil, "let one scope or role stand for another: `BROAD=NARROW` (repeatable)")
	flags.StringVar(&f.keyFile, "api-keys", "", "accept the API keys in `FILE`: on each line a name, a space and a key")
	flags.BoolVar(&f.none, "no-auth", false, "let in anyone who can reach the server")
	flags.IntVar(&f.rateLimit, "rate-limit", 0, "allow each caller `N` messages a minute (default no limit)")
}

// configure sets Auth. The server's public URL is both that of opts and typedURL,
// which may lack the endpoint's path.
func (f *authFlags) configure(opts *kedge.HTTPOptions, typedURL string) (err error) {
	if f.keys, err = readKeys(f.keyFile); err != nil {
		return err
	}
	if f.verifier, err = f.newVerifier(slices.Compact([]string{opts.PublicURL, typedURL})); err != nil {
		return err
	}
	var choices []auth.Authenticator
	if len(f.keys) > 0 {
		keys, err := auth.Keys(f.keys...)
		if err != nil {
			return err
		}
		choices = append(choices, keys)
	}
	if f.verifier != nil {
		choices = append(choices, f.verifier)
	}
	if opts.RateLimit = f.rateLimit; len(choices) == 0 {
		return nil
	}
	if f.none {
		return fmt.Errorf("--no-auth contradicts the %s that you have set up; leave out one or the other", f.describe())
	}
	opts.Auth = auth.Any(choices...)
	return nil
}

// allow refuses to offer the data beyond this machine by accident. Exposure is
// the flag that would, or "".
func (f *authFlags) allow(exposure string) error {
	if exposure == "" || f.none || f.verifier != nil || len(f.keys) > 0 {
		return nil
	}
	return fmt.Errorf("%s would let other machines read all the data, since nothing checks who calls. Choose one:\n"+
		"  an API key   set %s, for example to the output of `openssl rand -base64 32`\n"+
		"  OAuth        add --issuer URL, with --public-url or --audience\n"+
		"  Entra ID     add --entra-tenant ID --entra-client-id ID\n"+
		"  nothing      add --no-auth, if a proxy checks or the data is public", exposure, apiKeyVar)
}

// newVerifier returns nil unless OAuth is wanted.
func (f *authFlags) newVerifier(publicURLs []string) (*jwt.Verifier, error) {
	entra := f.tenant+f.clientID+f.authority != "" || len(f.tenants) > 0
	switch {
	case entra && f.issuer != "":
		return nil, errors.New("give --issuer or the --entra flags, not both")
	case entra && (f.tenant == "" || f.clientID == ""):
		return nil, errors.New("give both --entra-tenant and --entra-client-id")
	case !entra && f.issuer == "":
		if len(f.audiences)+len(f.scopes)+len(f.implies)+len(f.introspectionClient) > 0 {
			return nil, errors.New("--audience, --scope, --scope-implies and --introspection-client need --issuer or --entra-tenant")
		}
		return nil, nil
	}
	opts, err := f.tokenOptions()
	if err != nil {
		return nil, err
	}
	if entra {
		entraOpts := &jwt.EntraOptions{Options: *opts, Tenants: f.tenants, Authority: f.authority}
		if len(f.audiences) > 0 {
			entraOpts.AppURI, entraOpts.Audiences = f.audiences[0], f.audiences[1:]
		}
		return jwt.Entra(f.tenant, f.clientID, entraOpts)
	}
	audiences := f.audiences
	if len(audiences) == 0 {
		audiences = publicURLs
	}
	if audiences[0] == "" {
		return nil, errors.New("--issuer needs --public-url or --audience, or it would let in tokens made for other services")
	}
	opts.Audiences = audiences[1:]
	return jwt.New(f.issuer, audiences[0], opts)
}

func (f *authFlags) tokenOptions() (*jwt.Options, error) {
	opts := &jwt.Options{Scopes: scopeList(f.scopes), Implies: map[string][]string{}}
	for _, rule := range f.implies {
		broad, narrow, _ := strings.Cut(rule, "=")
		if authmeta.CheckScopes(broad, narrow) != nil {
			return nil, errors.New("write --scope-implies as BROAD=NARROW, such as admin=read")
		}
		opts.Implies[broad] = append(opts.Implies[broad], narrow)
	}
	if opts.ClientID = f.introspectionClient; opts.ClientID != "" {
		if opts.ClientSecret = secret(introspectionSecretVar); opts.ClientSecret == "" {
			return nil, errors.New("--introspection-client needs its secret in " + introspectionSecretVar)
		}
	}
	return opts, nil
}

// scopeList reads repeated flags, each of which may hold several scopes.
func scopeList(values []string) []string { return strings.Fields(strings.Join(values, " ")) }

// describe says what is accepted, or returns "" if anyone is.
func (f *authFlags) describe() string {
	var keys, tokens string
	if len(f.keys) > 0 {
		keys = phrase.Count(len(f.keys), "API key")
	}
	if f.verifier != nil {
		tokens = "access tokens from " + f.verifier.Resource().Issuers[0]
	}
	return display.Join(" and ", keys, tokens)
}

// warn logs what does not stop the server but will trouble it. An issuer that
// is away must not keep a replica from starting.
func (f *authFlags) warn(ctx context.Context) {
	if f.verifier == nil {
		return
	}
	if err := f.verifier.Load(ctx); err != nil && ctx.Err() == nil {
		slog.Warn("the issuer cannot be used; its tokens get 503 until it can", "error", err)
	}
}
