package client_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/expect"
	sessions "github.com/kedge-mcp/kedge/internal/session"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestACallWhoseSessionEndsIsNotRepeated(t *testing.T) {
	count := func(ctx context.Context) error {
		_, err := kedge.UpdateSessionValue(ctx, "count", func(n int) int { return n + 1 })
		return err
	}
	for name, outlast := range map[string]func(context.Context) error{
		"the call is cancelled": func(ctx context.Context) error {
			expect.Must(0, count(ctx))
			<-ctx.Done()
			return ctx.Err()
		},
		"the tool finds out": func(ctx context.Context) error {
			time.Sleep(2 * time.Hour)
			return count(ctx)
		},
	} {
		expect.Bubble(t, name, func(t *testing.T) {
			s, runs := newShop(nil), new(record)
			s.tool("pay", func(ctx context.Context) (string, error) {
				runs.add("paid")
				return "", outlast(ctx)
			})
			c := expect.Must(dial(t, kedge.NewHTTPHandler(s, &kedge.HTTPOptions{MaxSessionAge: time.Hour}), client.Options{Revision: handshake}))
			_, err := c.CallTool(t.Context(), "pay", nil)
			expect.Equal(t, runs.String(), "paid")
			expect.Equal(t, failure(t, err, "may have had its effect").SafeToRetry, false)
			expect.Must(c.CallTool(t.Context(), "work", nil))
		})
	}
}

// losingAnswers is a proxy to h that fails the first n answers with status.
func losingAnswers(h mcp.Handler, n int32, status int) http.Handler {
	server := kedge.NewHTTPHandler(h, nil)
	var answers atomic.Int32
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bytes.Contains(body, []byte("Ada")) && answers.Add(1) <= n {
			w.WriteHeader(status)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		server.ServeHTTP(w, r)
	})
}

func TestAnAnswerIsSentAgain(t *testing.T) {
	opts := client.Options{Revision: handshake, Elicit: answerAs("Ada")}
	relay := func(t *testing.T, h http.Handler) *client.Client {
		return kedgetest.Connect(t, expect.Must(dial(t, h, opts)), &client.Options{Elicit: opts.Elicit})
	}
	expect.Bubble(t, "in a session", func(t *testing.T) {
		c := expect.Must(dial(t, losingAnswers(newShop(nil), 30, http.StatusBadGateway), opts))
		expect.Equal(t, expect.Must(client.Call[string](t.Context(), c, "greet", nil)), "Dr Ada")
	})
	expect.Bubble(t, "by a proxy", func(t *testing.T) {
		c := relay(t, losingAnswers(newShop(nil), 3, http.StatusServiceUnavailable))
		expect.Equal(t, expect.Must(client.Call[string](t.Context(), c, "greet", nil)), "Dr Ada")
	})
	expect.Bubble(t, "to a task", func(t *testing.T) {
		s := newShop(nil)
		kedge.AddTool(s.Server, mcp.Tool{Name: "later", Task: mcp.TaskRequired}, func(ctx context.Context, _ struct{}) (string, error) { return s.greet(ctx) })
		c := expect.Must(dial(t, losingAnswers(s, 3, http.StatusBadGateway), client.Options{Elicit: opts.Elicit}))
		expect.Equal(t, expect.Must(client.Call[string](t.Context(), c, "later", nil)), "Dr Ada")
	})
	for name, c := range map[string]struct {
		lost   int32
		status int
	}{"but not for ever": {100, http.StatusBadGateway}, "but not once refused": {1, http.StatusForbidden}} {
		expect.Bubble(t, name, func(t *testing.T) {
			_, err := relay(t, losingAnswers(newShop(nil), c.lost, c.status)).CallTool(t.Context(), "greet", nil)
			failure(t, err, "did not reach the server")
		})
	}
}

func TestASessionThatEndsOverHTTPAndSSEIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shop, runs := newShop(nil), new(record)
		var lost atomic.Bool
		h := kedge.NewHTTPHandler(mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
			if req.Method == mcp.MethodCallTool && !lost.Swap(true) {
				expect.Must(0, req.Session.End(ctx))
				return nil, sessions.ErrUnserved
			}
			return shop.Handle(ctx, req)
		}), &kedge.HTTPOptions{LegacySSE: true})
		t.Cleanup(func() { _ = h.Shutdown(t.Context()) })
		shop.tool("pay", func(context.Context) (string, error) {
			runs.add("paid")
			return "", nil
		})
		c := expect.Must(dial(t, onlyLegacy(h), client.Options{}))
		_, err := c.CallTool(t.Context(), "pay", nil)
		expect.Equal(t, err, nil)
		expect.Equal(t, runs.String(), "paid")
	})
}
