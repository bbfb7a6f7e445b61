package monitor

import (
	"cmp"
	"log/slog"
	"os"
	"strings"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
)

// exports reports whether the environment asks for a signal over OTLP. Unlike
// OpenTelemetry's default, it takes silence for no. As its specification says,
// a value that cannot be honoured is a warning, and does not stop the server.
func exports(signal string) bool {
	get := func(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }
	option := func(name string) string {
		return cmp.Or(get("OTEL_EXPORTER_OTLP_"+signal+"_"+name), get("OTEL_EXPORTER_OTLP_"+name))
	}
	choice := "OTEL_" + signal + "_EXPORTER"
	switch exporter := get(choice); {
	case get("OTEL_SDK_DISABLED") == "true", exporter == "none", exporter == "" && option("ENDPOINT") == "":
		return false
	case exporter != "" && exporter != "otlp":
		slog.Warn("nothing is exported, since "+choice+" is neither otlp nor none; for Prometheus, use --metrics-listen", "value", exporter)
		return false
	case option("PROTOCOL") == "grpc":
		slog.Warn("nothing is exported over gRPC; set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, and use the collector's HTTP port, usually 4318", "signal", strings.ToLower(signal))
		return false
	}
	return true
}

// redirectLogs sends OpenTelemetry's complaints to our log.
func redirectLogs() {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { slog.Warn("telemetry failed", "error", err) }))
	otel.SetLogger(logr.New(complaints{}))
}

// complaints keeps only the message of an error in OpenTelemetry's settings.
// The details quote the setting, which may be a header with a secret.
type complaints struct{}

func (complaints) Error(_ error, message string, _ ...any) {
	slog.Warn("an OTEL_* variable cannot be used", "step", message)
}

func (complaints) Init(logr.RuntimeInfo)            {}
func (complaints) Enabled(int) bool                 { return false }
func (complaints) Info(int, string, ...any)         {}
func (c complaints) WithValues(...any) logr.LogSink { return c }
func (c complaints) WithName(string) logr.LogSink   { return c }
