package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/check/probe"
)

var protocolRules = []Rule{
	{"unreachable", Error, nil,
		"A client that follows the specification cannot connect.",
		"Check the URL's path or the command, and see the exchange with --trace. A 403 may want a key, in --header, or another host name.",
		seen(probe.Unreachable)},
	{"slow-reply", Error, nil,
		"Hosts give up on a request; Copilot Studio does after about 90 seconds.",
		"Answer at once, keep an instance warm, and run long work as a task.",
		seen(probe.Slow)},
	{"list-fails", Error, nil,
		"The server declares tools and cannot list them, so hosts show none.",
		"Make tools/list answer, with or without a cursor.",
		seen(probe.ListFails)},
	{"call-fails", Error, nil,
		"The server broke off the call, or sent something that is no answer to it, so the user gets an error with no reason.",
		"Look for a crash in the server's log, and report a tool's failure as a result with isError.",
		seen(probe.CallFails)},
	{"undeclared-tools", Error, nil,
		"Hosts ask only for what the server declares, so they never see its tools.",
		`Add "tools":{} to the server's capabilities.`,
		seen(probe.UndeclaredTools)},
	{"invalid-message", Error, nil,
		"Clients that validate messages refuse this one, and all that it holds.",
		"Send the members that the specification requires, and leave out those that have no value.",
		seen(probe.InvalidMessage)},
	{"stray-output", Warning, nil,
		"Standard output carries the protocol, and some clients drop a server that writes anything else there.",
		"Log to standard error.",
		seen(probe.StrayOutput).curedBy(byGateway)},
	{"unanswered-capability", Warning, nil,
		"Hosts use what a server declares, and some take an error for a failed connection.",
		"Serve the method, or take the capability out.",
		seen(probe.Unanswered)},
	{"paged-tools", Warning, nil,
		"Some hosts read only the first page, and never see the other tools.",
		"Send all tools in one page.",
		seen(probe.Paged).curedBy(byGateway)},
}

var handshakeRules = []Rule{
	{"handshake-fails", Error, copilot,
		"Copilot Studio runs this handshake on every turn. When it fails, it shows no tools and no reason.",
		"Answer initialize, notifications/initialized and tools/list by POST at this very URL, with no redirect.",
		seen(probe.Handshake)},
	{"legacy-transport", Error, copilot,
		"The server has only the older HTTP+SSE transport, and Copilot Studio only Streamable HTTP.",
		"Serve Streamable HTTP.",
		seen(probe.LegacyTransport).curedBy(byGateway)},
	{"stateless-only", Error, copilot,
		"Copilot Studio, like most hosts, opens with initialize, which this server does not have.",
		"Serve the handshake era too.",
		seen(probe.NoHandshake).curedBy(byGateway)},
	{"string-id", Error, copilot,
		"Copilot Studio sends ids as numeric strings, and matches replies by them.",
		"Accept a string as an id, and echo it byte for byte.",
		seen(probe.StringID).curedBy(byGateway)},
	{"old-revision", Error, copilot,
		"Copilot Studio asks for the protocol's first revision, over Streamable HTTP.",
		"Accept that revision on this transport.",
		seen(probe.OldRevision).curedBy(byGateway)},
	{"version-header", Error, copilot,
		"Copilot Studio sends no MCP-Protocol-Version header.",
		"Take the revision from the session when the header is absent.",
		seen(probe.VersionHeader).curedBy(byGateway)},
	{"media-types", Error, copilot,
		"Copilot Studio adds a charset to Content-Type, and has no space after the comma in Accept.",
		"Parse both headers as media types, in place of comparing them as text.",
		seen(probe.MediaTypes).curedBy(byGateway)},
	{"extra-fields", Error, copilot,
		"Copilot Studio adds sessionContext, agentName and channelId to initialize, and headers of its own.",
		"Ignore members and headers that you do not know.",
		seen(probe.ExtraFields).curedBy(byGateway)},
	{"trailing-slash", Error, copilot,
		"Copilot Studio adds a slash to the path.",
		"Serve the path with and without the slash, with no redirect.",
		seen(probe.TrailingSlash).curedBy(byGateway)},
	{"other-revision", Warning, copilot,
		"The server answers with a later revision than Copilot Studio asks for, and a client may then disconnect.",
		"Agree to the revision that is asked for.",
		seen(probe.CounterOffer).curedBy(byGateway)},
	{"null-id", Warning, copilot,
		`Copilot Studio may put "id":null on a notification.`,
		"Answer any method under notifications/ with an empty 202.",
		seen(probe.NullID).curedBy(byGateway)},
	{"stale-session", Warning, copilot,
		"After a deploy, Copilot Studio may send an old session id with initialize, and does not recover from the refusal.",
		"Start a new session on initialize, whatever id comes with it.",
		seen(probe.StaleSession).curedBy(byGateway)},
	{"streamed-reply", Warning, copilot,
		"Copilot Studio has failed on replies that are framed as server-sent events.",
		"Reply with plain JSON unless there is something to stream. Most SDKs have a setting for JSON responses.",
		seen(probe.Streamed).curedBy(byGateway)},
	{"failure-status", Warning, copilot,
		"Copilot Studio hides the body of a 4xx or 5xx, so neither the model nor the user learns what went wrong.",
		"Report a tool's failure with status 200 and isError.",
		seen(probe.FailureStatus)},
	{"blank-inputs", Warning, copilot,
		`Copilot Studio sends an optional input that is left blank as null, "" or [], and a boolean as 1 or 0.`,
		"Read a blank as absent, and 1 and 0 as true and false.",
		seen(probe.BlankInputs)},
}

var deploymentRules = []Rule{
	{"session-lost", Error, nil,
		"A session is known only to the replica that opened it, and a balancer sends its requests to the others. Hosts then fail at random, and Copilot Studio does not recover.",
		"Run the server without sessions (Stateless in the official Go SDK), keep them in a shared store, or run one replica. Affinity by cookie does not help a host that keeps none.",
		seen(probe.SessionLost)},
	{"single-session", Error, nil,
		"The server takes only one session, and Copilot Studio opens a new one on every turn.",
		"Make a new transport for each initialize, or run without sessions.",
		seen(probe.SingleSession)},
	{"buffered-stream", Warning, nil,
		"Something holds back the start of a stream, so progress, questions and changes arrive late or never.",
		"Flush each event, send X-Accel-Buffering: no, and turn off the proxy's buffering and compression for this path.",
		seen(probe.Buffered)},
	{"any-origin", Warning, nil,
		"A web page can use the server through its visitor's browser, by DNS rebinding. The specification requires a check.",
		"Answer 403 to an Origin that you do not know.",
		seen(probe.AnyOrigin).curedBy(byGateway)},
	{"list-differs", Warning, nil,
		"Two requests in a row got different tools, so a call may reach a replica that lacks its tool or has another shape of it.",
		"Deploy one version to every replica, and keep times and counts out of descriptions.",
		seen(probe.ListDiffers)},
	{"order-differs", Advice, nil,
		"Tools in a changing order defeat the host's prompt cache, and move tools past any limit on their number.",
		"Sort them.",
		seen(probe.OrderDiffers)},
	{"plain-http", Warning, copilot,
		"A custom connector reaches a server only over HTTPS.",
		"Serve it over TLS, and check it at its public URL.",
		when(func(s *subject) string {
			if s.URL == nil || s.URL.Scheme == "https" || authmeta.OnLoopback(s.URL) {
				return ""
			}
			return "the URL starts with http://"
		})},
}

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
