package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/mcp"
)

// A Server is where a connector's server can be asked from here.
type Server struct {
	// URL is nil if there is no such place. Public is how Power Platform knows it.
	URL, Public *url.URL
	// Transport may be nil.
	Transport *http.Transport
}

// Findings are what [Auth.Discover] has to say.
type Findings struct {
	// Notes are what the maker should know or confirm.
	Notes []string
	// SignInElsewhere says that the server signs people in only at its public
	// address, and was asked at another.
	SignInElsewhere bool
}

// Discover completes a from what the server tells a caller without credentials.
func (a *Auth) Discover(ctx context.Context, s Server) (found Findings, err error) {
	var r refusal
	if s.URL != nil {
		if r, err = s.knock(ctx); err != nil {
			return found, err
		}
		found.SignInElsewhere = s.isPublic(r.ResourceMetadata) && authmeta.Origin(s.URL) != authmeta.Origin(s.Public)
	}
	if a.KeyHeader != "" {
		a.Kind = APIKey
	}
	if a.Kind != None && a.Kind != APIKey {
		if err := a.findIssuer(ctx, s, r); err != nil {
			return found, err
		}
	}
	note, err := a.settle(r.status)
	if a.Kind == APIKey {
		a.KeyHeader = cmp.Or(a.KeyHeader, "X-API-Key")
	}
	if note != "" {
		found.Notes = []string{note}
	}
	return found, err
}

// settle picks a kind, if there is none yet, by the status of the refusal.
func (a *Auth) settle(status int) (note string, err error) {
	switch {
	case a.server != nil:
		if u, err := url.Parse(a.server.TokenEndpoint); err == nil && authmeta.OnLoopback(u) {
			note = "The issuer is on this machine, where Power Platform cannot reach it."
		}
	case a.Kind == None && status != 0:
		note = "The server refuses callers without credentials, so this connector works only if a proxy adds them."
	case a.Kind != "":
	case status == 0:
		a.Kind, note = None, "The server lets anyone in, so the connector does not sign in. If a proxy checks callers, say how with --auth."
	case status == http.StatusUnauthorized:
		a.Kind, note = APIKey, "The server wants credentials and names no OAuth issuer, so the connector sends an API key "+
			"in X-API-Key. --key-header names another header."
	default:
		err = errors.New("the server refuses callers (HTTP 403) and does not say what it wants; say so with --auth")
	}
	return note, err
}

// A refusal is how a server turned a caller away. The zero value means that it did not.
type refusal struct {
	status int
	authmeta.Challenge
}

// knock asks for the server's tools, without credentials.
func (s Server) knock(ctx context.Context) (refusal, error) {
	door := &doorway{next: http.DefaultTransport}
	if s.Transport != nil {
		door.next = s.Transport
	}
	c, err := client.Dial(ctx, s.URL.String(), &client.Options{
		Info: mcp.Implementation{Name: "kedge"}, HTTPClient: &http.Client{Transport: door}, Logger: slog.New(slog.DiscardHandler),
	})
	if err == nil {
		if c.Discovery().Capabilities.Tools != nil { // some servers greet anyone, and check afterwards
			_, err = c.Request(ctx, mcp.MethodListTools, nil)
		}
		_ = c.Close() // the session was only for this
	}
	if r := door.refusal.Load(); r != nil && err != nil {
		return *r, nil
	}
	return refusal{}, err
}

// A doorway keeps the last refusal.
type doorway struct {
	next    http.RoundTripper
	refusal atomic.Pointer[refusal]
}

func (d *doorway) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := d.next.RoundTrip(req)
	if err == nil && (resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden) {
		d.refusal.Store(&refusal{resp.StatusCode, authmeta.ParseChallenge(resp.Header)})
	}
	return resp, err
}

// findIssuer leaves a as it is if there is no issuer and the maker wanted none.
func (a *Auth) findIssuer(ctx context.Context, s Server, r refusal) error {
	meta := authmeta.NewClient(s.Transport)
	resource, err := s.resource(ctx, meta, r.ResourceMetadata)
	promised := r.ResourceMetadata != "" || r.status != 0 && !errors.Is(err, authmeta.ErrNotFound)
	switch {
	case err != nil && promised && a.Issuer == "":
		return fmt.Errorf("%w\nCheck that --public-url is the server's own, or name its issuer with --issuer", err)
	case err != nil:
		resource = new(authmeta.Resource)
	case resource.DPoPRequired:
		return errors.New("the server takes only tokens bound by DPoP, which a connector cannot send")
	}
	issuer := a.Issuer
	if issuer == "" && s.URL != nil {
		// Servers older than protected-resource metadata are their own issuer.
		issuer, meta = append(resource.AuthorizationServers, authmeta.Origin(s.URL))[0], meta.LedBy(s.URL)
	}
	guessed := a.Issuer == "" && len(resource.AuthorizationServers) == 0
	server, err := meta.Server(ctx, issuer)
	switch {
	case guessed && !a.wantsTokens() && (err != nil || r.status == 0):
		return nil
	case guessed && err != nil:
		return errors.New("the server names no OAuth issuer; give it with --issuer")
	case errors.Is(err, authmeta.ErrPrivate):
		return fmt.Errorf("%w; if %q is your authorization server, name it with --issuer", err, issuer)
	case err != nil:
		return err
	}
	asked := r.Scopes
	if len(asked) == 0 {
		asked = resource.Scopes
	}
	a.Issuer = issuer
	return a.useIssuer(server, asked)
}

// resource asks the server at s.URL even if it points at its public address,
// which need not work yet.
func (s Server) resource(ctx context.Context, meta *authmeta.Client, location string) (*authmeta.Resource, error) {
	if s.URL == nil {
		return nil, authmeta.ErrNotFound
	}
	meta = meta.LedBy(s.URL)
	if s.isPublic(location) {
		u, _ := url.Parse(location) // isPublic has parsed it
		return meta.Resource(ctx, s.Public, authmeta.Origin(s.URL)+u.RequestURI())
	}
	resource, err := meta.Resource(ctx, s.URL, location)
	if err != nil && !errors.Is(err, authmeta.ErrNotFound) && location == "" { // it may describe the public address
		return meta.Resource(ctx, s.Public, authmeta.Origin(s.URL)+auth.MetadataPath+s.URL.EscapedPath())
	}
	return resource, err
}

func (s Server) isPublic(location string) bool {
	u, err := url.Parse(location)
	return err == nil && authmeta.Origin(u) == authmeta.Origin(s.Public)
}
