// Package audit logs who called what, and how it ended.
package audit

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/kedge-mcp/kedge/internal/cache"
	"github.com/kedge-mcp/kedge/internal/outcome"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/mcp"
)

// The most bytes that are logged of a name or URI, and of arguments.
const maxText, maxArguments = 512, 8 << 10

// Options configure [Middleware]. Nil is the same as the zero value.
type Options struct {
	// Logger receives the lines, at level Info. The default is [slog.Default].
	Logger *slog.Logger
	// Arguments adds the arguments of tools and prompts, which may hold secrets
	// or personal data. Results, answers and the text of errors are never logged.
	Arguments bool
}

// Middleware logs a line when a call ends: of a tool, a prompt, a resource or a
// custom method, or one that answers or cancels a task. A task's end gets one at
// the first poll that reports it. Other polls, lists, completions, subscriptions
// and notifications get none.
func Middleware(opts *Options) func(mcp.Handler) mcp.Handler {
	a := &auditor{Options: *cmp.Or(opts, &Options{}), ended: cache.New[string, bool](maxEnded)}
	a.Logger = cmp.Or(a.Logger, slog.Default())
	return func(next mcp.Handler) mcp.Handler {
		return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (result mcp.Object, err error) {
			switch {
			case !isAudited(req.Method) || !a.Logger.Enabled(ctx, slog.LevelInfo):
				return next.Handle(ctx, req)
			case req.Method == mcp.MethodGetTask:
				return a.poll(ctx, req, next)
			}
			start, err := time.Now(), error(outcome.ErrPanic)
			defer func() { a.log(ctx, req, outcome.Of(ctx, result, err), time.Since(start), result, err) }()
			return next.Handle(ctx, req)
		})
	}
}

type auditor struct {
	Options
	ended *cache.Cache[string, bool] // the tasks whose ends have been logged
}

func isAudited(method string) bool {
	switch method {
	case mcp.MethodDiscover, mcp.MethodListTools, mcp.MethodListResources, mcp.MethodListTemplates,
		mcp.MethodListPrompts, mcp.MethodComplete, mcp.MethodListen:
		return false
	}
	return !mcp.IsNotification(method)
}

func (a *auditor) log(ctx context.Context, req *mcp.Request, ended outcome.Outcome, took time.Duration, result mcp.Object, err error) {
	attrs := make([]slog.Attr, 0, 12)
	add := func(key, text string) {
		if text != "" {
			attrs = append(attrs, slog.String(key, phrase.Clip(text, maxText)))
		}
	}
	switch {
	case req.Caller != nil:
		add("caller", req.Caller.Subject)
		add("issuer", req.Caller.Issuer)
	case req.Local:
		add("caller", "(local)")
	default:
		add("caller", "(anonymous)")
	}
	add("method", req.Method)
	if mcp.ConcernsTask(req.Method) {
		add("task", digest(req.Target()))
	} else {
		add("target", req.Target())
	}
	add("outcome", string(ended))
	if coded, ok := errors.AsType[*mcp.Error](err); ok {
		attrs = append(attrs, slog.Int("code", coded.Code))
	} else if ended == outcome.Task {
		add("task", digest(result.Text("taskId")))
	}
	attrs = append(attrs, slog.Float64("duration_ms", float64(took.Microseconds())/1000))
	add("client", req.Client.Info.Name)
	if req.Session != nil {
		add("session", req.Session.ID())
	}
	add("trace_id", traceID(req))
	if arguments := req.Params.Get("arguments"); a.Arguments && arguments != nil {
		arguments = arguments[:min(len(arguments), maxArguments+1)]
		attrs = append(attrs, slog.String("arguments", phrase.Clip(string(arguments), maxArguments)))
	}
	// Going straight to the handler saves looking up a source line.
	record := slog.NewRecord(time.Now(), slog.LevelInfo, "call", 0)
	record.AddAttrs(attrs...)
	_ = a.Logger.Handler().Handle(ctx, record) // there is nowhere else to report it
}

// traceID returns that part of the sender's W3C traceparent, or "".
func traceID(req *mcp.Request) string {
	if parent := req.Meta.Text("traceparent"); len(parent) >= 55 {
		return parent[3:35]
	}
	return ""
}
