// Package audit logs who called what, and how it ended.
package audit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"time"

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
// custom method, or one that answers or cancels a task. Lists, completions,
// polls, subscriptions and notifications get none.
func Middleware(opts *Options) func(mcp.Handler) mcp.Handler {
	o := *cmp.Or(opts, &Options{})
	o.Logger = cmp.Or(o.Logger, slog.Default())
	return func(next mcp.Handler) mcp.Handler {
		return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (result mcp.Object, err error) {
			if !isCall(req.Method) || !o.Logger.Enabled(ctx, slog.LevelInfo) {
				return next.Handle(ctx, req)
			}
			start, err := time.Now(), error(outcome.ErrPanic)
			defer func() { o.log(ctx, req, start, result, err) }()
			return next.Handle(ctx, req)
		})
	}
}

func isCall(method string) bool {
	switch method {
	case mcp.MethodDiscover, mcp.MethodListTools, mcp.MethodListResources, mcp.MethodListTemplates,
		mcp.MethodListPrompts, mcp.MethodComplete, mcp.MethodListen, mcp.MethodGetTask:
		return false
	}
	return !mcp.IsNotification(method)
}

func (o *Options) log(ctx context.Context, req *mcp.Request, start time.Time, result mcp.Object, err error) {
	now, ended := time.Now(), outcome.Of(ctx, result, err)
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
	if req.Method == mcp.MethodUpdateTask || req.Method == mcp.MethodCancelTask {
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
	attrs = append(attrs, slog.Float64("duration_ms", float64(now.Sub(start).Microseconds())/1000))
	add("client", req.Client.Info.Name)
	if req.Session != nil {
		add("session", req.Session.ID())
	}
	add("trace_id", traceID(req))
	if arguments := req.Params.Get("arguments"); o.Arguments && arguments != nil {
		arguments = arguments[:min(len(arguments), maxArguments+1)]
		attrs = append(attrs, slog.String("arguments", phrase.Clip(string(arguments), maxArguments)))
	}
	// Going straight to the handler saves looking up a source line.
	record := slog.NewRecord(now, slog.LevelInfo, "call", 0)
	record.AddAttrs(attrs...)
	_ = o.Logger.Handler().Handle(ctx, record) // there is nowhere else to report it
}

// digest stands for a task's id, with which an anonymous task can be read.
func digest(id string) string {
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:8])
}

// traceID returns that part of the sender's W3C traceparent, or "".
func traceID(req *mcp.Request) string {
	if parent := req.Meta.Text("traceparent"); len(parent) >= 55 {
		return parent[3:35]
	}
	return ""
}
