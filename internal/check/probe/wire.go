package probe

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/header"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/redact"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// maxReplicas is how many requests it takes to have met each replica, or very likely so.
	maxReplicas = 8
	// maxPage is how much of a refusal's body is read.
	maxPage = 4 << 10
)

// A wire is what all requests to a server's URL share.
type wire struct {
	url  *url.URL
	next http.RoundTripper
	// scattered says that some replicas lack the sessions of others.
	scattered atomic.Bool

	mu      sync.Mutex
	secrets redact.Secrets
}

// newWire puts itself in opts.
func newWire(u *url.URL, opts *client.Options) *wire {
	w := &wire{url: u, next: http.DefaultTransport, secrets: redact.Secrets{}}
	if opts.HTTPClient != nil && opts.HTTPClient.Transport != nil {
		w.next = opts.HTTPClient.Transport
	}
	opts.HTTPClient = &http.Client{Transport: w.signedIn()}
	password, _ := u.User.Password()
	w.keep(u.User.Username(), password)
	for _, values := range slices.Concat(slices.Collect(maps.Values(u.Query())), slices.Collect(maps.Values(opts.Header))) {
		w.keep(values...)
	}
	return w
}

// keep remembers values as secrets, less any scheme such as Bearer.
func (w *wire) keep(values ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, value := range values {
		for _, word := range redact.InHeader(value) {
			w.secrets.Add(redact.Mark, word, url.QueryEscape(word))
		}
	}
}

// sent matches the secrets that have crossed the wire. It may be nil.
func (w *wire) sent() *regexp.Regexp {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.secrets.Pattern()
}

// A route sends each request on a new connection, so that a balancer is free to
// pick another replica. Where sessions are scattered, it repeats a request until
// that meets the right one: so this fault hides no other, and sessions get ended.
type route struct {
	*wire
	via http.RoundTripper
	// once forbids repeats.
	once bool
}

func (w *wire) signedIn() route { return route{wire: w, via: w.next} }

func (r route) RoundTrip(req *http.Request) (*http.Response, error) {
	for tries := 1; ; tries++ {
		fresh := req.Clone(req.Context())
		if fresh.Close = true; tries > 1 && req.GetBody != nil {
			fresh.Body, _ = req.GetBody() // it reads from memory
		}
		resp, err := r.via.RoundTrip(fresh)
		if err != nil {
			return nil, err
		}
		if resp.Request != nil { // a token may have been added further down
			r.keep(resp.Request.Header.Get("Authorization"), resp.Header.Get(header.Session))
		}
		if r.once || !r.scattered.Load() || tries == 2*maxReplicas || req.Header.Get(header.Session) == "" {
			return resp, nil
		}
		if resp.StatusCode != http.StatusNotFound && resp.StatusCode != http.StatusBadRequest {
			return resp, nil
		}
		page := readPage(resp)
		if resp.Body.Close(); !isLost(resp.StatusCode, page) {
			resp.Body = io.NopCloser(bytes.NewReader(page))
			return resp, nil
		}
	}
}

func readPage(resp *http.Response) []byte {
	page, _ := io.ReadAll(io.LimitReader(resp.Body, maxPage)) // the status is enough
	return bytes.TrimSpace(page)
}

// isLost reports whether a refusal says that the session is unknown. Servers
// modelled on the TypeScript SDK's examples say so with a 400.
func isLost(status int, page []byte) bool {
	if m, _ := jsonrpc.Parse(page); m.Error != nil && m.Error.Code == mcp.CodeMethodNotFound {
		return false
	}
	return status == http.StatusNotFound || status == http.StatusBadRequest && bytes.Contains(bytes.ToLower(page), []byte("session"))
}
