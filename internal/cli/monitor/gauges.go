package monitor

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

const keySource attribute.Key = "kedge.source"

// Instruments fail only for a bad name, so their errors are dropped here.

// Store reports whether the store is up, as up says.
func (m *Monitor) Store(up func() bool) {
	if m.meter == nil {
		return
	}
	_, _ = m.meter.Int64ObservableGauge("kedge.store.up", metric.WithDescription("1 while the store is within reach, and else 0."),
		metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			var value int64
			if up() {
				value = 1
			}
			o.Observe(value)
			return nil
		}))
}

// Children reports an upstream's children, as count says, until stop is called.
func (m *Monitor) Children(source string, count func() (running, limit int)) (stop func()) {
	if m.meter == nil {
		return func() {}
	}
	// Unlike gauges, these add up while a reload keeps two upstreams of one name.
	children, _ := m.meter.Int64ObservableUpDownCounter("kedge.upstream.children", metric.WithDescription("An upstream's processes or sessions on this replica."))
	limits, _ := m.meter.Int64ObservableUpDownCounter("kedge.upstream.max_children", metric.WithDescription("How many it may have."))
	of := metric.WithAttributes(keySource.String(source))
	registration, _ := m.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		running, limit := count()
		o.ObserveInt64(children, int64(running), of)
		o.ObserveInt64(limits, int64(limit), of)
		return nil
	}, children, limits)
	return func() { _ = registration.Unregister() }
}
