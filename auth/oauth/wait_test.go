package oauth

import (
	"context"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/internal/expect"
)

// A whole sign-in listens on a socket, which would stop a bubble's clock.

func TestTheWaitForTheUserEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, err := Browser{Open: func(context.Context, string) error { return nil }}.authorize(t.Context(), new(callback), "")
		expect.Error(t, err, "nobody signed in within five minutes")
		expect.Equal(t, time.Since(began), 5*time.Minute)
	})
}

func TestTheWaitForTheTokenFileEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "tokens.json")
		holder, waiter, began := &store{path: file}, &store{path: file}, time.Now()
		expect.Must(0, holder.update(t.Context(), func([]session) []session {
			expect.Error(t, waiter.update(t.Context(), slices.Clone), file, "another program has held its lock")
			return nil
		}))
		expect.Equal(t, time.Since(began), 90*time.Second)
		expect.Equal(t, waiter.update(t.Context(), slices.Clone), nil)
	})
}
