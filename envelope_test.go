package kedge_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/mcp"
)

// onBothTransports gives f a way to send raw text within a session of the given
// revision, and to get what comes back.
func onBothTransports(t *testing.T, h mcp.Handler, revision string, f func(t *testing.T, say func(string) string)) {
	expect.Bubble(t, "http", func(t *testing.T) {
		w := serve(t, h, nil).session(revision, "{}")
		f(t, func(text string) string { return w.post(text).text() })
	})
	expect.Bubble(t, "stdio", func(t *testing.T) {
		p := serveStream(t, h)
		p.say(initialize(revision, "{}"), initialized)
		f(t, func(text string) string { return strings.TrimSuffix(p.say(text), "\n") })
	})
}

func TestIDsAreEchoedByteForByte(t *testing.T) {
	onBothTransports(t, newShop(nil), handshake, func(t *testing.T, say func(string) string) {
		for _, id := range []string{`"7"`, `7`, `0`, `""`, `9007199254740995`, `-1`, `1.0`, `"\u0041"`} {
			expect.Equal(t, say(`{"jsonrpc":"2.0","method":"ping","id":`+id+`}`), `{"jsonrpc":"2.0","id":`+id+`,"result":{}}`)
		}
	})
}

func TestBadEnvelopes(t *testing.T) {
	deep := strings.Repeat("[", 300) + strings.Repeat("]", 300)
	cases := []struct{ message, want string }{
		{`{"jsonrpc":"2.0","id":1,"method":`, `"id":1,"error":{"code":-32700`},
		{`hello`, `"code":-32700`},
		{request(1, "ping", "{}") + "{}", `"code":-32700`},
		{request(1, "tools/call", `{"name":"echo","name":"fail"}`), `duplicate`},
		{request(1, "tools/call", `{"name":"echo","n\u0061me":"fail"}`), `duplicate`},
		{request(1, "tools/call", `{"name":"echo","arguments":{"text":"a","text":"b"}}`), `duplicate`},
		{request(1, "tools/call", "{\"name\":\"echo\",\"arguments\":{\"text\":\"\xff\"}}"), `UTF-8`},
		{request(1, "tools/call", `{"name":"echo","arguments":{"text":`+deep+`}}`), `more than 200 levels`},
		{request(1, "tools/call", `{"name":"echo","_meta":{"progressToken":{}}}`), `progressToken must be`},
		{`{"id":1,"method":"ping"}`, `"id":1,"error":{"code":-32600`},
		{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, `"code":-32600`},
		{`{"jsonrpc":"2.0","id":null,"method":"ping"}`, `not null`},
		{`{"jsonrpc":"2.0","id":1,"method":7}`, `"code":-32600`},
		{`{"jsonrpc":"2.0","id":1,"METHOD":"ping"}`, `"code":-32600`},
		{`7`, `"code":-32600`},
		{`[]`, `"code":-32600`},
		{"[" + request(1, "ping", "{}") + "]", `"code":-32600`},
		{request(1, "no/such", "{}"), `"code":-32601`},
	}
	onBothTransports(t, newShop(nil), handshake, func(t *testing.T, say func(string) string) {
		for _, c := range cases {
			expect.InOrder(t, say(c.message), c.want)
		}
		expect.InOrder(t, say(request(1, "tools/call", `{"name":"echo","NAME":"fail","arguments":{"text":"`+deep+`\\"}}`)), `"text":"[[[`)
	})
}

func TestALoneSurrogateIsAccepted(t *testing.T) {
	onBothTransports(t, newShop(nil), handshake, func(t *testing.T, say func(string) string) {
		expect.InOrder(t, say(request(1, "tools/call", `{"name":"echo","arguments":{"text":"cut \ud83d"}}`)), "\"cut \uFFFD\"")
		expect.InOrder(t, say(request(1, "tools/call", `{"name":"echo","arguments":"{\"text\":\"cut \\ud83d\"}"}`)), "\"cut \uFFFD\"")
	})
}

