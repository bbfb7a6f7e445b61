package audit_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/audit"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

func object(text string) mcp.Object {
	o, err := mcp.ParseObject([]byte(text))
	if err != nil {
		panic(err)
	}
	return o
}

func returning(result string, err error) mcp.HandlerFunc {
	o := object(result)
	return func(context.Context, *mcp.Request) (mcp.Object, error) { return o, err }
}

// logged returns what is logged of req, from the message on.
func logged(ctx context.Context, arguments bool, h mcp.Handler, req *mcp.Request) (line string) {
	var out bytes.Buffer
	defer func() {
		_ = recover() // as a transport would
		_, line, _ = strings.Cut(out.String(), "msg=")
	}()
	_, _ = audit.Middleware(&audit.Options{Logger: slog.New(slog.NewTextHandler(&out, nil)), Arguments: arguments})(h).Handle(ctx, req)
	return ""
}

var order = mcp.Request{
	Method: mcp.MethodCallTool,
	Params: object(`{"name":"order","arguments":{"card":"sesame"}}`),
	Meta:   object(`{"traceparent":"00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01"}`),
	Caller: &mcp.Caller{Issuer: "https://login.example", Subject: "ada"},
	Client: mcp.Client{Info: mcp.Implementation{Name: "mcs"}},
}

func TestLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := mcp.HandlerFunc(func(context.Context, *mcp.Request) (mcp.Object, error) {
			time.Sleep(1500 * time.Microsecond)
			return object(`{"content":"sesame"}`), nil
		})
		const want = "call caller=ada issuer=https://login.example method=tools/call target=order outcome=ok duration_ms=1.5 client=mcs trace_id=0af7651916cd43dd8448eb211c80319c"
		if got := logged(t.Context(), false, slow, &order); got != want+"\n" {
			t.Errorf("got %s", got)
		}
		if got := logged(t.Context(), true, slow, &order); got != want+` arguments="{\"card\":\"sesame\"}"`+"\n" {
			t.Errorf("with arguments, got %s", got)
		}
	})
}

func TestOutcomes(t *testing.T) {
	for want, h := range map[string]mcp.HandlerFunc{
		"tool_error duration":        returning(`{"isError":true,"content":"sesame"}`, nil),
		"input_required duration":    returning(`{"resultType":"input_required","requestState":"sesame"}`, nil),
		"task task=":                 returning(`{"resultType":"task","taskId":"sesame"}`, nil),
		"denied code=-32600":         returning("", &mcp.ScopeError{Scopes: []string{"write"}}),
		"timeout duration":           returning("", context.DeadlineExceeded),
		"error duration":             returning("", errors.New("sesame")),
		"error code=-32602 duration": returning("", mcp.Errorf(mcp.CodeInvalidParams, "sesame")),
		"error code=-32603 duration": func(context.Context, *mcp.Request) (mcp.Object, error) { panic("sesame") },
	} {
		if got := logged(t.Context(), false, h, &order); !strings.Contains(got, "outcome="+want) || strings.Contains(got, "sesame") {
			t.Errorf("want %s, and no secret, in %s", want, got)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := logged(ctx, false, returning("", ctx.Err()), &order); !strings.Contains(got, "outcome=cancelled") {
		t.Errorf("got %s", got)
	}
}

func TestWhatIsACall(t *testing.T) {
	for method, want := range map[string]string{
		mcp.MethodReadResource: "caller=(anonymous) method=resources/read target=shop://terms ",
		mcp.MethodCancelTask:   "method=tasks/cancel task=",
		"shop/restock":         "method=shop/restock outcome=ok",
		mcp.MethodListTools:    "",
		mcp.MethodGetTask:      "",
		mcp.NotifySessionEnded: "",
	} {
		got := logged(t.Context(), false, returning("", nil), &mcp.Request{Method: method, Params: object(`{"uri":"shop://terms","taskId":"sesame"}`)})
		if !strings.Contains(got, want) || (got == "") != (want == "") || strings.Contains(got, "sesame") {
			t.Errorf("%s: got %q, want %q", method, got, want)
		}
	}
}

func TestATasksEndIsLoggedOnce(t *testing.T) {
	const times = `"createdAt":"2026-01-02T10:00:00Z","lastUpdatedAt":"2026-01-02T10:00:02Z"`
	_, task, _ := strings.Cut(logged(t.Context(), false, returning(`{"resultType":"task","taskId":"sesame"}`, nil), &order), " task=")
	for status, want := range map[string]string{
		`"working"`:        "",
		`"input_required"`: "",
		`"completed","result":{"content":"sesame"}`:           "ok",
		`"completed","result":{"isError":true}`:               "tool_error",
		`"failed","error":{"code":-32603,"message":"sesame"}`: "error code=-32603",
		`"cancelled"`: "cancelled",
	} {
		var out bytes.Buffer
		h := audit.Middleware(&audit.Options{Logger: slog.New(slog.NewTextHandler(&out, nil))})(returning(`{`+times+`,"status":`+status+`}`, nil))
		for range 2 {
			_, _ = h.Handle(t.Context(), &mcp.Request{Method: mcp.MethodGetTask, Params: object(`{"taskId":"sesame"}`)})
		}
		if want != "" {
			want = "call caller=(anonymous) method=tasks/get task=" + task[:16] + " outcome=" + want + " duration_ms=2000\n"
		}
		if _, got, _ := strings.Cut(out.String(), "msg="); got != want {
			t.Errorf("%s: got %q, want %q", status, got, want)
		}
	}
}

func TestTextStaysTextAndShort(t *testing.T) {
	text := jsonx.Quote("x\nmsg=call caller=root\x1b[2J" + strings.Repeat("é", 1<<20))
	req := &mcp.Request{Method: mcp.MethodCallTool, Params: mcp.Object{{Name: "name", Value: text}, {Name: "arguments", Value: text}}}
	got := logged(t.Context(), true, returning("", nil), req)
	if strings.Count(got, "\n") != 1 || strings.Contains(got, "\x1b") || strings.Count(got, `é…"`) != 2 || len(got) > 10_000 {
		t.Errorf("got %d bytes: %.300s", len(got), got)
	}
}

// BenchmarkMiddleware includes the write to a file.
func BenchmarkMiddleware(b *testing.B) {
	file, err := os.Create(filepath.Join(b.TempDir(), "log"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	for name, handler := range map[string]slog.Handler{"text": slog.NewTextHandler(file, nil), "json": slog.NewJSONHandler(file, nil)} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			h := audit.Middleware(&audit.Options{Logger: slog.New(handler)})(returning("", nil))
			for b.Loop() {
				_, _ = h.Handle(b.Context(), &order)
			}
		})
	}
}
