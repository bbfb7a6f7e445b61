package jwt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// anyTenant stands for the token's tenant in what Entra publishes for many.
const anyTenant = "{tenantid}"

var tenantName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]*$`)

// EntraOptions configure [Entra]. The zero value is safe.
type EntraOptions struct {
	// Options name scopes and roles as tokens have them: "Data.Read", and not
	// "api://…/Data.Read". Entra has no introspection.
	Options
	// Tenants are the ids of the tenants to let in. The tenants "organizations"
	// and "common" require them.
	Tenants []string
	// AppURI is the API's Application ID URI. The default is "api://" and its client id.
	AppURI string
	// Authority is the cloud. The default is "https://login.microsoftonline.com".
	Authority string
}

// Entra returns a Verifier for the v1 and v2 tokens that Microsoft Entra ID makes
// for the API registered with clientID. Tenant is an id or a domain, or
// "organizations" or "common" for several. Opts may be nil.
//
// A caller's scopes are its token's scp and roles, and its subject is the oid.
func Entra(tenant, clientID string, opts *EntraOptions) (*Verifier, error) {
	opts = cmp.Or(opts, &EntraOptions{})
	tenant, clientID = strings.ToLower(tenant), strings.ToLower(clientID)
	authority := strings.TrimSuffix(cmp.Or(opts.Authority, "https://login.microsoftonline.com"), "/")
	if err := opts.check(tenant, clientID, authority); err != nil {
		return nil, err
	}
	appURI := strings.TrimSuffix(cmp.Or(opts.AppURI, "api://"+clientID), "/")
	v, err := newVerifier(&opts.Options, appURI, clientID)
	if err != nil {
		return nil, err
	}
	if v.resource.ScopePrefix = appURI + "/"; len(opts.Scopes) == 0 {
		v.resource.Scopes = []string{".default"} // without a scope of this API, a client gets a token for another
	}
	client := authmeta.NewClient(opts.Transport)
	at := func(path string) *issuer {
		return newIssuer(authority+"/"+tenant+path, client, v.opts.Logger, entraDiscovery(client))
	}
	e := &entra{authority: authority, byVersion: map[string]*issuer{"1.0": at(""), "2.0": at("/v2.0")}}
	for _, id := range append([]string{tenant}, opts.Tenants...) {
		if authmeta.IsGUID(id) {
			e.tenants = append(e.tenants, strings.ToLower(id))
		}
	}
	v.provider, v.issuer = e, e.byVersion["2.0"]
	return v, nil
}

func (o *EntraOptions) check(tenant, clientID, authority string) error {
	several := tenant == "organizations" || tenant == "common"
	if _, err := authmeta.ParseURL(authority); err != nil {
		return fmt.Errorf("the Entra authority: %w", err)
	}
	switch {
	case !tenantName.MatchString(tenant):
		return errors.New(`the Entra tenant is the "Directory (tenant) ID" of the API's registration, or a domain such as contoso.onmicrosoft.com`)
	case !authmeta.IsGUID(clientID):
		return errors.New(`the Entra client id is the "Application (client) ID" of the API's registration, a GUID`)
	case several && len(o.Tenants) == 0:
		return fmt.Errorf("the Entra tenant %q would let in every organization; list the ids of those to allow", tenant)
	case !several && len(o.Tenants) > 0:
		return errors.New(`to allow several Entra tenants, give "organizations" as the tenant and list them all`)
	case slices.ContainsFunc(o.Tenants, func(id string) bool { return !authmeta.IsGUID(id) }):
		return errors.New("each allowed Entra tenant is given by its id, a GUID")
	case slices.ContainsFunc(o.Scopes, func(scope string) bool { return strings.Contains(scope, "://") }):
		return errors.New("an Entra scope is given by its name alone, without the api://…/ before it")
	case o.ClientID != "":
		return errors.New("there is no introspection at Entra; leave out its client id and secret")
	}
	return nil
}

// entraDiscovery takes Entra's word for its issuer, which is seldom the URL that
// was asked: v1's is on another host, and a domain becomes a tenant id.
func entraDiscovery(client *authmeta.Client) func(context.Context, string) (*authmeta.Server, error) {
	return func(ctx context.Context, url string) (*authmeta.Server, error) {
		location := url + "/.well-known/openid-configuration"
		doc, err := client.Get(ctx, location)
		if err != nil {
			return nil, err
		}
		server := new(authmeta.Server)
		if jsonx.Unmarshal(doc, server) != nil || server.Issuer == "" || server.JWKSURI == "" {
			return nil, fmt.Errorf("%q names no issuer and keys", location)
		}
		return server, nil
	}
}

// entra is the provider for Microsoft Entra ID.
type entra struct {
	authority string
	// tenants is empty for one named by its domain, whose issuer then decides.
	tenants   []string
	byVersion map[string]*issuer
}

func (e *entra) read(t *token) (*mcp.Caller, *issuer, error) {
	claims := t.claims
	tenant, version := claims.Text("tid"), claims.Text("ver")
	caller := &mcp.Caller{
		Issuer:  e.authority + "/" + tenant + "/v2.0", // one caller, in tokens of either version
		Subject: claims.Text("oid"),
		Scopes:  append(authmeta.Granted(claims), authmeta.Words(claims.Get("roles"))...),
		Claims:  claims,
	}
	err := checkNotIDToken(claims)
	switch {
	case err != nil:
	case e.byVersion[version] == nil:
		err = fmt.Errorf(`version was %.20q, expected Entra's "1.0" or "2.0"`, version)
	case !authmeta.IsGUID(tenant) || caller.Subject == "":
		err = errors.New("the token lacks a tid or an oid, which name the caller")
	case len(e.tenants) > 0 && !slices.Contains(e.tenants, tenant):
		err = fmt.Errorf("tenant was %q, expected one of %q", tenant, e.tenants)
	case claims.Get("azp") == nil && claims.Get("appid") == nil:
		err = errors.New("the token is an ID token (it has neither azp nor appid); send the access token")
	case len(caller.Scopes) == 0: // any application in the tenant can get one of these
		err = errors.New("the token has neither scp nor roles; grant its application a permission of this API")
	}
	return caller, e.byVersion[version], err
}

func (*entra) vouches(p *published, k *key, t *token) error {
	iss, tenant := t.claims.Text("iss"), t.claims.Text("tid")
	ofTenant := func(issuer string) bool { return strings.Contains(issuer, "/"+tenant+"/") }
	switch want := strings.Replace(p.Issuer, anyTenant, tenant, 1); {
	case iss != want:
		return wrongIssuer(iss, want)
	case !ofTenant(iss):
		return fmt.Errorf("tenant was %q, which is not that of the issuer %q", tenant, iss)
	case k.issuer != "" && !ofTenant(strings.Replace(k.issuer, anyTenant, tenant, 1)):
		return fmt.Errorf("the key %q signs only for %q, and the issuer was %q", k.id, k.issuer, iss)
	}
	return nil
}
