package transport

import (
	"context"
	"net/http/httptrace"
	"time"
)

// A silence times how long a server keeps a request waiting.
type silence struct {
	timer *time.Timer
	limit time.Duration
}

type silenceKey struct{}

// WithSilenceLimit returns a context that ends once the server has kept a
// request waiting for limit. Over HTTP the clock stops at the first byte of a
// response, since a 401 may send the user off to sign in, and starts afresh with
// the final response, which may be a stream that says nothing.
func WithSilenceLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	s := &silence{time.AfterFunc(limit, func() { cancel(context.DeadlineExceeded) }), limit}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotFirstResponseByte: func() { s.timer.Stop() }})
	return context.WithValue(ctx, silenceKey{}, s), func() {
		s.timer.Stop()
		cancel(nil)
	}
}

// restartSilence starts the clock of [WithSilenceLimit] afresh, if ctx has one.
func restartSilence(ctx context.Context) {
	if s, ok := ctx.Value(silenceKey{}).(*silence); ok {
		s.timer.Reset(s.limit)
	}
}
