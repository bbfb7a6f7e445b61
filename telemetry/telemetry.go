// Package telemetry records OpenTelemetry spans and metrics, as the semantic
// conventions for MCP describe, and carries W3C trace context in _meta.
//
// It uses only OpenTelemetry's API. The program chooses an SDK and exporters.
package telemetry

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/kedge-mcp/kedge/internal/outcome"
	"github.com/kedge-mcp/kedge/mcp"
)

const scopeName = "github.com/kedge-mcp/kedge/telemetry"

// Options say where telemetry goes. A nil provider turns its signal off. With
// both off, the middleware returns the Handler that it is given.
type Options struct {
	Traces  trace.TracerProvider
	Metrics metric.MeterProvider
	// Attributes go on every span and measurement, for what a Handler cannot
	// know, such as network.transport or server.address.
	Attributes []attribute.KeyValue
}

// Server returns middleware for the requests that a server receives. A span's
// parent is the one in _meta, if there is one.
func Server(opts Options) func(mcp.Handler) mcp.Handler {
	return middleware(trace.SpanKindServer, opts)
}

// Client returns middleware for the requests that go to a server. Put it round
// a client that is used as a Handler, or in the client's Options.Middleware for
// its typed methods.
func Client(opts Options) func(mcp.Handler) mcp.Handler {
	return middleware(trace.SpanKindClient, opts)
}

// A recorder watches one side of the wire.
type recorder struct {
	kind   trace.SpanKind
	common []attribute.KeyValue
	tracer trace.Tracer // or nil
	meters *meters      // or nil

	methods, names, codes vocabulary
}

func middleware(kind trace.SpanKind, opts Options) func(mcp.Handler) mcp.Handler {
	if opts.Traces == nil && opts.Metrics == nil {
		return func(next mcp.Handler) mcp.Handler { return next }
	}
	r := &recorder{kind: kind, common: slices.Clone(opts.Attributes)}
	if opts.Traces != nil {
		r.tracer = opts.Traces.Tracer(scopeName)
	}
	if opts.Metrics != nil {
		r.meters = newMeters(opts.Metrics.Meter(scopeName), kind, r.common)
	}
	return func(next mcp.Handler) mcp.Handler {
		return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
			return r.handle(ctx, req, next)
		})
	}
}

func (r *recorder) handle(ctx context.Context, req *mcp.Request, next mcp.Handler) (result mcp.Object, err error) {
	if req.Method == mcp.NotifySessionEnded || req.Method == mcp.NotifyAbandoned { // these never cross the wire
		return next.Handle(ctx, req)
	}
	asked := r.operationOf(req)
	if r.meters != nil {
		defer r.meters.end(ctx, r.meters.begin(ctx, asked.method))
	}
	if req.Method == mcp.MethodListen { // it lasts for days, which says nothing of speed
		return next.Handle(ctx, req)
	}
	var span trace.Span
	if r.tracer != nil {
		ctx, req, span = r.startSpan(ctx, req, asked)
	}
	start, err := time.Now(), error(outcome.ErrPanic)
	defer func() {
		took := time.Since(start)
		ended := r.failureOf(ctx, result, err)
		labels := r.bound(asked, ended)
		if span != nil {
			endSpan(span, labels, ended)
		}
		if r.meters != nil {
			r.meters.record(ctx, labels, took)
		}
	}()
	return next.Handle(ctx, req)
}

// A failure is zero if the request succeeded.
type failure struct {
	// errorType is the conventions' error.type.
	errorType string
	// coded is the JSON-RPC error, if there was one.
	coded *mcp.Error
}

func (r *recorder) failureOf(ctx context.Context, result mcp.Object, err error) failure {
	switch ended := outcome.Of(ctx, result, err); ended {
	case outcome.OK, outcome.InputRequired, outcome.Task:
		return failure{}
	case outcome.ToolError, outcome.Cancelled, outcome.Timeout:
		return failure{errorType: string(ended)}
	}
	coded, ok := errors.AsType[*mcp.Error](err)
	if !ok && r.kind == trace.SpanKindClient { // no response came
		return failure{errorType: other}
	} else if !ok {
		coded = &mcp.Error{Code: mcp.CodeInternal}
	}
	return failure{strconv.Itoa(coded.Code), coded}
}
