package catalog

import (
	"context"
	"errors"

	"github.com/kedge-mcp/kedge/mcp"
)

// IsReadOnly reports whether tool says that it changes nothing.
func IsReadOnly(tool mcp.Object) bool {
	return string(tool.Object("annotations").Get("readOnlyHint")) == "true"
}

type readsKey struct{}

// AsRead marks a call that may run only a read-only tool.
func AsRead(ctx context.Context) context.Context { return context.WithValue(ctx, readsKey{}, true) }

// OnlyReads reports whether ctx comes from [AsRead]. A Handler whose lists may be
// older than what it knows at a call must then check the tool itself.
func OnlyReads(ctx context.Context) bool { return ctx.Value(readsKey{}) != nil }

// ErrNotReadOnly is how such a Handler refuses.
var ErrNotReadOnly = errors.New("the tool is not marked read-only")
