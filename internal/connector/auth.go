package connector

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/authmeta"
)

// A Kind is a way to tell a server who calls.
type Kind string

// The kinds.
const (
	None   Kind = "none"
	APIKey Kind = "api-key"
	OAuth  Kind = "oauth"
	Entra  Kind = "entra"
)

const offlineAccess = "offline_access"

// Auth is how a connector signs in. [Auth.Discover] fills in what the maker left out.
type Auth struct {
	Kind Kind
	// KeyHeader carries an API key.
	KeyHeader string

	// ClientID is that of the connector's own registration with the Issuer.
	Issuer, ClientID string
	Scopes           []string

	server *authmeta.Server
	// Entra's provider takes these in place of URLs, and scopes by their short names.
	login, tenant, resource string
}

var headerName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// Validate returns what is wrong with the maker's choices. It quotes none that
// could be a secret in the wrong place.
func (a *Auth) Validate() error {
	switch {
	case !slices.Contains([]Kind{"", None, APIKey, OAuth, Entra}, a.Kind):
		return fmt.Errorf("--auth must be %s, %s, %s or %s", None, APIKey, OAuth, Entra)
	case a.KeyHeader != "" && !headerName.MatchString(a.KeyHeader):
		return errors.New("--key-header takes only the name of a header, such as X-API-Key; the key is entered in Copilot Studio")
	case a.KeyHeader != "" && (a.wantsTokens() || a.Kind == None):
		return errors.New("--key-header is for an API key alone")
	case a.wantsTokens() && (a.Kind == None || a.Kind == APIKey):
		return fmt.Errorf("--issuer, --client-id and --scope are for OAuth or Entra, and not for --auth %s", a.Kind)
	case a.Kind == Entra && a.ClientID != "" && !authmeta.IsGUID(a.ClientID):
		return errors.New(`--client-id is the "Application (client) ID" of the connector's registration in Entra, a GUID`)
	}
	return authmeta.CheckScopes(a.Scopes...)
}

func (a *Auth) wantsTokens() bool {
	return a.Kind == OAuth || a.Kind == Entra || a.Issuer+a.ClientID != "" || len(a.Scopes) > 0
}

// useIssuer completes a for signing in at server, which a.Issuer names. Asked
// are the scopes that the MCP server wants.
func (a *Auth) useIssuer(server *authmeta.Server, asked []string) error {
	if a.server = server; !server.HasCodeGrant() || server.TokenEndpoint == "" {
		return fmt.Errorf("%q does not offer the authorization-code flow, the only one by which a connector signs in", a.Issuer)
	}
	if len(a.Scopes) == 0 {
		a.Scopes = asked
	}
	if a.Kind == "" && server.IsEntra() {
		a.Kind = Entra
	}
	if a.Kind = cmp.Or(a.Kind, OAuth); a.Kind == Entra {
		return a.useEntra(asked)
	}
	// Without a refresh token, every user would have to sign in again within hours.
	if slices.Contains(server.Scopes, offlineAccess) && !slices.Contains(a.Scopes, offlineAccess) {
		a.Scopes = append(slices.Clip(a.Scopes), offlineAccess)
	}
	return a.Validate()
}

func (a *Auth) useEntra(asked []string) error {
	issuer, err := url.Parse(a.Issuer)
	if err != nil || !a.server.IsEntra() {
		return fmt.Errorf("%q is not Entra ID; use --auth %s", a.Issuer, OAuth)
	}
	a.login = authmeta.Origin(issuer)
	if a.tenant, _, _ = strings.Cut(strings.TrimPrefix(issuer.Path, "/"), "/"); a.tenant == "organizations" {
		a.tenant = "common" // the provider's word for several; the server decides which to let in
	}
	var names []string
	for _, scope := range a.Scopes {
		api, name := authmeta.SplitScope(scope)
		if a.resource = cmp.Or(a.resource, api); api != "" && api != a.resource {
			return fmt.Errorf("an Entra token is for one API, and the scopes name both %s and %s", a.resource, api)
		}
		if name != ".default" { // which is what naming the resource alone asks for
			names = append(names, name)
		}
	}
	for _, scope := range asked { // for a maker who gave short names, as kedge serve takes them
		api, _ := authmeta.SplitScope(scope)
		a.resource = cmp.Or(a.resource, api)
	}
	if a.Scopes = names; a.resource == "" {
		return errors.New("nothing names the server's API in Entra; give a scope in full, as in --scope api://API-ID/Data.Read")
	}
	return a.Validate()
}
