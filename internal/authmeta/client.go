// Package authmeta finds and checks what OAuth servers publish about
// themselves: challenges, protected-resource metadata and authorization-server
// metadata.
package authmeta

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

const (
	// Timeout bounds each request, from dialling to the end of the body.
	Timeout = 30 * time.Second

	maxBody      = 1 << 20
	maxRedirects = 5
)

// ErrNotFound says that a document is not published, as opposed to being out of
// reach or wrong.
var ErrNotFound = errors.New("not found")

var errRedirects = fmt.Errorf("it redirects more than %d times", maxRedirects)

// A Client makes requests to OAuth servers, only at URLs that [ParseURL]
// accepts. It keeps no connection open and is safe for concurrent use.
type Client struct {
	base *http.Transport
	home string // if set, the only origin that may have an address that is not public

	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// NewClient returns a client for servers that the user named. It takes its TLS,
// proxy and dialling settings from base, which may be nil.
func NewClient(base *http.Transport) *Client {
	if base == nil {
		base = &http.Transport{Proxy: http.ProxyFromEnvironment}
	}
	c := &Client{base: base.Clone(), lookup: net.DefaultResolver.LookupNetIP}
	c.base.DisableKeepAlives = true
	return c
}

// HTTP returns an HTTP client that keeps c's rules. Only a GET follows
// redirects, since other requests carry credentials.
func (c *Client) HTTP() *http.Client {
	return &http.Client{
		Transport: c,
		Timeout:   Timeout,
		CheckRedirect: func(_ *http.Request, via []*http.Request) error {
			switch {
			case via[0].Method != http.MethodGet:
				return http.ErrUseLastResponse
			case len(via) > maxRedirects:
				return errRedirects
			}
			return nil
		},
	}
}

// RoundTrip sends req if [Client.Check] allows its URL. Reading more than 1 MiB
// of the response fails.
func (c *Client) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := c.Check(req.Context(), req.URL.String()); err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	resp, err := c.transportFor(req).RoundTrip(req)
	if err != nil {
		return nil, err
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, maxBody)
	return resp, nil
}

// Get returns the JSON document at a URL. A 4xx status that is not about load
// gives [ErrNotFound]: servers answer unknown paths with many of them.
func (c *Client) Get(ctx context.Context, location string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json")
	resp, err := c.HTTP().Do(req)
	if errors.Is(err, errRedirects) { // the server was reached, so its other locations are worth a try
		return nil, fmt.Errorf("%q: %w", location, errRedirects)
	} else if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	switch status := resp.StatusCode; {
	case status/100 == 4 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout:
		return nil, fmt.Errorf("%q: %w (HTTP %d)", location, ErrNotFound, status)
	case status != http.StatusOK:
		return nil, fmt.Errorf("%q answered HTTP %d", location, status)
	}
	body, err := io.ReadAll(resp.Body)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, fmt.Errorf("%q is larger than %d bytes", location, maxBody)
	} else if err != nil {
		return nil, fmt.Errorf("reading %q: %w", location, err)
	}
	return body, nil
}

// first returns the first document among locations that passes check. The error
// is [ErrNotFound] only if every location had nothing.
func first[T any](ctx context.Context, c *Client, locations []string, check func(doc *T, location string) error) (*T, error) {
	var failure error
	for _, location := range locations {
		body, err := c.Get(ctx, location)
		if _, unreachable := errors.AsType[*url.Error](err); unreachable {
			return nil, errors.Join(failure, err)
		}
		if err == nil {
			doc := new(T)
			if jsonErr := jsonx.Unmarshal(body, doc); jsonErr != nil {
				err = undecodable(location, body, jsonErr)
			} else if err = check(doc, location); err == nil {
				return doc, nil
			}
		}
		if failure == nil && !errors.Is(err, ErrNotFound) {
			failure = err
		}
	}
	if failure != nil {
		return nil, failure
	}
	return nil, fmt.Errorf("%w at %q", ErrNotFound, locations)
}

func undecodable(location string, body []byte, err error) error {
	if strings.HasPrefix(http.DetectContentType(body), "text/html") {
		return ErrNotFound // many sites answer every path with their front page
	}
	return fmt.Errorf("%q is not valid metadata: %w", location, err)
}
