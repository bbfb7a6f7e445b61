package httpserver

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// metadataQuery asks the endpoint itself for its metadata, for where a router
// may keep the well-known paths from it.
const metadataQuery = "oauth-protected-resource"

func (x *exchange) authenticate() error {
	if x.Auth == nil {
		return nil
	}
	caller, err := x.Auth.Authenticate(x.r)
	if err == nil && caller == nil {
		err = errors.New("the Authenticator returned neither a caller nor an error")
	}
	if err == nil {
		x.peer.Caller = caller
		return nil
	}
	x.logRefusal(err)
	if lacking, ok := errors.AsType[*mcp.ScopeError](err); ok {
		return lacking
	}
	if errors.Is(err, auth.ErrUnavailable) {
		return refuse(http.StatusServiceUnavailable, "%v; try again", auth.ErrUnavailable)
	}
	resource := auth.ResourceOf(x.Auth)
	if errors.Is(err, auth.ErrNoCredentials) {
		x.challenge(resource, "", resource.Scopes)
		return refuse(http.StatusUnauthorized, "this server needs credentials")
	}
	x.challenge(resource, "invalid_token", resource.Scopes)
	return refuse(http.StatusUnauthorized, "the credentials are not valid here; the server's log says why")
}

// logRefusal logs neither headers nor the URL, since either may hold a secret.
func (x *exchange) logRefusal(reason error) {
	x.node.LogRefusal(x.peer.Caller, reason.Error(), "remote", x.r.RemoteAddr)
}

// stepUp asks the client for more scopes. It repeats those that the token was
// granted, since a handshake-era client asks for exactly what it is told.
func (x *exchange) stepUp(lacking *mcp.ScopeError) {
	if x.Auth == nil {
		return
	}
	scopes := lacking.Scopes
	if caller := x.peer.Caller; caller != nil {
		scopes = slices.Concat(scopes, authmeta.Granted(caller.Claims))
	}
	x.challenge(auth.ResourceOf(x.Auth), "insufficient_scope", scopes)
}

// challenge sets WWW-Authenticate (RFC 6750, RFC 9728).
func (x *exchange) challenge(resource auth.Resource, code string, scopes []string) {
	var params []string
	add := func(name, value string) {
		if value != "" {
			params = append(params, name+`="`+value+`"`)
		}
	}
	add("error", code)
	add("scope", strings.Join(requestable(resource, scopes), " "))
	if len(resource.Issuers) > 0 {
		add("resource_metadata", strings.ReplaceAll(x.metadataURL(resource), `"`, "%22"))
	}
	if params == nil {
		add("realm", "mcp") // a challenge needs a parameter
	}
	x.w.Header().Set("WWW-Authenticate", "Bearer "+strings.Join(params, ", "))
}

// requestable spells scopes as a client asks for them, each once.
func requestable(resource auth.Resource, scopes []string) (names []string) {
	for _, scope := range scopes {
		name := resource.ScopePrefix + scope
		if scope != "offline_access" && authmeta.CheckScopes(name) == nil && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (x *exchange) metadataURL(resource auth.Resource) string {
	u := x.ownURL(resource)
	if routed := x.r.Pattern != "" && x.r.Pattern != "/"; routed {
		if u.Path == "" || u.Path == "/" {
			u.Path = x.path()
		}
		u.RawQuery = metadataQuery
	} else {
		u.Path, u.RawPath = auth.MetadataPath+strings.TrimSuffix(u.Path, "/"), ""
	}
	return u.String()
}

// ownURL is the endpoint as its clients know it.
func (x *exchange) ownURL(resource auth.Resource) url.URL {
	if x.Guard.public != nil {
		return *x.Guard.public
	}
	if u, err := authmeta.ParseURL(resource.Audience); err == nil && strings.EqualFold(u.Host, x.r.Host) {
		return *u
	}
	u := url.URL{Scheme: "https", Host: x.r.Host, Path: strings.TrimSuffix(strings.TrimPrefix(x.path(), auth.MetadataPath), "/")}
	if x.r.TLS == nil && isLoopback(hostname(u.Host)) { // anywhere else, tokens travel over TLS that a proxy has ended
		u.Scheme = "http"
	}
	return u
}

// path is the request's path before any router stripped a prefix from it.
func (x *exchange) path() string {
	if u, err := url.ParseRequestURI(x.r.RequestURI); err == nil {
		return u.Path
	}
	return x.r.URL.Path
}

func (x *exchange) wantsMetadata() bool {
	rest, wellKnown := strings.CutPrefix(x.r.URL.Path, auth.MetadataPath)
	return wellKnown && (rest == "" || rest[0] == '/') || x.r.URL.RawQuery == metadataQuery
}

// metadata serves the protected-resource metadata, to anyone.
func (x *exchange) metadata() error {
	resource := auth.ResourceOf(x.Auth)
	if len(resource.Issuers) == 0 {
		return refuse(http.StatusNotFound, "this server does not use OAuth")
	}
	if x.r.Method != http.MethodGet && x.r.Method != http.MethodHead {
		x.w.Header().Set("Allow", "GET, HEAD")
		return refuse(http.StatusMethodNotAllowed, "this is the server's OAuth metadata; read it with GET")
	}
	own := x.ownURL(resource)
	doc, err := jsonx.Marshal(authmeta.Resource{
		Resource:             own.String(),
		AuthorizationServers: resource.Issuers,
		Scopes:               requestable(resource, resource.Scopes),
		BearerMethods:        []string{"header"},
	})
	if err != nil {
		return err
	}
	x.w.Header().Set("Content-Type", jsonType)
	x.w.Header().Set("Cache-Control", "no-cache")
	_, _ = x.w.Write(doc) // nothing more can be done for a client that has gone
	return nil
}
