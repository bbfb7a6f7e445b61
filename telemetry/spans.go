package telemetry

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/mcp"
)

// maxText bounds the bytes of a peer's text in a span.
const maxText = 512

// w3c is the one format that the protocol allows in _meta.
var w3c = propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{})

// startSpan returns the request to pass on, which on the client's side names the span.
func (r *recorder) startSpan(ctx context.Context, req *mcp.Request, op operation) (context.Context, *mcp.Request, trace.Span) {
	opts := append(make([]trace.SpanStartOption, 0, 3), trace.WithSpanKind(r.kind), trace.WithAttributes(r.attributes(req, op)...))
	// A client with no span of its own is relaying, and continues its caller's trace.
	if ambient := trace.SpanContextFromContext(ctx); len(req.Meta) > 0 && (r.kind == trace.SpanKindServer || !ambient.IsValid()) {
		ctx = w3c.Extract(ctx, &carrier{req.Meta})
		if ambient.IsValid() && !ambient.Equal(trace.SpanContextFromContext(ctx)) {
			opts = append(opts, trace.WithLinks(trace.Link{SpanContext: ambient}))
		}
	}
	name := other // until the outcome shows what the request named
	if isStandard(op.method) {
		name = op.method
	}
	ctx, span := r.tracer.Start(ctx, name, opts...)
	if r.kind == trace.SpanKindClient && span.SpanContext().IsValid() {
		meta, sent := carrier{req.Meta.Without("tracestate")}, *req
		w3c.Inject(ctx, &meta)
		sent.Meta, req = meta.Object, &sent
	}
	return ctx, req, span
}

func (r *recorder) attributes(req *mcp.Request, op operation) []attribute.KeyValue {
	op.method, op.name = phrase.Clip(op.method, maxText), phrase.Clip(op.name, maxText)
	attrs := op.appendTo(append(make([]attribute.KeyValue, 0, len(r.common)+5), r.common...))
	if req.Method == mcp.MethodReadResource {
		attrs = append(attrs, attribute.String("mcp.resource.uri", phrase.Clip(req.Target(), maxText)))
	}
	if req.Session != nil && r.kind == trace.SpanKindServer { // a client's is that of its own caller
		attrs = append(attrs, attribute.String("mcp.session.id", req.Session.ID()))
	}
	return attrs
}

func endSpan(span trace.Span, l labels, f failure) {
	defer span.End()
	if !span.IsRecording() {
		return
	}
	if l.name != "" && l.name != other {
		span.SetName(l.method + " " + l.name)
	} else {
		span.SetName(l.method)
	}
	if f.errorType == "" {
		return
	}
	var message string
	if f.coded != nil {
		message = phrase.Clip(f.coded.Message, maxText)
	}
	span.SetAttributes(appendFailure(nil, f.errorType, f.coded != nil)...)
	span.SetStatus(codes.Error, message)
}

// A carrier is _meta, as a [propagation.TextMapCarrier].
type carrier struct{ mcp.Object }

func (c *carrier) Get(key string) string { return c.Text(key) }

func (c *carrier) Set(key, value string) { c.Object = c.With(key, jsonx.Quote(value)) }

func (c *carrier) Keys() (keys []string) {
	for _, m := range c.Object {
		keys = append(keys, m.Name)
	}
	return keys
}
