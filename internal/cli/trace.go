package cli

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// logger shows what the client skips and repairs and, with --trace, what a
// child writes to its standard error.
func (c *conversation) logger() *slog.Logger {
	opts := &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}}
	if c.trace {
		opts.Level = slog.LevelDebug
	}
	return slog.New(slog.NewTextHandler(c.status, opts))
}

func (c *conversation) stamp(at time.Time, mark string) string {
	return fmt.Sprintf("%8.1f ms %s ", at.Sub(c.start).Seconds()*1000, mark)
}

func (c *conversation) traceFrame(f client.Frame) {
	arrow := "←"
	if f.Sent {
		arrow = "→"
	}
	c.status.Message(c.stamp(f.Time, arrow), f.Data)
}

// traceTerms shows what was negotiated.
func (c *conversation) traceTerms() {
	capabilities, _ := jsonx.Marshal(c.client.Discovery().Capabilities) // they were decoded from JSON
	c.status.Linef("%snegotiated with %s; it offers %s", c.stamp(time.Now(), "="), c.describeServer(), capabilities)
}
