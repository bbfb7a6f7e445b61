package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/redact"
	"github.com/kedge-mcp/kedge/internal/sse"
)

const (
	mediaJSON   = "application/json"
	mediaEvents = sse.MediaType
	// maxIdle is how many connections stay open between bursts of calls.
	maxIdle = 256
	// maxErrorPage is how much of a refusal's body is read.
	maxErrorPage = 64 << 10
	maxRedirects = 10
)

// An Endpoint is a server's URL and the means to reach it. It outlasts sessions.
type Endpoint struct {
	url    *url.URL
	client http.Client
	header http.Header
	pool   *http.Transport // nil if the client is the caller's
}

// NewEndpoint checks address. A nil client stands for one with its own pool.
func NewEndpoint(address string, client *http.Client, header http.Header) (*Endpoint, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the server's address must be a URL such as https://example.com/mcp")
	}
	e := &Endpoint{url: u, header: http.Header{}}
	for name, values := range header {
		e.header[http.CanonicalHeaderKey(name)] = append([]string(nil), values...)
	}
	e.header.Set("Content-Type", mediaJSON)
	e.header.Set("Accept", mediaJSON+", "+mediaEvents)
	if client == nil {
		e.pool = newPool()
		client = &http.Client{Transport: e.pool}
	}
	e.client = *client
	e.client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		// A RoundTripper would add its credentials to any request, and a POST
		// that became a GET has lost its message.
		if !sameOrigin(next.URL, u) || next.Method != via[0].Method || len(via) >= maxRedirects {
			return http.ErrUseLastResponse
		}
		if client.CheckRedirect != nil {
			return client.CheckRedirect(next, via)
		}
		return nil
	}
	return e, nil
}

func newPool() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     90 * time.Second,
		MaxIdleConnsPerHost: maxIdle,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
}

// Close releases the connections of e's own pool.
func (e *Endpoint) Close() {
	if e.pool != nil {
		e.pool.CloseIdleConnections()
	}
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// do sends one HTTP request, and takes over header.
func (e *Endpoint) do(ctx context.Context, method string, to *url.URL, header http.Header, body []byte) (*http.Response, error) {
	req := http.Request{Method: method, URL: to, Header: header, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1}
	if body != nil {
		req.ContentLength = int64(len(body))
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		req.Body, _ = req.GetBody()
	}
	resp, err := e.client.Do(req.WithContext(ctx))
	if err == nil {
		restartSilence(ctx)
		return resp, nil
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // the URL may hold a key
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return nil, NotRun(err)
	}
	return nil, err
}

// openEvents asks for an event stream.
func (e *Endpoint) openEvents(ctx context.Context, header http.Header) (io.ReadCloser, error) {
	header = maps.Clone(header)
	header.Del("Content-Type")
	header.Set("Accept", mediaEvents)
	resp, err := e.do(ctx, http.MethodGet, e.url, header, nil)
	switch {
	case err != nil:
		return nil, err
	case resp.StatusCode != http.StatusOK || !isEvents(resp):
		defer resp.Body.Close()
		return nil, refusal(resp, errorPage(resp))
	}
	return resp.Body, nil
}

func isEvents(resp *http.Response) bool {
	media := resp.Header.Get("Content-Type")
	return len(media) >= len(mediaEvents) && strings.EqualFold(media[:len(mediaEvents)], mediaEvents)
}

func succeeded(resp *http.Response) bool { return resp.StatusCode/100 == 2 }

func errorPage(resp *http.Response) []byte {
	if isEvents(resp) {
		return nil // it may never end
	}
	page, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorPage)) // the status is enough
	return bytes.TrimSpace(page)
}

// refusal describes a reply that is not what was asked for. It wraps the
// JSON-RPC error on the page, if there is one.
func refusal(resp *http.Response, page []byte) *Failure {
	code := resp.StatusCode
	f := &Failure{Status: code, RetryAfter: retryAfter(resp.Header), NotRun: turnedAway(code)}
	status := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", code, http.StatusText(code)))
	page = withoutCredentials(page, resp.Request)
	m, _ := jsonrpc.Parse(page)
	switch to, err := resp.Location(); {
	case code/100 == 3 && redirects(resp) >= maxRedirects:
		f.Err = fmt.Errorf("%s: the server redirected %d times in a row; look for a loop in its routes or its proxy's", status, maxRedirects)
	case code/100 == 3 && err == nil:
		to.User, to.RawQuery, to.Fragment = nil, "", ""
		f.Err = fmt.Errorf("%s: only a 307 or 308 within one origin is followed; if you trust %.200q, dial that", status, to)
	case m.Error != nil && m.Error.Message != "":
		f.Err = fmt.Errorf("%s: %w", status, m.Error)
	case len(page) > 0:
		f.Err = fmt.Errorf("%s: %.200q", status, page)
	default:
		f.Err = errors.New(status)
	}
	return f
}

// redirects counts resp and the responses that led to it.
func redirects(resp *http.Response) (n int) {
	for ; resp != nil && resp.Request != nil; resp = resp.Request.Response {
		n++
	}
	return n
}

// withoutCredentials keeps a page that quotes the request from putting its
// credentials into an error, and so into a log.
func withoutCredentials(page []byte, req *http.Request) []byte {
	if req == nil {
		return page
	}
	const shortest = 7
	secrets := redact.Secrets{}
	for _, name := range []string{"Authorization", "X-Api-Key", "Cookie"} {
		secrets.Add(redact.Mark, redact.InHeader(req.Header.Get(name))...)
	}
	return []byte(secrets.Replacer(shortest).Replace(string(page)))
}

// turnedAway reports whether a status is given before a request is acted on. A
// proxy may give any other, 503 included, after passing the request on.
func turnedAway(status int) bool {
	switch status {
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect, http.StatusBadRequest, http.StatusUnauthorized,
		http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotAcceptable,
		http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusTooManyRequests:
		return true
	}
	return false
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if when, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(when))
	}
	return 0
}

// Transient reports whether err says only that the server could not be reached
// or was busy.
func Transient(err error) bool {
	status := Status(err)
	return status == 0 || status >= 500 ||
		status == http.StatusRequestTimeout || status == http.StatusConflict || status == http.StatusTooManyRequests
}
