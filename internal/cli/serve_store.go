package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/display"
	"github.com/kedge-mcp/kedge/store"
	"github.com/kedge-mcp/kedge/store/stores"
)

// storeFlags choose what keeps sessions, and for how long.
type storeFlags struct {
	spec                string
	idleTimeout, maxAge time.Duration
}

func (f *storeFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.spec, "store", "", "`WHERE` sessions live: a file, redis://…, rediss://…, memory, or none\n(default a file in your state directory)")
	flags.DurationVar(&f.idleTimeout, "idle-timeout", 30*time.Minute, "end an unused session that holds subscriptions or data after this long")
	flags.DurationVar(&f.maxAge, "max-session-age", 7*24*time.Hour, "end any session after this long")
}

func (f *storeFlags) configure(opts *kedge.HTTPOptions) error {
	opts.Key, opts.IdleTimeout, opts.MaxSessionAge = os.Getenv("KEDGE_KEY"), f.idleTimeout, f.maxAge
	if err := (&kedge.HTTPOptions{Key: opts.Key}).Validate(); err != nil {
		return fmt.Errorf("KEDGE_KEY: %w", err)
	}
	switch {
	case f.idleTimeout <= 0 || f.maxAge <= 0:
		return errors.New("--idle-timeout and --max-session-age must be positive")
	case isMode(f.spec, "none") && opts.Key == "":
		return errors.New("--store none needs KEDGE_KEY, the same on every replica; make one with `openssl rand -base64 32`")
	}
	return nil
}

// open returns the store of the deployment that serves sourceID at addr, and
// words for it that are safe to print.
func (f *storeFlags) open(ctx context.Context, sourceID string, addr net.Addr) (store.Store, string, error) {
	if f.spec != "" {
		st, err := stores.Open(ctx, f.spec)
		if err != nil {
			return nil, "", fmt.Errorf("--store: %w", err)
		}
		return st, describeStore(f.spec), nil
	}
	var st store.Store
	path, err := defaultStore(sourceID, addr)
	if err == nil {
		st, err = stores.Open(ctx, path)
	}
	if err != nil {
		return nil, "", fmt.Errorf("cannot keep sessions in the state directory: %w\nSet XDG_STATE_HOME, or give --store FILE or --store memory", err)
	}
	return st, describeStore(path), nil
}

// isMode reports whether spec is that mode, as [stores.Open] reads it.
func isMode(spec, mode string) bool { return strings.EqualFold(strings.TrimSpace(spec), mode) }

func describeStore(spec string) string {
	switch {
	case isMode(spec, "memory"):
		return "in memory, lost at exit"
	case isMode(spec, "none"):
		return "sealed with KEDGE_KEY, with no store"
	case strings.Contains(spec, "://"): // a password can be in more than one part of a URL, so none is shown
		return "in Redis, shared by every replica"
	}
	return "in " + display.Inline(spec)
}

// defaultStore returns the path of a deployment's own file, in a directory that exists.
func defaultStore(sourceID string, addr net.Addr) (string, error) {
	dir, err := stateDir()
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, "kedge")
	sum := sha256.Sum256([]byte(sourceID + "\x00" + addr.String()))
	_, port, _ := net.SplitHostPort(addr.String())
	name := strings.TrimSuffix(filepath.Base(sourceID), filepath.Ext(sourceID))
	return filepath.Join(dir, fmt.Sprintf("%.40s-%s-%x.sessions", name, port, sum[:6])), os.MkdirAll(dir, 0o700)
}
