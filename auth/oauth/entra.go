package oauth

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/authmeta"
)

// In Entra ID a scope is an API's identifier, a slash and a name, and the API
// becomes the token's audience. Tokens hold the bare name, so challenges often do
// too; but Entra takes a bare name to mean Microsoft Graph.

var openIDScopes = []string{"openid", "profile", "email", offlineAccess}

// apiOf returns the API that a scope names, or "".
func apiOf(scope string) string {
	api, _ := authmeta.SplitScope(scope)
	return api
}

func firstAPI(scopes []string) string {
	for _, scope := range scopes {
		if api := apiOf(scope); api != "" {
			return api
		}
	}
	return ""
}

// entraAPI returns the API to ask for. It stands in for the resource indicator:
// a server must not get a token for Microsoft Graph, say, just by asking. So
// unless the user chose it, it is an api:// identifier or the server's own URL.
func (a *authority) entraAPI(scopes []string, chosen string, server *url.URL) (string, error) {
	api := cmp.Or(chosen, firstAPI(scopes), firstAPI(a.resource.Scopes))
	if api == "" {
		return "", errors.New("the server uses Entra ID and does not say for which API: give a scope such as api://CLIENT_ID/NAME")
	}
	for _, scope := range scopes {
		if other := apiOf(scope); other != "" && other != api {
			return "", fmt.Errorf("the scope %.200q is not one of the API %.200q, and an Entra ID token is for one API", scope, api)
		}
	}
	if chosen == "" && !strings.HasPrefix(api, "api://") && !authmeta.Covers(api, server) {
		return "", fmt.Errorf("the server asks for an Entra ID token for %.200q, which may be another service; "+
			"if that is right, give the scopes %.200q yourself", api, entraScopes(api, scopes))
	}
	return api, nil
}

// entraScopes returns scopes with the API put before each bare name. Entra
// refuses .default beside a named permission, so it gives way to them.
func entraScopes(api string, scopes []string) []string {
	var openID, named []string
	for _, scope := range scopes {
		switch {
		case slices.Contains(openIDScopes, scope):
			openID = append(openID, scope)
		case scope == api+"/.default" || scope == ".default":
		case apiOf(scope) == "":
			named = append(named, api+"/"+scope)
		default:
			named = append(named, scope)
		}
	}
	if len(named) == 0 {
		named = []string{api + "/.default"}
	}
	return union(openID, named)
}

// ownScopes returns the scopes to send for a program that acts as itself. Entra
// gives it all its roles or none.
func (a *authority) ownScopes(s *session) []string {
	if a.IsEntra() {
		return entraScopes(s.EntraAPI, nil)
	}
	return s.Scopes
}
