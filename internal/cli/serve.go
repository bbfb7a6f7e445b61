package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/cli/graceful"
	"github.com/kedge-mcp/kedge/internal/config"
	"github.com/kedge-mcp/kedge/internal/display"
)

// With only a few megabytes live, the collector would run every few queries. The
// ballast is never touched, but counts as live, so it runs less often. A higher
// GOGC would do the same, but would multiply a large heap too. A plain relay
// makes too little garbage to gain from it, and goes without.
const ballast = 16 << 20

// documentsGC is the GOGC for documents. Their text and index are large and have
// few pointers, so it costs little to collect before the heap has doubled.
const documentsGC = 50

// serve is the serve command: what to serve, where, and what keeps its sessions.
type serve struct {
	source   sourceFlags
	listener listenFlags
	auth     authFlags
	store    storeFlags
	stdio    bool

	shutdownDelay, shutdownTimeout time.Duration
}

func newServe() *cobra.Command { return new(serve).command() }

func (s *serve) command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve [flags] (--demo | --db FILE | --files DIR | --upstream URL | --config FILE | -- COMMAND…)",
		Short: "Serve a database, documents or any other MCP server, to agents",
		Long: `Serve a database, a folder of documents, any other MCP server, or several of these,
in every revision of the protocol at once. SIGHUP reads --config and --lock again.

Over HTTP the endpoint is /mcp, with /healthz and /readyz beside it, and sessions
survive a restart. KEDGE_KEY, if set, seals them in place of the store's own key:
32 bytes or more, or several such keys separated by commas, the newest first.

Beyond this machine it checks who calls: by the API key in KEDGE_API_KEY, by
--api-keys, by --issuer or by --entra-tenant.`,
		Example: `  kedge serve --demo
  kedge serve --db sales.sqlite --listen 127.0.0.1:9000
  kedge serve --db sales.sqlite --public-url https://mcp.example.com/mcp --issuer https://login.example.com
  kedge serve --db sales.sqlite --stdio
  kedge serve --db sales.sqlite --store redis://127.0.0.1:6379
  kedge serve --files ./handbook
  kedge serve -- npx -y @modelcontextprotocol/server-memory
  kedge serve --config kedge.yaml`,
		DisableFlagsInUseLine: true,
	}
	httpOnly := pflag.NewFlagSet("http", pflag.ContinueOnError)
	httpOnly.SortFlags = false
	s.listener.register(httpOnly)
	s.auth.register(httpOnly)
	s.store.register(httpOnly)
	httpOnly.DurationVar(&s.shutdownDelay, "shutdown-delay", time.Second, "after SIGTERM, how long to go on serving while /readyz fails")
	httpOnly.DurationVar(&s.shutdownTimeout, "shutdown-timeout", 25*time.Second, "how long open calls then have to finish")

	flags := cmd.Flags()
	flags.SortFlags = false
	s.source.register(flags)
	flags.BoolVar(&s.stdio, "stdio", false, "serve one client on standard input and output, in place of HTTP")
	s.source.observe.register(flags, httpOnly)
	flags.AddFlagSet(httpOnly)

	cmd.RunE = func(cmd *cobra.Command, args []string) error { return s.run(cmd, args, httpOnly) }
	return cmd
}

func (s *serve) run(cmd *cobra.Command, args []string, httpOnly *pflag.FlagSet) error {
	if err := s.source.choose(cmd, args); err != nil {
		return err
	}
	stop, err := s.source.observe.start(cmd.Context(), s.stdio)
	if err != nil {
		return err
	}
	defer stop()
	if slices.ContainsFunc(s.source.file.Sources, func(src config.Source) bool { return !src.IsUpstream() }) {
		defer runtime.KeepAlive(make([]byte, ballast))
	}
	if os.Getenv("GOGC") == "" && slices.ContainsFunc(s.source.file.Sources, func(src config.Source) bool { return src.Files != "" }) {
		defer debug.SetGCPercent(debug.SetGCPercent(documentsGC))
	}
	if !s.stdio {
		return s.overHTTP(untilSignal())
	}
	if name := firstChanged(httpOnly); name != "" {
		return usagef("--%s is for HTTP, and does not go with --stdio", name)
	}
	return s.overStdio(untilSignal())
}

// firstChanged passes over variables, which an image may set for HTTP.
func firstChanged(flags *pflag.FlagSet) (name string) {
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Changed && f.Annotations[fromVariable] == nil && name == "" {
			name = f.Name
		}
	})
	return name
}

