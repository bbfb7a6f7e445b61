package oauth

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/authmeta"
)

// maxRenewals bounds how often one request is repeated with another token.
const maxRenewals = 3

// A Transport is an [http.RoundTripper] that authorizes requests to one MCP
// server. Requests to anywhere else, and those that already have an
// Authorization header, pass through untouched.
//
// It is safe for concurrent use: requests that need a new token at the same time
// share one refresh or sign-in.
type Transport struct {
	server   *url.URL // without query or fragment
	endpoint string   // as given
	opts     Options
	meta     *authmeta.Client
	store    *store

	mu      sync.Mutex
	loaded  bool // whether the store has been searched for a first token
	current *token
	renewal *renewal // in progress, if not nil
}

// NewTransport returns a transport for the MCP server at serverURL. It does no I/O.
func NewTransport(serverURL string, opts *Options) (*Transport, error) {
	u := authmeta.WebURL(serverURL)
	if u == nil {
		return nil, fmt.Errorf("oauth: the server's URL must look like %q", "https://example.com/mcp")
	}
	t := &Transport{
		server:   &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host), Path: u.Path, RawPath: u.RawPath},
		endpoint: serverURL,
		opts:     *cmp.Or(opts, &Options{}),
	}
	if t.opts.Grant == nil {
		t.opts.Grant = Browser{}
	}
	if t.opts.Base == nil {
		t.opts.Base = newBase()
	}
	if err := t.opts.check(); err != nil {
		return nil, fmt.Errorf("oauth: %w", err)
	}
	t.meta = authmeta.NewClient(t.opts.Base)
	t.store = &store{path: t.opts.TokenFile}
	return t, nil
}

func newBase() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: authmeta.Timeout}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     90 * time.Second,
		MaxIdleConnsPerHost: 64,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
}

// Client returns an HTTP client that uses t.
func (t *Transport) Client() *http.Client { return &http.Client{Transport: t} }

// CloseIdleConnections closes the connections that are not in use.
func (t *Transport) CloseIdleConnections() { t.opts.Base.CloseIdleConnections() }

// RoundTrip sends req, with a token if there is one. If the server wants another
// token and none can be had, the error says why.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if !t.serves(req.URL) || req.Header.Get("Authorization") != "" {
		return t.opts.Base.RoundTrip(req)
	}
	req, err := repeatable(req)
	if err != nil {
		return nil, err
	}
	ctx := req.Context()
	// Ending a session is not worth the user's attention.
	unattended := req.Method == http.MethodDelete
	tok, err := t.held()
	if tok != nil && tok.expired() {
		tok, err = t.renew(ctx, need{cause: expired, stale: tok, unattended: unattended})
	}
	for renewals := 0; err == nil; renewals++ {
		var resp *http.Response
		if resp, err = t.send(req, tok); err != nil {
			return nil, err
		}
		n, refused := needOf(resp, tok)
		if !refused {
			return resp, nil
		}
		_ = resp.Body.Close()
		if renewals == maxRenewals {
			return nil, fmt.Errorf("oauth: the server refused %d new tokens in a row: %w", maxRenewals, n.refusal())
		}
		n.unattended = unattended
		tok, err = t.renew(ctx, n)
	}
	return nil, fmt.Errorf("oauth: %w", err)
}

// serves reports whether u belongs to the server. An HTTP+SSE server takes its
// messages at a path beside its stream.
func (t *Transport) serves(u *url.URL) bool {
	root := t.server.Clone()
	if parent, last := path.Split(strings.TrimSuffix(root.Path, "/")); last == "sse" {
		root.Path = parent
	}
	return authmeta.Covers(root.String(), u)
}

// repeatable returns a request like req whose body, if any, comes from GetBody.
func repeatable(req *http.Request) (*http.Request, error) {
	if req.Body == nil || req.Body == http.NoBody {
		return req, nil
	}
	defer req.Body.Close()
	if req.GetBody != nil {
		return req, nil
	}
	body, err := io.ReadAll(req.Body)
	req = req.Clone(req.Context())
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	return req, err
}

