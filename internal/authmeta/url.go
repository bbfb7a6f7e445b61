package authmeta

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"strings"
)

// WebURL parses an http:// or https:// URL with a host, and returns nil for any other text.
func WebURL(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil
	}
	return u
}

// ParseURL parses a URL that credentials may be sent to or keys fetched from:
// HTTPS, or plain HTTP on loopback.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("bad URL: %w", errors.Unwrap(err))
	}
	switch {
	case u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		return nil, fmt.Errorf("%.200q is not an https:// URL", u.Redacted())
	case u.User != nil:
		return nil, fmt.Errorf("%.200q must not hold a user name or password", u.Redacted())
	case u.Scheme == "http" && !OnLoopback(u):
		return nil, fmt.Errorf("%q is plain HTTP, which OAuth allows only on loopback; use https", Origin(u))
	}
	return u, nil
}

// OnLoopback reports whether u names this machine, whatever DNS may say.
func OnLoopback(u *url.URL) bool {
	addr, _ := netip.ParseAddr(u.Hostname())
	return addr.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}

// Origin returns the scheme, host and port of u in one spelling.
func Origin(u *url.URL) string {
	host := strings.ToLower(u.Host)
	if u.Scheme == "https" && u.Port() == "443" || u.Scheme == "http" && u.Port() == "80" {
		host = strings.TrimSuffix(host, ":"+u.Port())
	}
	return u.Scheme + "://" + host
}

// Covers reports whether u is the given resource or lies under it.
func Covers(resource string, u *url.URL) bool {
	r, err := url.Parse(resource)
	return err == nil && Origin(r) == Origin(u) && strings.HasPrefix(directory(u), directory(r))
}

func directory(u *url.URL) string {
	return strings.TrimSuffix(path.Clean("/"+u.Path), "/") + "/"
}

// SameIssuer reports whether two identifiers lead to the same metadata, which
// they do if they differ at most in a trailing slash. It is too loose for the
// iss of a token or a response, which must equal [Server.Issuer].
func SameIssuer(a, b string) bool {
	return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/")
}

// wellKnown returns the well-known URL with the given name for an identifier.
func wellKnown(id *url.URL, name string) string {
	return Origin(id) + "/.well-known/" + name + strings.TrimSuffix(id.EscapedPath(), "/")
}
