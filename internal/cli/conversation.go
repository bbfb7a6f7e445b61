package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/cli/input"
	"github.com/kedge-mcp/kedge/internal/display"
	"github.com/kedge-mcp/kedge/mcp"
)

// A conversation joins a server to the terminal. Results go to standard output,
// and all else to standard error.
type conversation struct {
	*target
	client *client.Client
	out    *display.Printer
	status *display.Status
	dialog *input.Dialog

	// server is the server's name, which it may ask a question before it gives.
	server atomic.Pointer[string]
	start  time.Time
	clock  *time.Timer // nil without a timeout
	abort  context.CancelCauseFunc
}

// converse connects to t, and runs talk until it returns, the time is up or a
// signal arrives.
func (t *target) converse(talk func(context.Context, *conversation) error) error {
	ctx, abort := context.WithCancelCause(untilSignal())
	defer abort(nil)
	c := &conversation{
		target: t, start: time.Now(), abort: abort,
		out:    stdout(),
		status: stderr(),
		dialog: input.NewDialog(os.Stdin, os.Stderr, display.IsTerminal(os.Stdin)),
	}
	c.server.Store(new("The server"))
	if t.timeout > 0 {
		c.clock = time.AfterFunc(t.timeout, func() { abort(t.timedOut()) })
	}
	err := c.run(ctx, talk)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if coded, ok := errors.AsType[*mcp.Error](err); ok {
		return fmt.Errorf("%w (error %s)", err, display.Join(" ", fmt.Sprint(coded.Code), fmt.Sprintf("%.2000s", string(coded.Data))))
	}
	return t.adviseSignIn(err)
}

func (c *conversation) run(ctx context.Context, talk func(context.Context, *conversation) error) (err error) {
	opts := &client.Options{
		Info:   self(),
		Elicit: c.ask, ElicitURL: c.ask,
		LogLevel: mcp.LevelInfo, OnNotify: c.notified,
		Logger: c.logger(),
	}
	if c.trace {
		opts.Trace = c.traceFrame
	}
	if err := c.configure(opts); err != nil {
		return err
	}
	if c.client, err = c.connect(ctx, opts); err != nil {
		return err
	}
	defer c.client.Close()
	if name := c.client.Discovery().Info().Name; name != "" {
		c.server.Store(&name)
	}
	if c.trace {
		c.traceTerms()
	}
	err = talk(ctx, c)
	return cmp.Or(c.out.Flush(), err)
}

// request makes a call, showing its progress, and decodes its result. With
// --json it also prints the result, as the server sent it.
func (c *conversation) request(ctx context.Context, method string, params, result any) error {
	raw, err := c.client.Request(client.WithProgress(ctx, c.status.Progress), method, params)
	c.status.Clear()
	if err != nil {
		return err
	}
	if c.json {
		if err := c.out.JSON(raw); err != nil {
			return err
		}
	}
	if err := raw.Decode(result); err != nil {
		return fmt.Errorf("the server's result cannot be read: %w", err)
	}
	return nil
}

func (c *conversation) ask(ctx context.Context, q mcp.ElicitParams) (mcp.ElicitResult, error) {
	c.status.Clear()
	if c.clock != nil && display.IsTerminal(os.Stdin) && c.clock.Stop() {
		defer c.clock.Reset(c.timeout)
	}
	result, err := c.dialog.Ask(ctx, *c.server.Load(), q)
	if err != nil && ctx.Err() == nil {
		c.abort(err) // a server that is only told of the failure could go on without the answer
	}
	return result, err
}

func (c *conversation) notified(n mcp.Notification) {
	var message mcp.LogMessage
	if n.Method == mcp.NotifyLog && n.Params.Decode(&message) == nil {
		c.status.Linef("%s", display.Join(": ", string(message.Level), message.Logger, display.Value(message.Data)))
	}
}
