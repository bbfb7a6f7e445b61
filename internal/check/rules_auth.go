package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/check/probe"
)

var authRules = []Rule{
	{"not-signed-in", Error, nil,
		"The server wants a token that this check lacks, so only the steps to a sign-in were tried.",
		"Run kedge login, or put a token in KEDGE_TOKEN.",
		seen(probe.NotSignedIn)},
	{"no-api-key", Error, nil,
		"The server wants an API key, and this check was given none, so it got no further.",
		"Put the key in KEDGE_TOKEN, or give --header if it goes in a header of its own.",
		seen(probe.NoKey)},
	{"credentials-refused", Error, nil,
		"The server refused the key or token that this check sent, so it got no further.",
		"Correct what is in KEDGE_TOKEN, --header or the URL, or run kedge login again. The server's log may say what is wrong.",
		seen(probe.Refused)},
	{"no-challenge", Warning, nil,
		"Clients learn how to sign in from the WWW-Authenticate header, which HTTP requires of a 401.",
		`Send WWW-Authenticate: Bearer, with resource_metadata="URL" if the server uses OAuth.`,
		seen(probe.NoChallenge)},
	{"resource-metadata", Error, nil,
		"Clients find the issuer in this document, and refuse one that describes another URL.",
		"Publish it, with authorization_servers, and with the URL that clients use as its resource.",
		seen(probe.ResourceMetadata)},
	{"no-resource-metadata", Warning, nil,
		"Only a client that falls back on older rules finds the issuer without this document.",
		"Publish /.well-known/oauth-protected-resource, and name it in the challenge.",
		seen(probe.OwnIssuer)},
	{"issuer-metadata", Error, nil,
		"Clients find the sign-in and token endpoints in this document, and refuse one that names another issuer.",
		"List the issuer in authorization_servers exactly as its own metadata spells it.",
		seen(probe.IssuerMetadata)},
	{"no-pkce", Error, nil,
		"The specification has clients refuse an issuer that does not advertise PKCE.",
		"Turn on PKCE, so that code_challenge_methods_supported has S256.",
		ofIssuer(func(_ *subject, i *authmeta.Server) bool {
			return i.HasCodeGrant() && !i.IsEntra() && !slices.Contains(i.CodeChallengeMethods, "S256")
		})},
	{"no-code-grant", Error, copilot,
		"A custom connector signs in only by authorization code.",
		"Allow that grant at the issuer, or accept an API key.",
		ofIssuer(func(_ *subject, i *authmeta.Server) bool { return !i.HasCodeGrant() })},
	{"entra-scope", Warning, nil,
		"Entra ID reads a scope with no API in front of it as one of Microsoft Graph, and issues no token for this server.",
		"Advertise scopes as api://CLIENT-ID/name. The token then holds only the name.",
		ofIssuer(func(s *subject, i *authmeta.Server) bool {
			return i.IsEntra() && !slices.ContainsFunc(s.Scopes, func(scope string) bool { return strings.Contains(scope, "/") })
		})},
	{"entra-resource", Advice, nil,
		"Entra ID refuses a resource parameter that is not the API's identifier (AADSTS9010010). Copilot Studio sends none, but a client that follows the specification sends the server's URL.",
		"For such clients, add the server's URL to the API's Application ID URIs, and advertise scopes under it.",
		ofIssuer(func(s *subject, i *authmeta.Server) bool {
			return i.IsEntra() && s.Resource != nil &&
				!slices.ContainsFunc(s.Scopes, func(scope string) bool { return strings.HasPrefix(scope, s.Resource.Resource) })
		})},
	{"manual-registration", Advice, nil,
		"The issuer lets no client register itself, so each host needs a client id from you.",
		"Register a client apart from the API. In Copilot Studio choose Manual, and add the scope offline_access.",
		ofIssuer(func(_ *subject, i *authmeta.Server) bool {
			return i.HasCodeGrant() && i.RegistrationEndpoint == "" && !i.ClientIDDocuments
		})},
	{"bearer-prefix", Warning, copilot,
		"Copilot Studio sends an API key as it was typed, with no Bearer in front.",
		"Accept the bare key, or X-API-Key; or have makers type Bearer and a space before it.",
		seen(probe.BearerPrefix)},
}

func ofIssuer(broken func(*subject, *authmeta.Server) bool) finder {
	return when(func(s *subject) string {
		if s.Issuer == nil || !broken(s, s.Issuer) {
			return ""
		}
		return fmt.Sprintf("the issuer is %.200s", s.Issuer.Issuer)
	})
}
