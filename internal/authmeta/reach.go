package authmeta

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
)

// ErrPrivate says that a remote server pointed at an address that is not public.
var ErrPrivate = errors.New("a remote server may not point at a loopback or private address")

// LedBy returns a client for URLs that come from server and not from the user.
// Unless server is on loopback, it reaches only server's own origin and public
// addresses.
func (c *Client) LedBy(server *url.URL) *Client {
	if OnLoopback(server) {
		return c
	}
	led := *c
	led.home = Origin(server)
	return &led
}

// Check reports why c would refuse to request a URL.
func (c *Client) Check(ctx context.Context, location string) error {
	u, err := ParseURL(location)
	if err != nil || !c.confines(u) {
		return err
	}
	if OnLoopback(u) {
		return privateError(u)
	}
	// A name that does not resolve here may still do so at a proxy.
	addrs, _ := c.lookup(ctx, "ip", u.Hostname())
	if slices.ContainsFunc(addrs, isPrivate) {
		return privateError(u)
	}
	return nil
}

func (c *Client) confines(u *url.URL) bool { return c.home != "" && c.home != Origin(u) }

func privateError(u *url.URL) error { return fmt.Errorf("%q: %w", u.Host, ErrPrivate) }

// transportFor returns the transport for req. A name may resolve differently
// when it is dialled, so a confined connection is checked again before use.
func (c *Client) transportFor(req *http.Request) *http.Transport {
	if !c.confines(req.URL) {
		return c.base
	}
	if c.base.Proxy != nil {
		if proxy, _ := c.base.Proxy(req); proxy != nil {
			return c.base
		}
	}
	dial := c.base.DialContext
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	t := c.base.Clone()
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		if peer, ok := conn.RemoteAddr().(*net.TCPAddr); ok && isPrivate(peer.AddrPort().Addr()) {
			_ = conn.Close()
			return nil, privateError(req.URL)
		}
		return conn, nil
	}
	return t
}

var (
	nat64 = netip.MustParsePrefix("64:ff9b::/96")

	// Ranges that are not routed on the internet, though netip calls them global.
	unrouted = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"),
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("64:ff9b:1::/48"),
		netip.MustParsePrefix("fec0::/10"),
	}
)

func isPrivate(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	if nat64.Contains(addr) {
		addr, _ = netip.AddrFromSlice(addr.AsSlice()[12:])
	}
	return !addr.IsGlobalUnicast() || addr.IsPrivate() ||
		slices.ContainsFunc(unrouted, func(p netip.Prefix) bool { return p.Contains(addr) })
}