func (s *serve) overStdio(ctx context.Context) error {
	src, err := s.source.open(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Serving %s\n", display.Inline(src.Summary()))
	if display.IsTerminal(os.Stdin) {
		fmt.Fprintln(os.Stderr, "Waiting for JSON-RPC on standard input. To try it, put `kedge list --` before this command.")
	}
	return errors.Join(kedge.ServeStdio(ctx, s.source.observe.monitor.Server(src, "pipe")), src.Close())
}

func (s *serve) overHTTP(ctx context.Context) (err error) {
	opts, err := s.httpOptions()
	if err != nil {
		return err
	}
	// The port comes first: it names the default store, and whoever holds it owns that store.
	ln, err := s.listener.listen(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = ln.Close() }() // closed already, unless the start failed
	src, err := s.source.open(ctx)
	if err != nil {
		return err
	}
	st, kept, err := s.store.open(ctx, src.id, ln.Addr())
	if err != nil {
		return errors.Join(err, src.Close())
	}
	defer func() { err = errors.Join(err, src.Close(), st.Close()) }() // an upstream gives up its leases in the store

	opts.Store = st
	monitor := &s.source.observe.monitor
	handler := kedge.NewHTTPHandler(monitor.Server(src, "tcp"), opts)
	monitor.Store(handler.StoreUp)
	server := graceful.ServeTLS(ln, routes(handler, monitor.HTTP(handler)), s.listener.tls)
	s.announce(src.Summary(), s.listener.url(ln), opts.PublicURL, kept)
	s.auth.warn(ctx)
	select {
	case err = <-server.Failed():
	case <-ctx.Done():
	}
	return errors.Join(err, s.shutDown(ctx, server, handler))
}

func (s *serve) httpOptions() (*kedge.HTTPOptions, error) {
	if s.shutdownDelay < 0 || s.shutdownTimeout <= 0 {
		return nil, usagef("--shutdown-timeout must be positive, and --shutdown-delay cannot be negative")
	}
	opts := new(kedge.HTTPOptions)
	if err := errors.Join(s.listener.configure(opts), s.store.configure(opts)); err != nil {
		return nil, usageError{err}
	}
	if err := cmp.Or(s.auth.configure(opts, s.listener.publicURL), opts.Validate(), s.auth.allow(s.listener.exposure())); err != nil {
		return nil, usageError{err}
	}
	s.source.strangers = s.listener.exposure() != "" && s.auth.verifier == nil && len(s.auth.keys) < 2
	return opts, s.source.checkIsolation(s.source.file)
}

func (s *serve) announce(summary, url, publicURL, sessions string) {
	fmt.Printf("Serving %s\n\n  URL       %s\n", display.Inline(summary), url)
	if publicURL != "" {
		fmt.Printf("  Public    %s\n", publicURL)
	}
	if metrics := s.source.observe.metricsURL; metrics != "" {
		fmt.Printf("  Metrics   %s\n", metrics)
	}
	try := "kedge list " + url
	switch {
	case s.auth.verifier != nil:
		try = "kedge login " + cmp.Or(publicURL, url)
	case len(s.auth.keys) > 0:
		try += ", with a key in " + tokenVar
	}
	access := cmp.Or(s.auth.describe(), "open to anyone who can reach it")
	fmt.Printf("  Access    %s\n  Sessions  %s\n  Try       %s\n\n", display.Inline(access), sessions, try)
	if s.auth.describe() != "" && s.listener.inTheClear() {
		slog.Warn("credentials will cross the network in the clear, unless clients call an https:// URL; see --tls-cert and --public-url")
	}
}

// shutDown follows the signal that ended ctx.
func (s *serve) shutDown(ctx context.Context, server *graceful.Server, handler *kedge.HTTPHandler) error {
	server.Drain()
	handler.Drain()
	slog.Info("shutting down; a second signal exits at once")
	if errors.Is(context.Cause(ctx), errTerminated) { // Ctrl-C comes from a person, with no balancer to tell
		time.Sleep(s.shutdownDelay)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.shutdownTimeout)
	defer cancel()
	server.Settle(ctx)
	cut := handler.Shutdown(ctx)
	server.Close()
	if cut != nil {
		return fmt.Errorf("cancelled the calls that were still open after %s (--shutdown-timeout)", s.shutdownTimeout)
	}
	return nil
}
