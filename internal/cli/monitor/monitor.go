// Package monitor sets up the binary's metrics and traces: for Prometheus to
// scrape, and for export as the standard OTEL_* variables say.
package monitor

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/kedge-mcp/kedge/mcp"
	"github.com/kedge-mcp/kedge/telemetry"
)

const (
	// maxSeries bounds the label sets of one metric. Any more are counted as one.
	maxSeries = 5000
	// flushTime is how long a collector may hold up the exit.
	flushTime = 3 * time.Second
)

// A Monitor is safe for concurrent use. The zero value records nothing, and
// adds nothing to a call.
type Monitor struct {
	// Scrape answers Prometheus. It is nil unless [Start] was asked for it.
	Scrape http.Handler

	providers telemetry.Options
	meter     metric.Meter // or nil
	shutdowns []func(context.Context) error
}

// Start reads the environment. It connects to nothing yet.
func Start(ctx context.Context, version string, scraped bool) (*Monitor, error) {
	m := new(Monitor)
	traces, metrics := exports("TRACES"), exports("METRICS")
	if !traces && !metrics && !scraped {
		return m, nil
	}
	redirectLogs()
	// A variable that is partly wrong leaves the rest of the resource usable.
	service, err := resource.New(ctx, resource.WithTelemetrySDK(), resource.WithHost(),
		resource.WithAttributes(attribute.String("service.name", "kedge"), attribute.String("service.version", version)),
		resource.WithFromEnv())
	if err != nil {
		slog.Warn("the service is not fully described in telemetry", "error", err)
	}
	if traces {
		exporter, err := otlptracehttp.New(ctx)
		if err != nil {
			return nil, err
		}
		provider := sdktrace.NewTracerProvider(sdktrace.WithResource(service), sdktrace.WithBatcher(exporter))
		m.providers.Traces, m.shutdowns = provider, append(m.shutdowns, provider.Shutdown)
	}
	if metrics || scraped {
		if err := m.startMetrics(ctx, service, metrics, scraped); err != nil {
			m.Close()
			return nil, err
		}
	}
	return m, nil
}

func (m *Monitor) startMetrics(ctx context.Context, service *resource.Resource, pushed, scraped bool) error {
	opts := []sdkmetric.Option{sdkmetric.WithResource(service), sdkmetric.WithCardinalityLimit(maxSeries)}
	if scraped {
		registry := prometheus.NewRegistry()
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		reader, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo())
		if err != nil {
			return err
		}
		opts = append(opts, sdkmetric.WithReader(reader))
		m.Scrape = promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
	}
	if pushed {
		exporter, err := otlpmetrichttp.New(ctx)
		if err != nil {
			return err
		}
		opts = append(opts, sdkmetric.WithReader(sdkmetric.NewPeriodicReader(exporter)))
	}
	provider := sdkmetric.NewMeterProvider(opts...)
	m.providers.Metrics, m.meter = provider, provider.Meter("github.com/kedge-mcp/kedge")
	m.shutdowns = append(m.shutdowns, provider.Shutdown)
	return nil
}

// Close sends what is still held.
func (m *Monitor) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushTime)
	defer cancel()
	var errs []error
	for _, shutdown := range m.shutdowns {
		errs = append(errs, shutdown(ctx))
	}
	if err := errors.Join(errs...); err != nil {
		slog.Warn("the last telemetry was not exported", "error", err)
	}
}

// Server records the requests that reach h over a transport, "tcp" or "pipe".
func (m *Monitor) Server(h mcp.Handler, transport string) mcp.Handler {
	opts := m.providers
	opts.Attributes = []attribute.KeyValue{attribute.String("network.transport", transport)}
	return telemetry.Server(opts)(h)
}

// Client records the requests that go to the upstream h.
func (m *Monitor) Client(h mcp.Handler, source string) mcp.Handler {
	opts := m.providers
	opts.Attributes = []attribute.KeyValue{keySource.String(source)}
	return telemetry.Client(opts)(h)
}
