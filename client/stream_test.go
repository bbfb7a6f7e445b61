package client_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestUntidyLinesAreRead(t *testing.T) {
	for name, reply := range map[string]string{
		"a banner":          "Server ready!\n{\"level\":\"info\",\"error\":null}\n[INFO] up\n" + text("ok"),
		"an over-long line": strings.Repeat("x", 100_000) + "\n" + text("ok"),
		"a BOM and CRLF":    "\uFEFF" + text("ok") + "\r",
		"a batch":           `[{"jsonrpc":"2.0","method":"notifications/odd"},` + text("ok") + `]`,
		"a quoted id":       strings.Replace(text("ok"), "$ID", `"$ID"`, 1),
		"a stray response":  strings.Replace(text("no"), "$ID", "999", 1) + "\n" + text("ok") + "\n" + text("again"),
	} {
		expect.Bubble(t, name, func(t *testing.T) {
			c := on(mcp.MethodCallTool, reply).client(t, &client.Options{MaxSize: 1000})
			expect.Equal(t, expect.Must(client.Call[string](t.Context(), c, "any", nil)), "ok")
		})
	}
}

func TestALoneSurrogateIsDecodedOrRelayed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := on(mcp.MethodCallTool, text(`cut \ud83d`)).client(t, nil)
		expect.Equal(t, expect.Must(client.Call[string](t.Context(), c, "any", nil)), "cut \uFFFD")
		relayed := expect.Must(c.Handle(t.Context(), &mcp.Request{Method: mcp.MethodCallTool}))
		expect.Equal(t, string(relayed.Get("content")), `[{"type":"text","text":"cut \ud83d"}]`)
	})
}

func TestAnUnreadableResponseFailsItsCallAlone(t *testing.T) {
	for name, c := range map[string]struct{ reply, want string }{
		"too long":      {text(strings.Repeat("x", 100_000)), "Options.MaxSize"},
		"duplicate key": {result(`"a":1,"a":2`), "cannot be read"},
		"not UTF-8":     {`{"result":{"a":"` + "\xff" + `"},"jsonrpc":"2.0","id":$ID}`, "cannot be read"},
		"not an object": {`{"jsonrpc":"2.0","id":$ID,"result":[]}`, "must be an object"},
	} {
		expect.Bubble(t, name, func(t *testing.T) {
			conn := script(func(m *jsonrpc.Message) string {
				return map[string]string{"bad": c.reply, "slow": silence}[m.Params.Text("name")]
			}).client(t, &client.Options{MaxSize: 1000})
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			time.AfterFunc(time.Second, func() {
				_, err := conn.CallTool(ctx, "bad", nil)
				failure(t, err, c.want)
			})
			_, err := conn.CallTool(ctx, "slow", nil)
			expect.Equal(t, errors.Is(err, context.DeadlineExceeded), true)
			expect.Must(conn.CallTool(t.Context(), "good", nil))
		})
	}
}

func TestAServerThatStopsReadingHoldsNoCallPastItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := script(func(m *jsonrpc.Message) string {
			if m.Method == mcp.MethodCallTool {
				<-t.Context().Done()
			}
			return ""
		}).client(t, nil)
		start := time.Now()
		for range 300 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			_, err := c.CallTool(ctx, "any", nil)
			cancel()
			failure(t, err, "deadline")
		}
		expect.Equal(t, time.Since(start), 300*time.Second)
	})
}

func TestAStreamThatEndsFailsCallsAndListeners(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server, _ := on(mcp.MethodCallTool, silence).connect(t, nil)
		l := expect.Must(c.Listen(t.Context(), mcp.Subscription{Tools: true}))
		time.AfterFunc(time.Second, func() { _ = server.Close() })
		_, err := c.CallTool(t.Context(), "any", nil)
		expect.Equal(t, failure(t, err, "closed the connection").SafeToRetry, false)
		_, err = c.CallTool(t.Context(), "any", nil)
		expect.Equal(t, failure(t, err, "closed the connection").SafeToRetry, true)
		_, err = l.Next(t.Context())
		failure(t, err, "closed the connection")
	})
}

func TestASlowReceiverHoldsUpNoOtherCallAndIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		progress := `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":$ID,"message":"` + strings.Repeat("x", 1<<20) + "\"}}\n"
		c := script(func(m *jsonrpc.Message) string {
			if m.Params.Text("name") == "flood" {
				return strings.Repeat(progress, 35) + text("done")
			}
			return ""
		}).client(t, nil)
		first := true
		_, err := c.CallTool(client.WithProgress(t.Context(), func(mcp.Progress) {
			if first {
				first = false
				expect.Must(c.CallTool(t.Context(), "other", nil))
			}
		}), "flood", nil)
		failure(t, err, "piled up")
	})
}
