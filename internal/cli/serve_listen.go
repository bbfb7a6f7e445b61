package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/cli/graceful"
)

// listenFlags choose where to listen, and whom to let in.
type listenFlags struct {
	addr, publicURL   string
	hosts, origins    []string
	noAuth, legacySSE bool
}

func (f *listenFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.addr, "listen", "127.0.0.1:8080", "listen on this loopback `ADDRESS`; port 0 picks a free one")
	flags.StringVar(&f.publicURL, "public-url", "", "the `URL` at which clients reach the server through a proxy")
	flags.BoolVar(&f.noAuth, "no-auth", false, "let in anyone who can reach --public-url")
	flags.StringSliceVar(&f.hosts, "allow-host", nil, "also answer to this Host `NAME` (repeatable)")
	flags.StringSliceVar(&f.origins, "allow-origin", nil, "also accept requests with this `ORIGIN` (repeatable)")
	flags.BoolVar(&f.legacySSE, "legacy-sse", false, "also serve the older HTTP+SSE transport, at the same URL")
}

func (f *listenFlags) configure(opts *kedge.HTTPOptions) error {
	if f.publicURL != "" && !f.noAuth {
		return errors.New("with --public-url, anyone who can reach that URL could read all the data, since kedge does not check who calls; " +
			"add --no-auth if your proxy checks, or if the data is public")
	}
	opts.PublicURL, opts.AllowedHosts, opts.AllowedOrigins, opts.LegacySSE = f.publicURL, f.hosts, f.origins, f.legacySSE
	return nil
}

// wsaAddrInUse is EADDRINUSE as Windows reports it.
const wsaAddrInUse = syscall.Errno(10048)

func (f *listenFlags) listen(ctx context.Context) (*net.TCPListener, error) {
	addr, err := net.ResolveTCPAddr("tcp", f.addr)
	if err != nil {
		return nil, usagef("--listen takes a host and a port, such as 127.0.0.1:8080: %w", err)
	}
	if !addr.IP.IsLoopback() {
		return nil, usagef("--listen %s would let other machines read all the data, since kedge does not check who calls; "+
			"use --listen 127.0.0.1:%d, behind a proxy that does check if others need it", f.addr, addr.Port)
	}
	ln, err := graceful.Listen(ctx, addr)
	if errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, wsaAddrInUse) {
		return nil, fmt.Errorf("%s is in use by another program; stop that one, or choose another port with --listen (port 0 picks a free one)", addr)
	}
	return ln, err
}
