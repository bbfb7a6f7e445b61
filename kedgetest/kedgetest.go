// Package kedgetest connects a client to an [mcp.Handler] for tests. Every
// message crosses the real transports, but in memory, so tests need no port and
// can run inside a [testing/synctest] bubble.
package kedgetest

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

// shutdownTimeout is how long a server's calls have to end once the test has.
const shutdownTimeout = 10 * time.Second

// A Transport is a way to reach a server.
type Transport string

// The transports.
const (
	HTTP  Transport = "http"
	Stdio Transport = "stdio"
)

// A Wire is a transport and a revision to speak over it. The zero value is
// HTTP and the newest revision.
type Wire struct {
	Transport Transport
	Revision  string
}

// Stateless reports whether w's revision is of the stateless era.
func (w Wire) Stateless() bool { return !revision.Revision(w.Revision).Handshake() }

// Each runs test as a subtest for every revision over both transports. To use
// a bubble, call [testing/synctest.Test] inside test.
func Each(t *testing.T, test func(t *testing.T, w Wire)) {
	t.Helper()
	for _, transport := range []Transport{HTTP, Stdio} {
		for _, r := range revision.All {
			t.Run(string(transport)+"/"+string(r), func(t *testing.T) { test(t, Wire{transport, string(r)}) })
		}
	}
}

// Connect serves h and returns a client of it, as the zero [Wire] does.
func Connect(t testing.TB, h mcp.Handler, opts *client.Options) *client.Client {
	t.Helper()
	return Wire{}.Connect(t, h, opts)
}

// Connect serves h over w and returns a client of it. Both are closed when the
// test ends. Opts may be nil; by default the client logs to the test's output.
func (w Wire) Connect(t testing.TB, h mcp.Handler, opts *client.Options) *client.Client {
	t.Helper()
	o := *cmp.Or(opts, &client.Options{})
	o.Revision = cmp.Or(w.Revision, o.Revision)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.NewTextHandler(t.Output(), nil)))
	var c *client.Client
	var err error
	if w.Transport == Stdio {
		c, err = client.Connect(t.Context(), serveStream(t, h), &o)
	} else {
		o.HTTPClient = HTTPClient(t, newHTTPHandler(t, h, o.Logger))
		c, err = client.Dial(t.Context(), URL, &o)
	}
	if err != nil {
		t.Fatalf("kedgetest: %v", err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Errorf("kedgetest: close the client: %v", err)
		}
	})
	return c
}

func newHTTPHandler(t testing.TB, h mcp.Handler, logger *slog.Logger) *kedge.HTTPHandler {
	handler := kedge.NewHTTPHandler(h, &kedge.HTTPOptions{Logger: logger})
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
		defer cancel()
		if err := handler.Shutdown(ctx); err != nil {
			t.Errorf("kedgetest: a call outlived the test: %v", err)
		}
	})
	return handler
}

func serveStream(t testing.TB, h mcp.Handler) net.Conn {
	near, far := net.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer far.Close()
		_ = kedge.ServeStream(ctx, h, far, far) // it fails only when the client hangs up on a reply
	}()
	t.Cleanup(func() {
		cancel()
		select {
		case <-done:
		case <-time.After(shutdownTimeout):
			t.Error("kedgetest: a call outlived the test")
		}
	})
	return near
}
