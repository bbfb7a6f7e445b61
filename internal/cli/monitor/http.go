package monitor

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// HTTP counts the responses of next by status, and its open streams. That
// includes what is refused before it becomes a request of the protocol.
func (m *Monitor) HTTP(next http.Handler) http.Handler {
	if m.meter == nil {
		return next
	}
	c := new(counters)
	c.responses, _ = m.meter.Int64Counter("kedge.http.responses", metric.WithDescription("HTTP responses of the MCP endpoint, counted as they begin."))
	c.streams, _ = m.meter.Int64UpDownCounter("kedge.http.open_streams", metric.WithDescription("Responses that are open as event streams."))
	c.streams.Add(context.Background(), 0)
	for _, status := range []int{200, 400, 401, 403, 404, 413, 429, 500, 503} { // so that a rate shows the first of each
		c.responses.Add(context.Background(), 0, c.label(status)...)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		counted := &response{ResponseWriter: w, counters: c}
		defer counted.end()
		next.ServeHTTP(counted, r)
	})
}

type counters struct {
	responses metric.Int64Counter
	streams   metric.Int64UpDownCounter
	labels    sync.Map // status to []metric.AddOption
}

func (c *counters) label(status int) []metric.AddOption {
	label, ok := c.labels.Load(status)
	if !ok {
		label = []metric.AddOption{metric.WithAttributes(attribute.Int("http.response.status_code", status))}
		c.labels.Store(status, label)
	}
	return label.([]metric.AddOption)
}

type response struct {
	http.ResponseWriter
	counters      *counters
	begun, stream bool
}

func (r *response) begin(status int) {
	if r.begun {
		return
	}
	r.begun, r.stream = true, strings.HasPrefix(r.Header().Get("Content-Type"), "text/event-stream")
	r.counters.responses.Add(context.Background(), 1, r.counters.label(status)...)
	if r.stream {
		r.counters.streams.Add(context.Background(), 1)
	}
}

func (r *response) end() {
	if r.stream {
		r.counters.streams.Add(context.Background(), -1)
	}
}

func (r *response) WriteHeader(status int) {
	r.begin(status)
	r.ResponseWriter.WriteHeader(status)
}

func (r *response) Write(data []byte) (int, error) {
	r.begin(http.StatusOK)
	return r.ResponseWriter.Write(data)
}

// Unwrap lets [http.ResponseController] flush and set deadlines.
func (r *response) Unwrap() http.ResponseWriter { return r.ResponseWriter }
