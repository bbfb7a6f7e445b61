package kedgetest_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func sleeper() *kedge.Server {
	s := kedge.NewServer("sleeper", "1.0.0", nil)
	kedge.AddTool(s, mcp.Tool{Name: "sleep", Description: "Sleep for an hour."}, func(ctx context.Context, _ struct{}) (string, error) {
		select {
		case <-time.After(time.Hour):
			return kedge.RequestFrom(ctx).Client.Revision, nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	})
	return s
}

func TestEveryWireWorksInABubble(t *testing.T) {
	seen := map[kedgetest.Wire]bool{}
	kedgetest.Each(t, func(t *testing.T, w kedgetest.Wire) {
		seen[w] = true
		synctest.Test(t, func(t *testing.T) {
			got, err := client.Call[string](t.Context(), w.Connect(t, sleeper(), nil), "sleep", nil)
			if err != nil || got != w.Revision || w.Stateless() != (got == "2026-07-28") {
				t.Errorf("the server saw revision %q, %v", got, err)
			}
		})
	})
	if len(seen) != 10 {
		t.Errorf("ran over %v, want five revisions on two transports", seen)
	}
}

// A bubble fails if a goroutine is left, or if cleanup waits in vain.
func TestCleanupEndsWhatIsOpen(t *testing.T) {
	kedgetest.Each(t, func(t *testing.T, w kedgetest.Wire) {
		synctest.Test(t, func(t *testing.T) {
			c := w.Connect(t, sleeper(), nil)
			if _, err := c.Listen(context.WithoutCancel(t.Context()), mcp.Subscription{Tools: true}); err != nil {
				t.Fatal(err)
			}
			go func() { _, _ = c.CallTool(context.WithoutCancel(t.Context()), "sleep", nil) }()
			synctest.Wait()
		})
	})
}

func TestConnectTakesTheNewestRevision(t *testing.T) {
	if c := kedgetest.Connect(t, sleeper(), nil); c.Revision() != "2026-07-28" || c.Discovery().Info().Name != "sleeper" {
		t.Errorf("got %s of %+v", c.Revision(), c.Discovery().Info())
	}
}
