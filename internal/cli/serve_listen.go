package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/cli/graceful"
)

// listenFlags choose where to listen, and under what names.
type listenFlags struct {
	listenAt, publicURL string
	certFile, keyFile   string
	hosts, origins      []string
	legacySSE           bool

	// What configure made of them.
	addr *net.TCPAddr
	tls  *tls.Config // or nil
}

func (f *listenFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.listenAt, "listen", "127.0.0.1:8080", "listen on this `ADDRESS`; port 0 picks a free one")
	flags.StringVar(&f.publicURL, "public-url", "", "the `URL` at which clients reach the endpoint")
	flags.StringVar(&f.certFile, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `FILE`")
	flags.StringVar(&f.keyFile, "tls-key", "", "the PEM `FILE` with that certificate's private key")
	flags.StringSliceVar(&f.hosts, "allow-host", nil, "also answer to this Host `NAME` (repeatable)")
	flags.StringSliceVar(&f.origins, "allow-origin", nil, "let web pages at this `ORIGIN` call, with CORS (repeatable)")
	flags.BoolVar(&f.legacySSE, "legacy-sse", false, "also serve the older HTTP+SSE transport, at the same URL")
}

func (f *listenFlags) configure(opts *kedge.HTTPOptions) (err error) {
	opts.PublicURL, opts.AllowedHosts, opts.AllowedOrigins, opts.LegacySSE = f.publicURL, f.hosts, f.origins, f.legacySSE
	if u, err := url.Parse(f.publicURL); err == nil && u.Host != "" && strings.Trim(u.Path, "/") == "" {
		opts.PublicURL = u.JoinPath(endpointPath).String()
	}
	if f.addr, err = net.ResolveTCPAddr("tcp", f.listenAt); err != nil {
		return fmt.Errorf("--listen takes a host and a port, such as 127.0.0.1:8080: %w", err)
	}
	if (f.certFile == "") != (f.keyFile == "") {
		return errors.New("give both --tls-cert and --tls-key")
	}
	if f.certFile != "" {
		if f.tls, err = newTLSConfig(f.certFile, f.keyFile); err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
	}
	return nil
}

// exposure returns the flag that offers the server to other machines, or "".
func (f *listenFlags) exposure() string {
	switch {
	case !f.addr.IP.IsLoopback():
		return "--listen " + f.listenAt
	case f.publicURL != "":
		return "--public-url"
	case len(f.hosts) > 0: // only a proxy or a tunnel brings another name to loopback
		return "--allow-host"
	}
	return ""
}

// inTheClear reports whether other machines may well call without TLS.
func (f *listenFlags) inTheClear() bool {
	if u, err := url.Parse(f.publicURL); err == nil && u.Host != "" && !authmeta.OnLoopback(u) {
		return u.Scheme != "https"
	}
	return f.tls == nil && !f.addr.IP.IsLoopback()
}

// url is the endpoint as this machine reaches it.
func (f *listenFlags) url(ln net.Listener) string {
	addr := *ln.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	if f.tls != nil {
		return "https://" + addr.String() + endpointPath
	}
	return "http://" + addr.String() + endpointPath
}

// wsaAddrInUse is EADDRINUSE as Windows reports it.
const wsaAddrInUse = syscall.Errno(10048)

func (f *listenFlags) listen(ctx context.Context) (*net.TCPListener, error) {
	ln, err := graceful.Listen(ctx, f.addr)
	if errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, wsaAddrInUse) {
		return nil, fmt.Errorf("%s is in use by another program; stop that one, or choose another port with --listen (port 0 picks a free one)", f.addr)
	}
	return ln, err
}
