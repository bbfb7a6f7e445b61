package telemetry_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"testing/synctest"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
	"github.com/kedge-mcp/kedge/telemetry"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A probe keeps what is recorded with its Options.
type probe struct {
	telemetry.Options
	spans  *tracetest.SpanRecorder
	reader *sdkmetric.ManualReader
}

func newProbe() *probe {
	p := &probe{spans: tracetest.NewSpanRecorder(), reader: sdkmetric.NewManualReader()}
	p.Traces = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(p.spans))
	p.Metrics = sdkmetric.NewMeterProvider(sdkmetric.WithReader(p.reader), sdkmetric.WithCardinalityLimit(0))
	return p
}

// series returns a metric's counts by their labels.
func (p *probe) series(t *testing.T, name string) map[string]int64 {
	t.Helper()
	var all metricdata.ResourceMetrics
	if err := p.reader.Collect(t.Context(), &all); err != nil {
		t.Fatal(err)
	}
	counts := map[string]int64{}
	for _, m := range all.ScopeMetrics[0].Metrics {
		if histogram, ok := m.Data.(metricdata.Histogram[float64]); ok && m.Name == name {
			for _, point := range histogram.DataPoints {
				counts[show(point.Attributes.ToSlice())] = int64(point.Count)
			}
		} else if sum, ok := m.Data.(metricdata.Sum[int64]); ok && m.Name == name {
			for _, point := range sum.DataPoints {
				counts[show(point.Attributes.ToSlice())] = point.Value
			}
		}
	}
	return counts
}

func show(attrs []attribute.KeyValue) string {
	set := attribute.NewSet(attrs...)
	return set.Encoded(attribute.DefaultEncoder())
}

func newShop() *kedge.Server {
	s := kedge.NewServer("shop", "1", nil)
	tool := func(name string, run func(context.Context) (string, error)) {
		kedge.AddTool(s, mcp.Tool{Name: name}, func(ctx context.Context, _ struct{}) (string, error) { return run(ctx) })
	}
	tool("whoami", func(ctx context.Context) (string, error) { return baggage.FromContext(ctx).Member("user").Value(), nil })
	tool("fail", func(context.Context) (string, error) { return "", errors.New("out of stock") })
	tool("panic", func(context.Context) (string, error) { panic("broken") })
	kedge.AddPrompt(s, mcp.Prompt{Name: "remind"}, func(context.Context, struct{}) (string, error) { return "Pay.", nil })
	kedge.AddResource(s, mcp.Resource{URI: "shop://terms", Name: "terms"}, func(context.Context, string) (string, error) { return "None.", nil })
	return s
}

func request(method, key, value string) *mcp.Request {
	return &mcp.Request{Method: method, Params: mcp.Object{{Name: key, Value: jsonx.Quote(value)}}}
}

func callOf(tool string) *mcp.Request { return request(mcp.MethodCallTool, "name", tool) }

func TestConventions(t *testing.T) {
	const call = "gen_ai.operation.name=execute_tool,gen_ai.tool.name=%s,mcp.method.name=tools/call"
	for _, c := range []struct {
		req                 *mcp.Request
		name, attrs, labels string // the labels are the span's attributes, unless given
	}{
		{req: callOf("whoami"), name: "tools/call whoami", attrs: fmt.Sprintf(call, "whoami")},
		{req: callOf("fail"), name: "tools/call fail", attrs: "error.type=tool_error," + fmt.Sprintf(call, "fail")},
		{req: callOf("panic"), name: "tools/call panic", attrs: "error.type=-32603," + fmt.Sprintf(call, "panic") + ",rpc.response.status_code=-32603"},
		{
			req: callOf("absent"), name: "tools/call",
			attrs:  "error.type=-32602," + fmt.Sprintf(call, "absent") + ",rpc.response.status_code=-32602",
			labels: "error.type=-32602," + fmt.Sprintf(call, "_OTHER") + ",rpc.response.status_code=-32602",
		},
		{req: request(mcp.MethodGetPrompt, "name", "remind"), name: "prompts/get remind", attrs: "gen_ai.prompt.name=remind,mcp.method.name=prompts/get"},
		{
			req: request(mcp.MethodReadResource, "uri", "shop://terms"), name: "resources/read",
			attrs: "mcp.method.name=resources/read,mcp.resource.uri=shop://terms", labels: "mcp.method.name=resources/read",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newProbe()
			func() {
				defer func() { _ = recover() }() // as a transport would
				_, _ = telemetry.Server(p.Options)(newShop()).Handle(t.Context(), c.req)
			}()
			span := p.spans.Ended()[0]
			if failed := span.Status().Code == codes.Error; span.Name() != c.name || show(span.Attributes()) != c.attrs ||
				span.SpanKind() != trace.SpanKindServer || failed != strings.Contains(c.attrs, "error.type") {
				t.Errorf("got the %s span %q with %s and %v", span.SpanKind(), span.Name(), show(span.Attributes()), span.Status())
			}
			if c.labels == "" {
				c.labels = c.attrs
			}
			if got := p.series(t, "mcp.server.operation.duration"); !maps.Equal(got, map[string]int64{c.labels: 1}) {
				t.Errorf("got %v, want one of %s", got, c.labels)
			}
		})
	}
}

