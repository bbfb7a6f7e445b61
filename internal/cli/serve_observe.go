package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"

	"github.com/spf13/pflag"

	"github.com/kedge-mcp/kedge/audit"
	"github.com/kedge-mcp/kedge/internal/cli/graceful"
	"github.com/kedge-mcp/kedge/internal/cli/monitor"
	"github.com/kedge-mcp/kedge/internal/display"
	"github.com/kedge-mcp/kedge/mcp"
)

// observeFlags choose what the server tells its operator. The zero value, which
// other commands have, adds nothing to a call.
type observeFlags struct {
	format, level, audit choice
	metricsAt            string

	// What start made of them.
	monitor    monitor.Monitor
	metricsURL string
}

func (f *observeFlags) register(flags, httpOnly *pflag.FlagSet) {
	f.format = choice{"text", []string{"text", "json"}}
	f.level = choice{"info", []string{"debug", "info", "warn", "error"}}
	f.audit = choice{"", []string{"off", "calls", "arguments"}}
	flags.Var(&f.format, "log-format", "log to standard error in this `FORMAT`: text or json")
	flags.Var(&f.level, "log-level", "log from this `LEVEL` up: debug, info, warn or error")
	flags.Var(&f.audit, "audit", "`WHAT` to log of each call, at any level: off, calls or arguments\n(default calls, and off with --stdio)")
	httpOnly.StringVar(&f.metricsAt, "metrics-listen", "", "serve Prometheus metrics at this `ADDRESS`, which you keep private")
}

// start sets up the log and the monitor, until stop is called.
func (f *observeFlags) start(ctx context.Context, stdio bool) (stop func(), err error) {
	var level slog.Level
	_ = level.UnmarshalText([]byte(f.level.value)) // each choice is a level
	slog.SetDefault(f.logger(level))
	if f.audit.value == "" && !stdio { // on stdio the host sees every call already
		f.audit.value = "calls"
	}
	scraped := f.metricsAt != "" && !stdio
	m, err := monitor.Start(ctx, version(), scraped)
	if err != nil {
		return nil, fmt.Errorf("telemetry: %w", err)
	}
	if f.monitor = *m; !scraped {
		return m.Close, nil
	}
	server, err := f.serveMetrics(ctx)
	if err != nil {
		m.Close()
		return nil, err
	}
	return func() { server.Close(); m.Close() }, nil
}

func (f *observeFlags) serveMetrics(ctx context.Context) (*graceful.Server, error) {
	addr, err := net.ResolveTCPAddr("tcp", f.metricsAt)
	if err != nil {
		return nil, usagef("--metrics-listen takes a host and a port, such as 127.0.0.1:9464: %w", err)
	}
	ln, err := graceful.Listen(ctx, addr)
	if err != nil {
		return nil, fmt.Errorf("--metrics-listen: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", f.monitor.Scrape)
	f.metricsURL = "http://" + ln.Addr().String() + "/metrics"
	return graceful.Serve(ln, mux), nil
}

func (f *observeFlags) logger(level slog.Level) *slog.Logger {
	opts := &slog.HandlerOptions{Level: level}
	if f.format.value == "json" {
		return slog.New(slog.NewJSONHandler(plainStderr{}, opts))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, opts))
}

// plainStderr spells out the control characters that JSON lets through.
type plainStderr struct{}

func (plainStderr) Write(line []byte) (int, error) {
	_, err := os.Stderr.WriteString(display.Plain(string(line)))
	return len(line), err
}

// audited returns h with the audit lines that were asked for.
func (f *observeFlags) audited(h mcp.Handler) mcp.Handler {
	if f.audit.value == "" || f.audit.value == "off" {
		return h
	}
	return audit.Middleware(&audit.Options{Logger: f.logger(slog.LevelInfo), Arguments: f.audit.value == "arguments"})(h)
}

// watched returns s with its calls and children recorded, if it is an upstream.
func (f *observeFlags) watched(name string, s service) service {
	u, ok := s.(upstreamService)
	if !ok {
		return s
	}
	return watchedUpstream{s, f.monitor.Client(s, name), f.monitor.Children(name, u.Children)}
}

type watchedUpstream struct {
	service
	recorded mcp.Handler
	unwatch  func()
}

func (w watchedUpstream) Handle(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	return w.recorded.Handle(ctx, req)
}

func (w watchedUpstream) Close() error {
	defer w.unwatch()
	return w.service.Close()
}
