package kedge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/internal/adapter"
	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/httpserver"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/seal"
	"github.com/kedge-mcp/kedge/internal/session"
	"github.com/kedge-mcp/kedge/mcp"
	"github.com/kedge-mcp/kedge/store"
)

// HTTPOptions configure an [HTTPHandler]. The zero value is safe.
type HTTPOptions struct {
	// Auth identifies callers. Without it everyone is let in, anonymously, and
	// may use whatever needs no scope.
	Auth auth.Authenticator
	// RateLimit is how many messages a minute one caller may send to this
	// replica, spread out or all at once. Anonymous callers are told apart by
	// address. The default is no limit.
	RateLimit int

	// PublicURL is where clients reach the server, if that is through a proxy.
	// Its host and its origin are allowed, and OAuth clients ask for tokens for it.
	PublicURL string
	// AllowedHosts are further names that a request arriving on loopback may
	// give as its Host. Any other is a sign of DNS rebinding.
	AllowedHosts []string
	// AllowedOrigins are the web pages that may call, such as
	// "https://app.example.com", and get the CORS headers to do so. A server on
	// loopback also lets in pages on loopback, but sends those no CORS headers
	// unless they are named here.
	AllowedOrigins []string
	// MaxBodyBytes bounds a request's body. The default is 16 MiB.
	MaxBodyBytes int64

	// Store is what replicas share. The default is memory, which serves one
	// process until it exits. The handler does not close it.
	Store store.Store
	// Key seals session ids and request state, in place of the key that the
	// store keeps. It has 32 bytes or more. Of several, separated by commas,
	// the first seals and all open. [store.None] requires one.
	Key string
	// IdleTimeout ends an unused session that holds subscriptions or data. The
	// default is 30 minutes. A session that holds nothing costs nothing, and stays.
	IdleTimeout time.Duration
	// MaxSessionAge ends any session. The default is 7 days.
	MaxSessionAge time.Duration

	// LegacySSE also serves the HTTP+SSE transport of 2024-11-05, at the same URL.
	LegacySSE bool

	// Logger receives refusals, panics and store failures. The default is [slog.Default].
	Logger *slog.Logger
}

// Validate returns what is wrong with o. It is for options that come from
// configuration, since [NewHTTPHandler] panics on them.
func (o *HTTPOptions) Validate() error {
	_, _, err := o.parse()
	return err
}

func (o *HTTPOptions) parse() (*httpserver.Guard, []string, error) {
	if o.MaxBodyBytes < 0 || o.RateLimit < 0 || o.IdleTimeout < 0 || o.MaxSessionAge < 0 {
		return nil, nil, errors.New("sizes, rates and durations cannot be negative")
	}
	if o.Store == store.None && o.Key == "" {
		return nil, nil, errors.New("without a store, sessions need a key that every replica has; make one with `openssl rand -base64 32`")
	}
	secrets, err := seal.Secrets(o.Key)
	if err != nil {
		return nil, nil, err
	}
	guard, err := httpserver.NewGuard(o.PublicURL, o.AllowedHosts, o.AllowedOrigins)
	return guard, secrets, err
}

// An HTTPHandler serves an [mcp.Handler] over Streamable HTTP, in every
// revision at once, at whatever path it is mounted. With OAuth it also answers
// at [auth.MetadataPath] and below; on a router, give it those paths too.
type HTTPHandler struct {
	transport *httpserver.Handler
	endpoint  *adapter.Endpoint
	node      *cluster.Node
}

// NewHTTPHandler returns an HTTPHandler for h. It panics if opts, which may be
// nil, are not valid. With a Store it works in the background until
// [HTTPHandler.Shutdown].
func NewHTTPHandler(h mcp.Handler, opts *HTTPOptions) *HTTPHandler {
	opts = cmp.Or(opts, &HTTPOptions{})
	guard, secrets, err := opts.parse()
	if err != nil {
		panic(fmt.Errorf("kedge: HTTPOptions: %w", err))
	}
	node := cluster.New(opts.Store, secrets, cmp.Or(opts.Logger, slog.Default()))
	endpoint := adapter.New(h, node, session.Lifetime{
		Idle:   cmp.Or(opts.IdleTimeout, 30*time.Minute),
		MaxAge: cmp.Or(opts.MaxSessionAge, 7*24*time.Hour),
	})
	transport := httpserver.New(endpoint, node, httpserver.Config{
		Guard:     guard,
		Auth:      opts.Auth,
		RateLimit: opts.RateLimit,
		MaxBody:   cmp.Or(opts.MaxBodyBytes, jsonrpc.MaxSize),
		LegacySSE: opts.LegacySSE,
	})
	return &HTTPHandler{transport, endpoint, node}
}

// ServeHTTP implements [http.Handler].
func (h *HTTPHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) { h.transport.ServeHTTP(w, r) }

// Ready returns why this replica should get no new traffic, or nil: it is
// draining, or has yet to reach its store. A later outage does not count, since
// it strikes every replica at once, and calls on known sessions go on.
func (h *HTTPHandler) Ready() error {
	switch {
	case h.endpoint.Draining():
		return adapter.ErrDraining
	case !h.node.HasJoined():
		return cluster.ErrUnavailable
	}
	return nil
}

// StoreUp reports whether the store is within reach now, for monitoring.
func (h *HTTPHandler) StoreUp() bool { return h.node.Ready() == nil }

// Drain makes Ready fail and closes the streams that wait for changes, so that
// their clients move to another replica. Calls are still served. Call it before
// [http.Server.Shutdown], which would otherwise wait for those streams.
func (h *HTTPHandler) Drain() { h.endpoint.Drain() }

// Shutdown drains, waits for open calls until ctx ends, cancels any that
// remain, and stops all background work. Its sessions continue on other
// replicas.
func (h *HTTPHandler) Shutdown(ctx context.Context) error { return h.endpoint.Shutdown(ctx) }
