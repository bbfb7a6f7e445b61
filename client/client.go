// Package client calls MCP servers, in any revision, over HTTP or a child's
// standard streams.
//
// A [Client] finds the server's era by itself, and heals: it starts a new
// session when the server has lost one, resumes broken streams and restarts a
// child that died. It never repeats a call that may have run.
//
// A Client is also an [mcp.Handler], so serving one makes a proxy.
package client

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"sync"
	"sync/atomic"

	"github.com/kedge-mcp/kedge/client/internal/child"
	"github.com/kedge-mcp/kedge/client/internal/transport"
	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/mcp"
)

// A Client talks to one server. It is safe for concurrent use.
//
// A call waits as long as its context allows, and is cancelled on the server
// when that ends.
type Client struct {
	opts settings
	// open makes a transport. Unless reopens is set, it works once.
	open     func(transport.Config) (transport.Transport, error)
	reopens  bool
	endpoint *transport.Endpoint // nil unless the server has a URL
	wrapped  mcp.Handler         // nil without Options.Middleware

	life    context.Context
	end     context.CancelCauseFunc
	link    atomic.Pointer[link]
	lastID  atomic.Int64
	strays  *inbox // what Options.OnNotify gets outside any call
	parked  parking
	catalog catalog

	mu       sync.Mutex
	healing  *attempt
	streak   pace.Streak
	workers  sync.WaitGroup
	closeErr error
}

// Dial connects to the server at url, over Streamable HTTP or, if that is all
// the server has, HTTP+SSE. The context bounds connecting only.
func Dial(ctx context.Context, url string, opts *Options) (*Client, error) {
	c, err := newClient(opts)
	if err != nil {
		return nil, err
	}
	if c.endpoint, err = transport.NewEndpoint(url, c.opts.HTTPClient, c.opts.Header); err != nil {
		return nil, err
	}
	c.reopens = true
	c.open = func(config transport.Config) (transport.Transport, error) {
		return transport.NewHTTP(c.life, c.endpoint, config), nil
	}
	return c.start(ctx)
}

// Spawn starts cmd and connects to its standard input and output. The context
// bounds connecting only.
//
// The child and all that it starts end when the Client is closed or this
// process dies. If the child dies first, even through cmd's own context, the
// next call runs a copy of cmd. Its standard error goes to cmd.Stderr, or else
// to the log.
func Spawn(ctx context.Context, cmd *exec.Cmd, opts *Options) (*Client, error) {
	c, err := newClient(opts)
	if err != nil {
		return nil, err
	}
	c.reopens = true
	c.open = func(config transport.Config) (transport.Transport, error) {
		this := cmd
		cmd = child.Clone(cmd)
		process, err := child.Start(this, config.Logger)
		if err != nil {
			return nil, err
		}
		return transport.NewStream(process, config), nil
	}
	return c.start(ctx)
}

// Connect speaks to a server over conn, one message a line. It takes over conn,
// and closes it even if it fails. The context bounds connecting only.
func Connect(ctx context.Context, conn io.ReadWriteCloser, opts *Options) (*Client, error) {
	c, err := newClient(opts)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	c.open = func(config transport.Config) (transport.Transport, error) {
		return transport.NewStream(conn, config), nil
	}
	return c.start(ctx)
}

func newClient(opts *Options) (*Client, error) {
	s, err := newSettings(opts)
	if err != nil {
		return nil, err
	}
	c := &Client{opts: s}
	c.wrapped = c.wrap()
	return c, nil
}

func (c *Client) start(ctx context.Context) (*Client, error) {
	c.life, c.end = context.WithCancelCause(context.Background())
	if c.opts.OnNotify != nil {
		c.strays = newInbox(new(atomic.Int64))
		go c.reportStrays()
	}
	l, err := c.connect(ctx, "")
	if err != nil {
		_ = c.Close() // the first error is the one that matters
		return nil, c.failure(ctx, "connect", transport.NotRun(err))
	}
	c.link.Store(l)
	return c, nil
}

func (c *Client) reportStrays() {
	for {
		m, err := c.strays.take(c.life)
		if err != nil {
			return
		}
		c.opts.OnNotify(notification(m))
	}
}

// Revision returns the protocol revision in use, such as "2025-11-25".
func (c *Client) Revision() string { return string(c.link.Load().revision()) }

// Stateless reports whether that revision is of the stateless era, which has no handshake.
func (c *Client) Stateless() bool { return c.link.Load().revision().Stateless() }

// Discovery returns what the server last said of itself. Do not change it.
func (c *Client) Discovery() *mcp.Discovery { return c.link.Load().terms.Load().discovery }

// Close cancels the calls in flight, ends the session and waits for a child to
// exit. It may be called more than once.
func (c *Client) Close() error {
	c.mu.Lock()
	c.end(ErrClosed)
	c.mu.Unlock()
	c.parked.abandon(func(*call) bool { return true })
	c.workers.Wait()
	if c.endpoint != nil {
		c.endpoint.Close()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.closeErr
}

// work runs f on a goroutine that Close waits for, or reports that it is too late.
func (c *Client) work(f func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return false
	}
	c.workers.Go(f)
	return true
}
