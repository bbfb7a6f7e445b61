package client

import (
	"context"

	"github.com/kedge-mcp/kedge/mcp"
)

type progressKey struct{}

// WithProgress returns a context whose calls ask for progress and give it to
// report, in order and before they return.
func WithProgress(ctx context.Context, report func(mcp.Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// progressFrom returns the function that [WithProgress] put in ctx, or nil.
func progressFrom(ctx context.Context) func(mcp.Progress) {
	report, _ := ctx.Value(progressKey{}).(func(mcp.Progress))
	return report
}
