package main

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/kedge-mcp/kedge/internal/testenv"
)

// serveIn starts the server in an environment with more variables.
func serveIn(t *testing.T, env []string, args ...string) *testenv.Service {
	t.Helper()
	cmd := command(t, t.TempDir(), append([]string{"--listen", "127.0.0.1:0", "--shutdown-delay", "0"}, args...)...)
	cmd.Env = append(cmd.Env, env...)
	return testenv.Serve(t, cmd)
}

// awaitMetrics waits until each pattern matches a whole line of the server's metrics.
func awaitMetrics(t *testing.T, s *testenv.Service, patterns ...string) {
	t.Helper()
	var url string
	testenv.Eventually(t, "it prints where its metrics are", func() bool {
		url = regexp.MustCompile(`http://\S+/metrics`).FindString(s.Output())
		return url != ""
	})
	for _, pattern := range patterns {
		testenv.Eventually(t, "its metrics have "+pattern, func() bool {
			return regexp.MustCompile(`(?m)^` + pattern + `$`).MatchString(send(http.MethodGet, url, "").body)
		})
	}
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	s := serveIn(t, nil, "--metrics-listen", "127.0.0.1:0", "--", testenv.Binary(t, "cmd/kedge"), "serve", "--demo", "--stdio")
	session := newSession(t, s.URL)
	query(s.URL, session, "SELECT 1").expect(t, http.StatusOK)
	query(s.URL, session, "SELECT nonsense").expect(t, http.StatusOK, "isError")
	send(http.MethodPost, s.URL, initialize, "Origin", "https://app.example").expect(t, http.StatusForbidden)
	send(http.MethodGet, "http://"+s.Addr+"/metrics", "").expect(t, http.StatusNotFound)
	stream, err := open(http.MethodGet, s.URL, "", "Accept", "text/event-stream", sessionHeader, session)
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Body.Close()
	awaitMetrics(t, s,
		`mcp_server_operation_duration_seconds_count\{gen_ai_operation_name="execute_tool",gen_ai_tool_name="run_query",mcp_method_name="tools/call",mcp_protocol_version="2025-11-25",network_transport="tcp"\} 1`,
		`mcp_server_operation_duration_seconds_count\{error_type="tool_error",.*"run_query".*\} 1`,
		`mcp_client_operation_duration_seconds_count\{error_type="tool_error",.*kedge_source="kedge.*\} 1`,
		`kedge_server_open_requests\{mcp_method_name="tools/call".*\} 0`,
		`kedge_http_responses_total\{http_response_status_code="403"\} 1`,
		`kedge_http_responses_total\{http_response_status_code="429"\} 0`,
		`kedge_http_open_streams 1`,
		`kedge_store_up 1`,
		`kedge_upstream_children\{.*\} [12]`,
		`kedge_upstream_max_children\{.*\} 64`,
		`go_goroutines \d+`,
		`target_info\{.*service_name="kedge".*\} 1`,
	)
	stream.Body.Close()
	awaitMetrics(t, s, `kedge_http_open_streams 0`)
}

func TestMetricsShowAStoreThatIsDown(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	s := serveIn(t, nil, "--demo", "--metrics-listen", "127.0.0.1:0", "--store", redis.URL)
	awaitMetrics(t, s, `kedge_store_up 1`)
	redis.Stop()
	awaitMetrics(t, s, `kedge_store_up 0`)
}

// A collector receives OTLP over HTTP.
type collector struct {
	*httptest.Server
	mu      sync.Mutex
	spans   map[string]*otlp.Span // of the tool's call, by service and kind
	metrics string
}

func newCollector(t *testing.T) *collector {
	c := &collector{spans: map[string]*otlp.Span{}}
	c.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		c.mu.Lock()
		defer c.mu.Unlock()
		var traces otlp.TracesData
		if r.URL.Path == "/v1/metrics" {
			c.metrics += string(body)
		} else if err := proto.Unmarshal(body, &traces); err != nil || r.URL.Path != "/v1/traces" || r.Header.Get("X-Key") != "sesame" {
			t.Errorf("%s with %v: %v", r.URL, r.Header, err)
		}
		for _, resource := range traces.ResourceSpans {
			service := regexp.MustCompile(`the-\w+`).FindString(resource.Resource.String())
			for _, span := range resource.ScopeSpans[0].Spans {
				if span.Name == "tools/call run_query" {
					c.spans[service+" "+span.Kind.String()] = span
				}
			}
		}
	}))
	t.Cleanup(c.Close)
	return c
}

