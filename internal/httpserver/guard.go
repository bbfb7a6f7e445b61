package httpserver

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// A Guard keeps web pages away from a server that did not invite them. A page
// elsewhere gives itself away by its Origin; one that has pointed its own name
// at this machine, by its Host.
type Guard struct {
	hosts, origins []string
	public         *url.URL // or nil
}

// NewGuard allows the public URL, which may be "", and the given hosts and
// origins, besides this machine's own.
func NewGuard(publicURL string, hosts, origins []string) (*Guard, error) {
	for _, name := range slices.Concat(hosts, origins) {
		if strings.Contains(name, "*") {
			return nil, fmt.Errorf("%q has a wildcard, which would match nothing; name each host or origin", name)
		}
	}
	g := new(Guard)
	for _, host := range hosts {
		if strings.Contains(host, "/") {
			return nil, fmt.Errorf("the allowed host %q must be a bare name, such as mcp.example.com", host)
		}
		g.hosts = append(g.hosts, hostname(host))
	}
	if publicURL != "" {
		origins = append([]string{publicURL}, origins...)
		g.public, _ = url.Parse(publicURL) // the loop reports one that does not parse
		if u := g.public; u != nil && (u.User != nil || u.RawQuery != "" || u.Fragment != "") {
			return nil, errors.New("the public URL is published, and cannot have a user name, a query or a fragment")
		}
	}
	for i, text := range origins {
		origin, host, ok := parseOrigin(text)
		if !ok {
			return nil, fmt.Errorf("%q needs a scheme and a host, such as https://mcp.example.com", text)
		}
		g.origins = append(g.origins, origin)
		if i == 0 && publicURL != "" {
			g.hosts = append(g.hosts, host)
		}
	}
	return g, nil
}

func (g *Guard) check(r *http.Request) error {
	host := hostname(r.Host)
	local := isLoopback(host)
	if !local && !slices.Contains(g.hosts, host) && arrivedOnLoopback(r) {
		return refuse(http.StatusForbidden, "the host %.100q is not allowed; to serve it, set PublicURL or AllowedHosts (--public-url, --allow-host)", r.Host)
	}
	for _, text := range r.Header["Origin"] {
		origin, host, _ := parseOrigin(text)
		if sameMachine := local && isLoopback(host); !sameMachine && !slices.Contains(g.origins, origin) {
			return originNotAllowed(text)
		}
	}
	return nil
}

func originNotAllowed(origin string) error {
	return refuse(http.StatusForbidden, "the origin %.100q is not allowed; to serve it, set AllowedOrigins (--allow-origin)", origin)
}

// parseOrigin returns the origin of a URL, spelt as a browser would, and its host's name.
func parseOrigin(text string) (origin, host string, ok bool) {
	u, err := url.Parse(strings.ToLower(text))
	if err != nil || u.Scheme == "" || u.Host == "" {
		return "", "", false
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(u.Host, defaultPort), u.Hostname(), true
}

func hostname(hostport string) string {
	return strings.ToLower((&url.URL{Host: hostport}).Hostname())
}

func isLoopback(host string) bool {
	if host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return true
	}
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback()
}

func arrivedOnLoopback(r *http.Request) bool {
	addr, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return addr != nil && addr.IP.IsLoopback()
}
