// Package stores opens whichever store a flag or a setting names. Importing it
// compiles every back end.
package stores

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/kedge-mcp/kedge/store"
	"github.com/kedge-mcp/kedge/store/redis"
	"github.com/kedge-mcp/kedge/store/sqlite"
)

// notAPath matches what was meant for something else, and must not become the
// name of a file: nothing, a URL, a host with its port, or a connection string.
var notAPath = regexp.MustCompile(`^$|^redis$|^[^/\\]{2,}:|://|password=`)

// Open returns the store that spec names, for the caller to close:
//
//	memory                    see [store.NewMemory]
//	none                      see [store.None]
//	redis://… or rediss://…   see [redis.Open]
//	the path of a file        see [sqlite.Open]
//
// Its errors never quote a password.
func Open(ctx context.Context, spec string) (store.Store, error) {
	spec = strings.TrimSpace(spec)
	switch lower := strings.ToLower(spec); {
	case lower == "memory":
		return store.NewMemory(), nil
	case lower == "none":
		return store.None, nil
	case strings.HasPrefix(lower, "redis:"), strings.HasPrefix(lower, "rediss:"):
		return redis.Open(ctx, spec)
	case notAPath.MatchString(lower):
		return nil, errors.New("a store is memory, none, a URL such as redis://host:6379 or rediss://:password@host, or the path of a file such as ./sessions.db")
	}
	return sqlite.Open(ctx, spec)
}