func TestOneTraceCrossesTheGateway(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	env := []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + c.URL, "OTEL_EXPORTER_OTLP_HEADERS=x-key=sesame"}
	db := serveIn(t, append(slices.Clone(env), "OTEL_SERVICE_NAME=the-db", "OTEL_METRICS_EXPORTER=none"), "--demo")
	gateway := serveIn(t, append(env, "OTEL_SERVICE_NAME=the-gateway"), "--upstream", db.URL)
	const traceID, parent = "0af7651916cd43dd8448eb211c80319c", "\x00\xf0\x67\xaa\x0b\xa9\x02\xb7"
	call := strings.Replace(queryCall("SELECT 1"), `"params":{`, `"params":{"_meta":{"traceparent":"00-`+traceID+`-00f067aa0ba902b7-01"},`, 1)
	send(http.MethodPost, gateway.URL, call, sessionHeader, newSession(t, gateway.URL)).expect(t, http.StatusOK, "rows")
	for _, s := range []*testenv.Service{gateway, db} { // each sends what it holds as it exits
		if err := s.Stop(); err != nil || !strings.Contains(s.Output(), "trace_id="+traceID) {
			t.Fatalf("it did not log the trace, or did not stop: %v", err)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	want := parent
	for _, hop := range []string{"the-gateway SPAN_KIND_SERVER", "the-gateway SPAN_KIND_CLIENT", "the-db SPAN_KIND_SERVER"} {
		if string(c.spans[hop].GetParentSpanId()) != want {
			t.Fatalf("%s has the wrong parent, among %v", hop, slices.Collect(maps.Keys(c.spans)))
		}
		want = string(c.spans[hop].SpanId)
	}
	if !strings.Contains(c.metrics, "mcp.client.operation.duration") || strings.Contains(c.metrics, "the-db") {
		t.Errorf("want only the gateway's metrics, got %q", c.metrics)
	}
}

func TestBadTelemetrySettingsAreWarnings(t *testing.T) {
	t.Parallel()
	refusing := httptest.NewServer(http.NotFoundHandler())
	defer refusing.Close()
	s := serveIn(t, []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + refusing.URL, "OTEL_EXPORTER_OTLP_METRICS_PROTOCOL=grpc", "OTEL_EXPORTER_OTLP_HEADERS=Bearer sesame",
	}, "--demo")
	query(s.URL, newSession(t, s.URL), "SELECT 1").expect(t, http.StatusOK, "rows")
	if err := s.Stop(); err != nil || strings.Contains(s.Output(), "sesame") {
		t.Errorf("it logged a secret, or did not stop: %v", err)
	}
	for _, want := range []string{"over gRPC", "OTEL_* variable cannot be used", "404"} {
		if !strings.Contains(s.Output(), want) {
			t.Errorf("it did not log %s", want)
		}
	}
}

func TestAuditLines(t *testing.T) {
	t.Parallel()
	const key = "an-api-key-that-is-long-enough-to-pass"
	s := serveIn(t, []string{"KEDGE_API_KEY=" + key, "KEDGE_LOG_FORMAT=json", "KEDGE_LOG_LEVEL=error"}, "--demo", "--search", "--audit", "arguments")
	session := send(http.MethodPost, s.URL, initialize, "X-Api-Key", key).expect(t, http.StatusOK).header.Get(sessionHeader)
	call := `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"call_tool","arguments":{"name":"run_query","arguments":{"sql":"SELECT '` + "\u009b" + `2J'"}}}}`
	send(http.MethodPost, s.URL, call, sessionHeader, session, "X-Api-Key", key).expect(t, http.StatusOK, "rows")
	if err := s.Stop(); err != nil {
		t.Fatal(err)
	}
	lines := regexp.MustCompile(`(?m)^\{.*`).FindAllString(s.Output(), -1)
	var line struct{ Msg, Caller, Target, Outcome, Arguments, Session string }
	if len(lines) != 1 || json.Unmarshal([]byte(lines[0]), &line) != nil {
		t.Fatalf("want one line, got %q", lines)
	}
	if line.Msg != "call" || line.Caller != "default" || line.Target != "run_query" || line.Outcome != "ok" || line.Session == "" || !strings.Contains(line.Arguments, "\u009b2J") {
		t.Errorf("got %+v", line)
	}
	for _, unfit := range []string{key, session, "\u009b"} {
		if strings.Contains(s.Output(), unfit) {
			t.Errorf("it logged %q", unfit)
		}
	}
}
