package kedge

import (
	"context"
	"io"
	"log/slog"
	"os"

	"github.com/kedge-mcp/kedge/internal/adapter"
	"github.com/kedge-mcp/kedge/internal/cluster"
	"github.com/kedge-mcp/kedge/internal/session"
	"github.com/kedge-mcp/kedge/internal/stdioserver"
	"github.com/kedge-mcp/kedge/mcp"
)

// ServeStdio serves h on the process's standard input and output, as
// [ServeStream] does. Nothing else may write to standard output meanwhile;
// logs belong on standard error.
func ServeStdio(ctx context.Context, h mcp.Handler) error {
	stdin, release := stdioserver.Stdin()
	defer release()
	return ServeStream(ctx, h, stdin, os.Stdout)
}

// ServeStream serves h to one client, in whichever revision it speaks, with one
// message a line. When r ends, it answers the open calls, for up to 30 seconds,
// and returns nil. When ctx ends, it cancels them and returns nil; close r then
// to release the pending read. Panics are logged to [slog.Default].
func ServeStream(ctx context.Context, h mcp.Handler, r io.Reader, w io.Writer) error {
	node := cluster.New(nil, nil, slog.Default())
	defer node.Close()
	// The session lasts exactly as long as the stream.
	return stdioserver.Serve(ctx, adapter.New(h, node, session.Lifetime{}), r, w)
}
