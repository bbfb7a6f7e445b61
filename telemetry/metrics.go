package telemetry

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

// buckets are those of the conventions, with three more below, since most calls
// take less than their first.
var buckets = []float64{0.0002, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300}

// meters keep their attribute sets, which cost more to build than to record.
type meters struct {
	common   []attribute.KeyValue
	duration metric.Float64Histogram
	open     metric.Int64UpDownCounter
	byMethod map[string][]metric.AddOption

	mu       sync.RWMutex
	byLabels map[labels][]metric.RecordOption
}

func newMeters(meter metric.Meter, kind trace.SpanKind, common []attribute.KeyValue) *meters {
	m := &meters{common: common, byMethod: map[string][]metric.AddOption{}, byLabels: map[labels][]metric.RecordOption{}}
	// An instrument comes with its error, and is still safe to use.
	m.duration, _ = meter.Float64Histogram("mcp."+kind.String()+".operation.duration", metric.WithUnit("s"),
		metric.WithDescription("How long MCP requests and notifications took."), metric.WithExplicitBucketBoundaries(buckets...))
	m.open, _ = meter.Int64UpDownCounter("kedge."+kind.String()+".open_requests", metric.WithUnit("{request}"),
		metric.WithDescription("MCP requests that have begun and not ended, subscriptions included."))
	for _, method := range append([]string{other}, standardMethods...) {
		m.byMethod[method] = []metric.AddOption{metric.WithAttributes(append(slices.Clone(common), keyMethod.String(method))...)}
	}
	return m
}

// begin counts a request as open, and returns what end needs.
func (m *meters) begin(ctx context.Context, method string) []metric.AddOption {
	set, ok := m.byMethod[method]
	if !ok {
		set = m.byMethod[other]
	}
	m.open.Add(ctx, 1, set...)
	return set
}

func (m *meters) end(ctx context.Context, set []metric.AddOption) { m.open.Add(ctx, -1, set...) }

func (m *meters) record(ctx context.Context, l labels, took time.Duration) {
	m.mu.RLock()
	set := m.byLabels[l]
	m.mu.RUnlock()
	if set == nil {
		attrs := appendFailure(l.appendTo(slices.Clone(m.common)), l.errorType, l.hasCode)
		set = []metric.RecordOption{metric.WithAttributes(attrs...)}
		m.mu.Lock()
		m.byLabels[l] = set
		m.mu.Unlock()
	}
	m.duration.Record(ctx, took.Seconds(), set...)
}