// send sends a copy of req with tok, which may be nil.
func (t *Transport) send(req *http.Request, tok *token) (*http.Response, error) {
	resp, err := t.sendOnce(req, tok)
	if err == nil && resp.StatusCode == http.StatusUnauthorized && authmeta.ParseChallenge(resp.Header).Error == useNonce {
		_ = resp.Body.Close()
		return t.sendOnce(req, tok)
	}
	return resp, err
}

func (t *Transport) sendOnce(req *http.Request, tok *token) (resp *http.Response, err error) {
	req = req.Clone(req.Context())
	if req.GetBody != nil {
		if req.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	if tok == nil {
		return t.opts.Base.RoundTrip(req)
	}
	if req.Header == nil {
		req.Header = http.Header{}
	}
	if resp, err = tok.sender.RoundTrip(req); err == nil && resp.StatusCode != http.StatusUnauthorized {
		tok.accepted.Store(true)
	}
	return resp, err
}

// held returns the token in use, or nil. At first that is one which an earlier
// run stored for this server.
func (t *Transport) held() (*token, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.loaded || t.current != nil {
		return t.current, nil
	}
	sessions, err := t.store.read()
	if err != nil {
		return nil, err
	}
	for _, s := range sessions {
		if t.isFor(s) && t.mayUse(s) && (t.opts.Issuer == "" || authmeta.SameIssuer(t.opts.Issuer, cmp.Or(s.NamedIssuer, s.Issuer))) {
			if t.current, err = t.newToken(s); err != nil {
				return nil, err
			}
		}
	}
	t.loaded = true
	return t.current, nil
}

// isFor reports whether s was obtained for this very server.
func (t *Transport) isFor(s session) bool {
	return strings.TrimSuffix(s.Server, "/") == strings.TrimSuffix(t.server.String(), "/")
}

// mayUse reports whether s has the identity that the options ask for.
func (t *Transport) mayUse(s session) bool {
	grant, id := t.opts.Grant.name(), t.opts.Client.ID
	return (grant == Stored{}.name() || grant == s.Grant) && (id == "" || id == s.Client.ID)
}

// SignIn gets a new token now, whether or not there is one already. It asks for
// Options.Scopes or those that the server suggests, and none added earlier.
func (t *Transport) SignIn(ctx context.Context) error {
	n, err := t.probe(ctx)
	if err == nil {
		n.stale, err = t.held()
	}
	if err == nil {
		_, err = t.renew(ctx, n)
	}
	if err != nil {
		return fmt.Errorf("oauth: %w", err)
	}
	return nil
}

// probe draws the server's challenge with a request that changes nothing.
func (t *Transport) probe(ctx context.Context) (need, error) {
	ctx, cancel := context.WithTimeout(ctx, authmeta.Timeout)
	defer cancel()
	const ping = `{"jsonrpc":"2.0","id":0,"method":"ping"}`
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, t.endpoint, strings.NewReader(ping))
	if err != nil {
		return need{}, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	resp, err := t.meta.RoundTrip(req)
	if err != nil {
		return need{}, err
	}
	defer resp.Body.Close()
	return need{
		cause:        asked,
		challenge:    authmeta.ParseChallenge(resp.Header),
		unchallenged: resp.StatusCode != http.StatusUnauthorized,
	}, nil
}

// Forget removes the server's tokens from memory and from the token file. It does
// not revoke them.
func (t *Transport) Forget(ctx context.Context) error {
	if err := t.interrupt(ctx); err != nil {
		return err
	}
	err := t.store.remove(ctx, func(s session) bool { return authmeta.Covers(s.Resource, t.server) })
	if err != nil {
		return fmt.Errorf("oauth: %w", err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.current = nil
	return nil
}
