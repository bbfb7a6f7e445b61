package client

import (
	"context"

	"github.com/kedge-mcp/kedge/mcp"
)

type purposeKey struct{}

// wrap returns the exchange behind Options.Middleware, or nil if there is none.
func (c *Client) wrap() mcp.Handler {
	if c.opts.Middleware == nil {
		return nil
	}
	return c.opts.Middleware(mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
		p, ok := ctx.Value(purposeKey{}).(purpose)
		if !ok {
			p = forUser
		}
		return c.exchange(ctx, req, p)
	}))
}

// request sends one request of a typed method.
func (c *Client) request(ctx context.Context, req *mcp.Request, p purpose) (mcp.Object, error) {
	if c.wrapped == nil {
		return c.exchange(ctx, req, p)
	}
	return c.wrapped.Handle(context.WithValue(ctx, purposeKey{}, p), req)
}