func TestOneTraceCrossesAProxy(t *testing.T) {
	kedgetest.Each(t, func(t *testing.T, w kedgetest.Wire) {
		p := newProbe()
		onServer, onClient := telemetry.Server(p.Options), telemetry.Client(p.Options)
		proxy := onServer(onClient(w.Connect(t, onServer(newShop()), nil)))
		c := w.Connect(t, proxy, &client.Options{Middleware: onClient})

		bag, _ := baggage.Parse("user=ada")
		ctx, root := p.Traces.Tracer("test").Start(baggage.ContextWithBaggage(t.Context(), bag), "agent")
		if got, err := client.Call[string](ctx, c, "whoami", nil); got != "ada" {
			t.Fatalf("the baggage arrived as %q: %v", got, err)
		}
		children := map[trace.SpanID]sdktrace.ReadOnlySpan{}
		for _, span := range p.spans.Ended() {
			if span.Name() == "tools/call whoami" {
				children[span.Parent().SpanID()] = span
			}
		}
		var chain []string
		for span := children[root.SpanContext().SpanID()]; span != nil; span = children[span.SpanContext().SpanID()] {
			chain = append(chain, span.SpanKind().String())
			attrs := show(span.Attributes())
			if span.SpanKind() == trace.SpanKindServer && (!strings.Contains(attrs, "mcp.protocol.version="+w.Revision) || strings.Contains(attrs, "mcp.session.id=") == w.Stateless()) {
				t.Errorf("a server span has %s", attrs)
			}
		}
		if got := strings.Join(chain, " "); got != "client server client server" {
			t.Errorf("under the agent's span are: %s", got)
		}
	})
}

func TestParents(t *testing.T) {
	const remote = "0af7651916cd43dd8448eb211c80319c"
	p := newProbe()
	ambient, transport := p.Traces.Tracer("test").Start(t.Context(), "POST")
	last := func(ctx context.Context, h mcp.Handler, traceparent string) sdktrace.ReadOnlySpan {
		req := callOf("whoami")
		req.Meta = req.Meta.With("traceparent", jsonx.Quote(traceparent))
		if _, err := h.Handle(ctx, req); err != nil || req.Meta.Text("traceparent") != traceparent {
			t.Fatalf("the request failed or was changed: %v, %s", err, req.Meta.JSON())
		}
		ended := p.spans.Ended()
		return ended[len(ended)-1]
	}
	server, valid := telemetry.Server(p.Options)(newShop()), "00-"+remote+"-00f067aa0ba902b7-01"
	if span := last(ambient, server, valid); span.Parent().TraceID().String() != remote || len(span.Links()) != 1 || !span.Links()[0].SpanContext.Equal(transport.SpanContext()) {
		t.Errorf("want _meta as the parent and the transport as a link, got %v and %v", span.Parent(), span.Links())
	}
	if span := last(ambient, server, "nonsense"); !span.Parent().Equal(transport.SpanContext()) || len(span.Links()) != 0 {
		t.Errorf("want the transport as the parent, got %v and %v", span.Parent(), span.Links())
	}
	if span := last(t.Context(), telemetry.Client(p.Options)(newShop()), valid); span.Parent().TraceID().String() != remote {
		t.Errorf("a relay began a trace of its own: %v", span.Parent())
	}
}