func TestParamsOfEveryShape(t *testing.T) {
	methods := []string{
		"initialize", "ping", "tools/list", "tools/call", "resources/list", "resources/templates/list", "resources/read",
		"resources/subscribe", "resources/unsubscribe", "prompts/list", "prompts/get", "completion/complete", "logging/setLevel",
	}
	onBothTransports(t, newShop(nil), handshake, func(t *testing.T, say func(string) string) {
		for _, method := range methods {
			absent := say(fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q}`, method))
			expect.Equal(t, say(request(1, method, "null")), absent)
			if method != "ping" && !strings.HasSuffix(method, "/list") {
				expect.InOrder(t, absent, `"code":-32602`)
			}
			for _, params := range []string{`[]`, `"x"`, `{"_meta":3}`} {
				expect.InOrder(t, say(request(1, method, params)), `"id":1,"error":{"code":-32602`)
			}
		}
	})
}

func TestMessagesThatGetNoReply(t *testing.T) {
	s := newShop(nil)
	onBothTransports(t, s, handshake, func(t *testing.T, say func(string) string) {
		for _, message := range []string{
			`{"jsonrpc":"2.0","method":"notifications/unheard_of"}`,
			`{"jsonrpc":"2.0","method":"notifications/initialized","id":null}`,
			`{"jsonrpc":"2.0","method":"notifications/cancelled"}`,
			`{"jsonrpc":"2.0","method":"` + mcp.NotifySessionEnded + `"}`,
			`{"jsonrpc":"2.0","method":"tools/call","params":` + callCount + `}`,
			`{"jsonrpc":"2.0","id":"stray","result":{}}`,
			`{"jsonrpc":"2.0","id":5,"error":{"code":1,"message":"stray"}}`,
		} {
			expect.Equal(t, say(message), "")
		}
		expect.InOrder(t, say(request(1, "tools/call", callCount)), "count 1")
		expect.Equal(t, s.ended.Load(), 0)
	})
}

func TestBatch(t *testing.T) {
	onBothTransports(t, newShop(nil), "2025-03-26", func(t *testing.T, say func(string) string) {
		members := []string{request(1, "tools/call", callEcho), initialized, `5`, initialize(handshake, "{}"), request(2, "ping", "{}")}
		expect.InOrder(t, say("["+strings.Join(members, ",")+"]"), `[{`, `"id":1`, "hello", "-32600", `"id":0`, "-32600", `"id":2,"result":{}}]`)
		expect.Equal(t, say("["+initialized+"]"), "")
		expect.InOrder(t, say("["+strings.Repeat(initialized+",", 100)+initialized+"]"), "1 to 100 messages")
	})
}

func TestOverlappingRequestsWithOneID(t *testing.T) {
	expect.Bubble(t, "two replicas", func(t *testing.T) {
		s := newShop(nil)
		a, b := replicas(t, s, s)
		w := a.session(handshake, "{}")
		for _, other := range []web{a, b} {
			first, second := w.send("tools/call", callWait(2)), w.at(other).send("tools/call", callWait(3))
			w.post(cancellation(1)).is(t, 202)
			synctest.Sleep(3 * time.Second)
			first.is(t, 200, "waited 2")
			second.is(t, 200, "waited 3")
		}
	})
}

func TestVersionNegotiation(t *testing.T) {
	expect.Bubble(t, "initialize", func(t *testing.T) {
		w := serve(t, newShop(nil), nil)
		for offered, agreed := range map[string]string{
			"2024-11-05": "2024-11-05", "2025-03-26": "2025-03-26", "2025-06-18": "2025-06-18",
			handshake: handshake, stateless: handshake, "1999-01-01": handshake,
		} {
			w.post(initialize(offered, "{}")).is(t, 200, `"protocolVersion":"`+agreed+`"`, `"serverInfo":{"name":"shop"`)
		}
	})
	expect.Bubble(t, "per request", func(t *testing.T) {
		w := serve(t, newShop(nil), nil)
		w.ask("server/discover", "{}", "{}").is(t, 200, `"supportedVersions":["2026-07-28","2025-11-25"`, `"resultType":"complete"`)
		w.ask("ping", "{}", "{}").is(t, 404, "-32601")
		w.ask("tools/list", "{}", "7").is(t, 400, "-32602")
		w.send("tools/list", "{}").is(t, 400, "send initialize first")
		w.with("Mcp-Protocol-Version", "2099-01-01", "Mcp-Method", "tools/list").
			send("tools/list", strings.ReplaceAll(withMeta("{}", "{}"), stateless, "2099-01-01")).
			is(t, 400, "-32022", `"requested":"2099-01-01"`)
	})
}
