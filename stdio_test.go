package kedge_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestStdio(t *testing.T) {
	echo := request(9, "tools/call", withMeta(callEcho, "{}"))

	expect.Bubble(t, "a bad line is refused and the next is served", func(t *testing.T) {
		p := serveStream(t, newShop(nil))
		expect.InOrder(t, p.say("{nonsense", echo), "-32700", "hello")
		expect.InOrder(t, p.say(request(3, "ping", `{"pad":"`+strings.Repeat("x", 17<<20)+`"}`), echo), `"id":3`, "limit of 16 MiB", "hello")
	})
	expect.Bubble(t, "CRLF, blank lines and a byte-order mark", func(t *testing.T) {
		p := serveStream(t, newShop(nil))
		expect.Equal(t, p.say("\uFEFF"+echo+"\r", "\r"), p.say(echo))
	})
	expect.Bubble(t, "requests are answered after the input ends", func(t *testing.T) {
		input := strings.Join([]string{
			initialize(handshake, canAnswer), initialized, request(1, "tools/call", callWait(2)), request(2, "tools/call", callRefund),
			request(3, "subscriptions/listen", withMeta(`{"notifications":{}}`, "{}")), echo,
		}, "\n")
		s, start := newShop(nil), time.Now()
		var out output
		expect.Equal(t, kedge.ServeStream(t.Context(), s, strings.NewReader(input), &out), nil)
		expect.Equal(t, time.Since(start), 2*time.Second)
		for _, want := range []string{"waited 2", "which has gone", `"id":3,"result"`, "hello"} {
			expect.InOrder(t, out.text(), want)
		}
		expect.Equal(t, s.ended.Load(), 100)
	})
	expect.Bubble(t, "an endless call does not hold up the exit", func(t *testing.T) {
		var out output
		start := time.Now()
		input := strings.NewReader(request(1, "tools/call", withMeta(callWait(1e6), "{}")))
		expect.Equal(t, kedge.ServeStream(t.Context(), newShop(nil), input, &out), nil)
		expect.Equal(t, time.Since(start), 30*time.Second)
	})
	expect.Bubble(t, "a cancellation right behind its request", func(t *testing.T) {
		s := newShop(nil)
		p := serveStream(t, s)
		expect.Equal(t, p.say(request(1, "tools/call", withMeta(callWait(5), "{}")), cancellation(1)), "")
		expect.Equal(t, s.cancelled.Load(), 1)
	})
	expect.Bubble(t, "a flood is held back and then refused", func(t *testing.T) {
		p := serveStream(t, newShop(nil))
		p.say(strings.Repeat(request(1, "tools/call", withMeta(callWait(5), "{}"))+"\n", 1001))
		synctest.Sleep(10 * time.Second)
		expect.Equal(t, strings.Count(p.text(), "waited 5"), 1000)
		expect.InOrder(t, p.text(), "too many requests are open")
	})
	expect.Bubble(t, "pretty JSON goes out on one line", func(t *testing.T) {
		p := serveStream(t, mcp.HandlerFunc(func(context.Context, *mcp.Request) (mcp.Object, error) {
			return mcp.Object{{Name: "a", Value: []byte("[\r\n  1\r\n]")}}, nil
		}))
		said := p.say(echo)
		expect.Equal(t, strings.Count(said, "\n")+strings.Count(said, "\r"), 1)
	})
	expect.Bubble(t, "a client that stops reading ends the server", func(t *testing.T) {
		in, stdin := io.Pipe()
		defer stdin.Close()
		stdout, out := io.Pipe()
		_ = stdout.Close()
		go func() { _, _ = io.WriteString(stdin, echo+"\n") }()
		if err := kedge.ServeStream(t.Context(), newShop(nil), in, out); !errors.Is(err, io.ErrClosedPipe) {
			t.Fatal(err)
		}
	})
}