func TestLabelsAreBounded(t *testing.T) {
	failed := mcp.Object{{Name: "isError", Value: []byte("true")}}
	for name, c := range map[string]struct {
		answer func(i int) (mcp.Object, error)
		most   int
	}{
		"refused":     {func(int) (mcp.Object, error) { return nil, mcp.MethodNotFound("") }, 4},
		"tool errors": {func(int) (mcp.Object, error) { return failed, nil }, 204},
		"any code":    {func(i int) (mcp.Object, error) { return nil, mcp.Errorf(i, "no") }, 270},
		"all served":  {func(int) (mcp.Object, error) { return nil, nil }, 2004},
	} {
		t.Run(name, func(t *testing.T) {
			p, i := newProbe(), 0
			p.Traces = nil
			h := telemetry.Server(p.Options)(mcp.HandlerFunc(func(_ context.Context, req *mcp.Request) (mcp.Object, error) {
				if req.Target() == "real" {
					return nil, nil
				}
				return c.answer(i)
			}))
			for i = range 3000 {
				word := fmt.Sprint("made-up-", i)
				for _, req := range []*mcp.Request{callOf(word), {Method: word, Client: mcp.Client{Revision: word}}, {Method: "notifications/" + word}} {
					_, _ = h.Handle(t.Context(), req)
				}
			}
			_, _ = h.Handle(t.Context(), callOf("real"))
			series := p.series(t, "mcp.server.operation.duration")
			if open := p.series(t, "kedge.server.open_requests"); len(series) > c.most || len(open) != 2 {
				t.Errorf("%d series of durations, and %d of open requests", len(series), len(open))
			}
			if name != "all served" && !strings.Contains(fmt.Sprint(series), "gen_ai.tool.name=real,") {
				t.Error("made-up names crowded out a real one")
			}
		})
	}
}

func TestSubscriptionsAreCountedAndNotTimed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProbe()
		h := telemetry.Server(p.Options)(mcp.HandlerFunc(func(ctx context.Context, _ *mcp.Request) (mcp.Object, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		for _, method := range []string{mcp.MethodListen, mcp.MethodListTools} {
			go func() { _, _ = h.Handle(ctx, &mcp.Request{Method: method}) }()
		}
		for _, want := range []int64{1, 0} {
			synctest.Wait()
			if got := p.series(t, "kedge.server.open_requests"); got["mcp.method.name=subscriptions/listen"] != want {
				t.Errorf("got %v, want %d", got, want)
			}
			cancel()
		}
		want := map[string]int64{"error.type=cancelled,mcp.method.name=tools/list": 1}
		if got := p.series(t, "mcp.server.operation.duration"); !maps.Equal(got, want) || len(p.spans.Ended()) != 1 {
			t.Errorf("got %v and %d spans", got, len(p.spans.Ended()))
		}
	})
}

func TestOffCostsNothing(t *testing.T) {
	s := newShop()
	if telemetry.Server(telemetry.Options{})(s) != mcp.Handler(s) || telemetry.Client(telemetry.Options{})(s) != mcp.Handler(s) {
		t.Error("the Handler was wrapped")
	}
}

func BenchmarkServer(b *testing.B) {
	metrics := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader()))
	for _, c := range []struct {
		name string
		opts telemetry.Options
	}{
		{"off", telemetry.Options{}},
		{"metrics", telemetry.Options{Metrics: metrics}},
		{"unsampled", telemetry.Options{Traces: sdktrace.NewTracerProvider(sdktrace.WithSampler(sdktrace.NeverSample()))}},
		{"sampled", telemetry.Options{Traces: sdktrace.NewTracerProvider()}},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			h := telemetry.Server(c.opts)(mcp.HandlerFunc(func(context.Context, *mcp.Request) (mcp.Object, error) { return nil, nil }))
			for req := callOf("whoami"); b.Loop(); {
				_, _ = h.Handle(b.Context(), req)
			}
		})
	}
}
