package kedge_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/mcp"
)

const megabyte = 1 << 20

// claim begins a request of a megabyte, and sends none of it until stop is called.
func claim(w web) (r *httptest.ResponseRecorder, stop func()) {
	body, sender := io.Pipe()
	req := httptest.NewRequest(http.MethodPost, shopURL, body)
	req.ContentLength = megabyte
	req.Header.Set("User", "greedy")
	r = httptest.NewRecorder()
	go w.handler.ServeHTTP(r, req)
	synctest.Wait()
	return r, func() { _ = sender.Close() }
}

// A stalled client reads nothing until ctx ends.
type stalled struct {
	*httptest.ResponseRecorder
	ctx context.Context
}

func (s stalled) Write([]byte) (int, error) {
	<-s.ctx.Done()
	return 0, s.ctx.Err()
}

func TestShareOfMemory(t *testing.T) {
	large := `{"name":"echo","arguments":{"text":"` + strings.Repeat("a", 10_000) + `"}}`
	start := func(t *testing.T, megabytes int) (greedy, other web, stop func()) {
		w := serve(t, newShop(nil), &kedge.HTTPOptions{Auth: byName})
		var stops []func()
		for range megabytes {
			_, stop := claim(w)
			stops = append(stops, stop)
			t.Cleanup(stop)
		}
		return w.with("User", "greedy"), w.with("User", "other"), stops[0]
	}
	expect.Bubble(t, "bounds the bodies being read", func(t *testing.T) {
		greedy, other, stop := start(t, 128)
		refused, _ := claim(greedy)
		expect.Equal(t, refused.Code, 429)
		greedy.ask("tools/call", large, "{}").is(t, 429, "its share")
		greedy.do(http.MethodPost, "", io.MultiReader(strings.NewReader(large))).is(t, 429, "its share") // of unknown length
		greedy.ask("tools/call", callEcho, "{}").is(t, 200, "hello")
		other.ask("tools/call", large, "{}").is(t, 200, "aaa")
		stop()
		synctest.Wait()
		greedy.ask("tools/call", large, "{}").is(t, 200, "aaa")
	})
	expect.Bubble(t, "counts the replies that are not read", func(t *testing.T) {
		greedy, other, _ := start(t, 128)
		session := greedy.session(handshake, "{}")
		ctx, read := context.WithCancel(t.Context())
		// The request is too small to count, and the error, which repeats its id, is not.
		req := httptest.NewRequest(http.MethodPost, shopURL, strings.NewReader(`{"jsonrpc":"2.0","id":"`+strings.Repeat("a", 4000)+`","method":"tools/list"}`))
		req.Header.Set("User", "greedy")
		go greedy.handler.ServeHTTP(stalled{httptest.NewRecorder(), ctx}, req)
		synctest.Wait()
		session.send("tools/call", callEcho).is(t, 429, "unread replies")
		session.post(cancellation(1)).is(t, 202)
		other.ask("tools/call", callEcho, "{}").is(t, 200, "hello")
		read()
		synctest.Wait()
		session.send("tools/call", callEcho).is(t, 200, "hello")
	})
}

func TestRefusalsAreLoggedAtABoundedRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log output
		nobody := auth.Func(func(*http.Request) (*mcp.Caller, error) { return nil, auth.ErrNoCredentials })
		w := serve(t, newShop(nil), &kedge.HTTPOptions{Auth: nobody, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		for range 250 {
			w.get().is(t, 401)
		}
		expect.Equal(t, strings.Count(log.text(), "\n"), 100)
		synctest.Sleep(time.Second)
		w.get().is(t, 401)
		expect.InOrder(t, log.text(), "others_not_logged=150")
	})
}

func TestShareOfReplay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShop(nil)
		kedge.AddTool(s.Server, mcp.Tool{Name: "report"}, func(ctx context.Context, _ none) (mcp.Object, error) {
			kedge.Progress(ctx, 1, 1, "")
			return mcp.Object{{Name: "text", Value: fmt.Appendf(nil, `"%s"`, strings.Repeat("a", 13*megabyte))}}, nil
		})
		w := serve(t, s, &kedge.HTTPOptions{Auth: byName})
		recorded := func(user string) bool {
			return strings.Contains(w.with("User", user).session(handshake, "{}").send("tools/call", `{"name":"report","_meta":{"progressToken":0}}`).lastEventID(), ".-1.")
		}
		for i := range 5 { // of 128 MiB, four fit in half
			expect.Equal(t, recorded("greedy"), i < 4)
		}
		expect.Equal(t, recorded("other"), true)
	})
}

// An overdue client reads nothing, on a connection that keeps to its deadline.
type overdue struct {
	*httptest.ResponseRecorder
	deadline time.Time
}

func (o *overdue) SetWriteDeadline(deadline time.Time) error {
	o.deadline = deadline
	return nil
}

func (o *overdue) Write([]byte) (int, error) {
	time.Sleep(time.Until(o.deadline))
	return 0, os.ErrDeadlineExceeded
}

func TestTimeToReadAPlainReply(t *testing.T) {
	for size, want := range map[int]time.Duration{2000: 30 * time.Second, megabyte: 40 * time.Second} {
		expect.Bubble(t, fmt.Sprint(size), func(t *testing.T) {
			w := serve(t, newShop(nil), nil)
			// The error repeats the id.
			req := httptest.NewRequest(http.MethodPost, shopURL, strings.NewReader(`{"jsonrpc":"2.0","id":"`+strings.Repeat("a", size)+`","method":"tools/list"}`))
			began := time.Now()
			w.handler.ServeHTTP(&overdue{ResponseRecorder: httptest.NewRecorder()}, req)
			expect.Equal(t, time.Since(began), want)
		})
	}
}
