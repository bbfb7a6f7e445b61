package kedge

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// A call is the context of one run of a registered function.
type call struct {
	context.Context
	req *mcp.Request

	mu       sync.Mutex
	progress float64 // the last reported, if reported is set
	reported bool
	dialog   *dialog // nil until needed
}

type callKey struct{}

var errNoCall = errors.New("kedge: the context is not that of a registered function")

func newCall(ctx context.Context, req *mcp.Request) *call { return &call{Context: ctx, req: req} }

func (c *call) Value(key any) any {
	if key == (callKey{}) {
		return c
	}
	return c.Context.Value(key)
}

func callFrom(ctx context.Context) *call {
	c, _ := ctx.Value(callKey{}).(*call)
	return c
}

// failure is the request's error for a function's error. A wrapped [*mcp.Error]
// is that of some other request, and its code would mislead the client.
func (c *call) failure(err error) error {
	if _, bare := err.(*mcp.Error); bare { //nolint:errorlint // as said above
		return err
	}
	if lacking, ok := errors.AsType[*mcp.ScopeError](err); ok {
		return lacking
	}
	if refusal := c.refusal(); refusal != nil && errors.Is(err, refusal) {
		return refusal
	}
	return errors.New(err.Error())
}

// RequestFrom returns the request that a registered function is serving, with
// its caller, client and session. For any other context it returns an empty
// request, so that functions can be called directly in tests.
func RequestFrom(ctx context.Context) *mcp.Request {
	if c := callFrom(ctx); c != nil {
		return c.req
	}
	return &mcp.Request{}
}

// Progress tells the client how far the function has come, if it asked to know.
// Total is 0 if unknown. A report that is no further than the last, or is not a
// finite number, is skipped.
func Progress(ctx context.Context, progress, total float64, message string) {
	c := callFrom(ctx)
	if c == nil {
		return
	}
	token := c.req.Meta.Get(mcp.MetaProgressToken)
	if token == nil || math.IsNaN(progress) || math.IsInf(progress, 0) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recall()
	if c.reported && progress <= c.progress {
		return
	}
	c.progress, c.reported = progress, true
	_ = Notify(ctx, mcp.NotifyProgress, mcp.Progress{Token: token, Progress: progress, Total: total, Message: message}) // the context tells of a client that has gone
}

// Log sends data, a string or anything else that encodes as JSON, to the
// client's log, if it asked for that level. Keep secrets out of it. It
// writes nothing to the server's own log.
func Log(ctx context.Context, level mcp.LogLevel, data any) {
	if !RequestFrom(ctx).LogLevel.Admits(level) {
		return
	}
	if err, ok := data.(error); ok {
		data = err.Error()
	}
	encoded, err := jsonx.Marshal(data)
	if err != nil {
		encoded = jsonx.Quote("a log message could not be encoded: " + err.Error())
	}
	_ = Notify(ctx, mcp.NotifyLog, mcp.LogMessage{Level: level, Data: encoded}) // as in Progress
}

// Notify sends the client a notification of your own, ahead of the result.
// Params must encode as a JSON object, or be nil.
func Notify(ctx context.Context, method string, params any) error {
	object, err := mcp.NewObject(params)
	if err != nil {
		return err
	}
	return RequestFrom(ctx).Notify(mcp.Notification{Method: method, Params: object})
}
