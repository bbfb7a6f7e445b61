package kedge_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/mcp"
	"github.com/kedge-mcp/kedge/store"
)

func TestSessionAcrossReplicas(t *testing.T) {
	start := func(t *testing.T) (one, two *shop, atOne, atTwo web) {
		one, two = newShop(nil), newShop(nil)
		a, b := replicas(t, one, two)
		atOne = a.session(handshake, "{}")
		atOne.at(b).send("tools/call", callEcho).is(t, 200, "hello") // both now have it cached
		return one, two, atOne, atOne.at(b)
	}
	expect.Bubble(t, "belongs to its caller", func(t *testing.T) {
		_, _, a, b := start(t)
		b.with("User", "other").send("ping", "{}").is(t, 404)
		b.with("User", "other").delete().is(t, 404)
		token := a.headers[len(a.headers)-1]
		for _, forged := range []string{"x", token + "A", token[:len(token)-1], "A" + token, token[:27]} {
			b.with("Mcp-Session-Id", forged).send("ping", "{}").is(t, 404, "send initialize")
		}
		b.with("Mcp-Session-Id", "stale").post(initialize(handshake, "{}")).is(t, 200)
		a.send("ping", "{}").is(t, 200)
	})
	expect.Bubble(t, "log level", func(t *testing.T) {
		_, _, a, b := start(t)
		expect.Lacks(t, b.send("tools/call", callWait(1)).text(), "waiting")
		a.send("logging/setLevel", `{"level":"info"}`).is(t, 200, `"result":{}`)
		b.send("tools/call", callWait(1)).is(t, 200, "waiting")
	})
	expect.Bubble(t, "cancellation", func(t *testing.T) {
		one, _, a, b := start(t)
		call := a.send("tools/call", callWaitWithProgress(9))
		b.post(cancellation(1)).is(t, 202)
		expect.Equal(t, call.open(), false)
		expect.Equal(t, one.cancelled.Load(), 1)
		expect.Lacks(t, call.text(), "too late", "after the end", `"error"`)
	})
	expect.Bubble(t, "subscriptions", func(t *testing.T) {
		one, _, a, b := start(t)
		changes := b.get()
		a.send("resources/subscribe", `{"uri":"shop://nothing"}`).is(t, 200, "-32002")
		a.send("resources/subscribe", watchTerms).is(t, 200, `"result":{}`)
		one.ResourceUpdated("shop://orders/1")
		one.ResourceUpdated("shop://terms")
		addTool(one.Server, "new")
		synctest.Sleep(time.Second)
		changes.is(t, 200, "resources/updated", "shop://terms", "tools/list_changed")
		a.send("resources/unsubscribe", watchTerms)
		one.ResourceUpdated("shop://terms")
		synctest.Sleep(time.Second)
		expect.Equal(t, strings.Count(changes.text(), "resources/updated"), 1)
	})
	expect.Bubble(t, "a change that waits its turn outlasts a new subscription", func(t *testing.T) {
		one, _, a, b := start(t)
		a.send("resources/subscribe", watchTerms)
		changes := a.get()
		one.ResourceUpdated("shop://terms")
		changes.is(t, 200, "shop://terms")
		addTool(one.Server, "new") // too soon after the last to be sent at once
		b.send("resources/unsubscribe", watchTerms)
		synctest.Sleep(time.Second)
		changes.is(t, 200, "shop://terms", "tools/list_changed")
	})
	expect.Bubble(t, "a newer stream ends the older", func(t *testing.T) {
		_, _, a, b := start(t)
		older, newer := a.get(), b.get()
		expect.Equal(t, older.open(), false)
		expect.Equal(t, newer.open(), true)
	})
	expect.Bubble(t, "data, and DELETE", func(t *testing.T) {
		one, two, a, b := start(t)
		for i, w := range []web{a, b, b, a} {
			w.send("tools/call", callCount).is(t, 200, fmt.Sprint("count ", i+1))
		}
		changes, call := b.get(), b.send("tools/call", callWait(9))
		a.delete().is(t, 204)
		expect.Equal(t, changes.open() || call.open(), false)
		b.send("ping", "{}").is(t, 404)
		b.delete().is(t, 404)
		expect.Equal(t, one.ended.Load()+two.ended.Load(), 104)
	})
}

func TestSessionLifetime(t *testing.T) {
	expect.Bubble(t, "one that holds nothing lasts to its maximum age", func(t *testing.T) {
		w := serve(t, newShop(nil), nil).session(handshake, "{}")
		w.send("logging/setLevel", `{"level":"error"}`)
		synctest.Sleep(6 * 24 * time.Hour)
		w.send("ping", "{}").is(t, 200)
		changes := w.get()
		synctest.Sleep(24 * time.Hour)
		expect.Equal(t, changes.open(), false)
		w.send("ping", "{}").is(t, 404)
	})
	expect.Bubble(t, "one that holds something ends when idle", func(t *testing.T) {
		s := newShop(nil)
		a, b := replicas(t, s, s)
		w := a.session(handshake, "{}")
		w.send("tools/call", callCount)
		for range 3 {
			synctest.Sleep(29 * time.Minute)
			w.at(b).send("ping", "{}").is(t, 200)
		}
		expect.Equal(t, s.ended.Load(), 0)
		synctest.Sleep(33 * time.Minute)
		expect.Equal(t, s.ended.Load(), 101)
		w.send("ping", "{}").is(t, 404)
		w.at(b).send("ping", "{}").is(t, 404)
	})
	expect.Bubble(t, "one that is abandoned ends though its replica has stopped", func(t *testing.T) {
		s := newShop(nil)
		a, _ := replicas(t, s, s)
		a.session(handshake, "{}").send("tools/call", callCount)
		expect.Equal(t, a.handler.Shutdown(t.Context()), nil)
		synctest.Sleep(33 * time.Minute)
		expect.Equal(t, s.ended.Load(), 101)
	})
	expect.Bubble(t, "an open stream is not idle", func(t *testing.T) {
		s := newShop(nil)
		a, b := replicas(t, s, s)
		w := a.session(handshake, "{}")
		changes := w.at(b).get()
		w.send("resources/subscribe", watchTerms)
		synctest.Sleep(2 * time.Hour)
		expect.Equal(t, changes.open(), true)
		w.send("ping", "{}").is(t, 200)
	})
	expect.Bubble(t, "a stream ends with its caller's credentials", func(t *testing.T) {
		w := serve(t, newShop(nil), &kedge.HTTPOptions{Auth: auth.Func(func(*http.Request) (*mcp.Caller, error) {
			return &mcp.Caller{Expires: time.Now().Add(time.Hour)}, nil
		})}).session(handshake, "{}")
		changes, listen := w.get(), w.ask("subscriptions/listen", `{"notifications":{}}`, "{}")
		synctest.Sleep(time.Hour)
		expect.Equal(t, changes.open() || listen.open(), false)
	})
	expect.Bubble(t, "caps", func(t *testing.T) {
		s := newShop(nil)
		kedge.AddTool(s.Server, mcp.Tool{Name: "hoard"}, func(ctx context.Context, _ none) (string, error) {
			return kedge.UpdateSessionValue(ctx, "hoard", func(string) string { return strings.Repeat("x", 300<<10) })
		})
		w := serve(t, s, nil).session(handshake, "{}")
		w.send("tools/call", `{"name":"hoard"}`).is(t, 200, "at most 256 KiB")
		w.ask("tools/call", callCount, "{}").is(t, 200, "has no sessions")
		for range 1024 {
			w.send("tools/call", callWait(1))
		}
		expect.Equal(t, w.send("ping", "{}").is(t, 429).header.Get("Retry-After"), "1")
		w.session(handshake, "{}").send("ping", "{}").is(t, 200)
	})
}

func TestResumption(t *testing.T) {
	start := func(t *testing.T, seconds int) (a, b web, lastEvent string) {
		s := newShop(nil)
		a, b = replicas(t, s, s)
		a = a.session(handshake, "{}")
		call := a.send("tools/call", callWaitWithProgress(seconds)).is(t, 200, "retry: 500\ndata: \n\n", `"progress":0`)
		call.hangUp()
		return a, a.at(b), call.lastEventID()
	}
	expect.Bubble(t, "goes on from the last event, on any replica", func(t *testing.T) {
		_, b, last := start(t, 4)
		synctest.Sleep(1500 * time.Millisecond)
		rest := b.with("Last-Event-ID", last).get().is(t, 200, `"progress":1`)
		synctest.Sleep(3 * time.Second)
		expect.Lacks(t, rest.is(t, 200, `"progress":1`, `"progress":2`, `"progress":3`, "waited 4").text(), `"progress":0`)
		expect.Equal(t, rest.open(), false)
	})
	expect.Bubble(t, "gives nothing to another session", func(t *testing.T) {
		_, b, last := start(t, 2)
		synctest.Sleep(3 * time.Second)
		expect.Lacks(t, b.session(handshake, "{}").with("Last-Event-ID", last).get().text(), "progress", "waited")
		b.with("Last-Event-ID", "nonsense").get().is(t, 400)
	})
	expect.Bubble(t, "fails once the events are too old", func(t *testing.T) {
		_, b, last := start(t, 2)
		synctest.Sleep(6 * time.Minute)
		expect.Equal(t, b.with("Last-Event-ID", last).get().is(t, 200, `"id":1,"error"`, "is lost").open(), false)
	})
	expect.Bubble(t, "keeps the result when notifications outgrow the budget", func(t *testing.T) {
		s := newShop(nil)
		kedge.AddTool(s.Server, mcp.Tool{Name: "chatter"}, func(ctx context.Context, _ none) (string, error) {
			for i := range 100 {
				kedge.Progress(ctx, float64(i), 0, strings.Repeat("x", 100<<10))
			}
			return "said it all", nil
		})
		w := serve(t, s, nil).session(handshake, "{}")
		_, first, _ := strings.Cut(w.send("tools/call", `{"name":"chatter","_meta":{"progressToken":1}}`).text(), "id: ")
		first, _, _ = strings.Cut(first, "\n")
		expect.Equal(t, len(w.with("Last-Event-ID", first).get().is(t, 200, "said it all").text()) < 2<<20, true)
	})
	expect.Bubble(t, "a stream of changes says what it may have missed", func(t *testing.T) {
		w := serve(t, newShop(nil), nil).session(handshake, "{}")
		w.send("resources/subscribe", watchTerms)
		w.with("Last-Event-ID", w.get().lastEventID()).get().is(t, 200, "tools/list_changed", "shop://terms")
	})
}

func TestNewerDeploy(t *testing.T) {
	expect.Bubble(t, "is announced as a stream opens, and explained in a call", func(t *testing.T) {
		newer := newShop(nil)
		kedge.AddTool(newer.Server, mcp.Tool{Name: "echo"}, func(_ context.Context, in reason) (string, error) { return in.Reason, nil })
		a, b := replicas(t, newShop(nil), newer)
		w := a.session(handshake, "{}")
		expect.Lacks(t, w.get().text(), "list_changed")
		w.at(b).get().is(t, 200, "tools/list_changed")
		w.at(b).send("tools/call", callEcho).is(t, 200, "text", "reason", "current input schema", `"isError":true`)
		w.at(b).send("tools/call", `{"name":"get_order"}`).is(t, 200, "-32602", "did you mean order")
	})
}

func TestWithoutAStore(t *testing.T) {
	expect.Bubble(t, "sessions rest on the key", func(t *testing.T) {
		s, old, next := newShop(nil), strings.Repeat("a", 32), strings.Repeat("b", 32)
		replica := func(key string) web { return serve(t, s, &kedge.HTTPOptions{Store: store.None, Key: key}) }
		a, b := replica(old), replica(next+","+old)
		expect.Lacks(t, a.post(initialize(handshake, "{}")).text(), "logging", "subscribe")
		expect.Lacks(t, a.ask("server/discover", "{}", "{}").text(), "tasks")
		w := a.session(handshake, canAnswer).at(b)
		w.send("tools/call", callEcho).is(t, 200, "hello")
		w.at(replica(next)).send("ping", "{}").is(t, 404)
		w.delete().is(t, 405)
		w.send("resources/subscribe", watchTerms).is(t, 200, "-32601")
		w.send("tools/call", callCount).is(t, 200, "needs a store")
		w.send("tools/call", callRefund).is(t, 200, "without a store")

		retry := answering(t, a.ask("tools/call", callRefund, canAnswer), callRefund)
		b.ask("tools/call", retry, canAnswer).is(t, 200, "refunded")
		synctest.Sleep(2 * time.Minute)
		b.ask("tools/call", retry, canAnswer).is(t, 200, "has expired")
	})
}

func TestLegacySSE(t *testing.T) {
	expect.Bubble(t, "takes posts on any replica", func(t *testing.T) {
		s := newShop(nil)
		a, b := replicas(t, s, s)
		stream := a.get().is(t, 200, "event: endpoint")
		_, query, _ := strings.Cut(strings.TrimSpace(stream.text()), "data: ")
		post := func(w web, body string) *reply { return w.do(http.MethodPost, query, strings.NewReader(body)) }
		post(b, initialize("2024-11-05", "{}")).is(t, 202)
		post(a, initialized).is(t, 202)
		post(b, request(1, "tools/call", callEcho)).is(t, 202)
		post(b.with("User", "other"), request(2, "ping", "{}")).is(t, 404)
		addTool(s.Server, "new")
		stream.is(t, 200, "serverInfo", "hello", "tools/list_changed")
		stream.hangUp()
		expect.Equal(t, stream.open(), false)
		post(b, initialized).is(t, 404)
	})
}

func TestTimeToAcknowledgeASubscription(t *testing.T) {
	for delay, want := range map[time.Duration]string{29 * time.Second: `"result":{}`, time.Hour: "did not acknowledge the subscription within 30s"} {
		expect.Bubble(t, delay.String(), func(t *testing.T) {
			s := kedge.NewServer("slow", "1", nil)
			kedge.AddResource(s, mcp.Resource{URI: "slow://a", Name: "a"}, func(context.Context, string) (string, error) { return "", nil })
			w := serve(t, mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
				if req.Method == mcp.MethodListen && pace.Sleep(ctx, delay) != nil {
					return nil, ctx.Err()
				}
				return s.Handle(ctx, req)
			}), nil)
			r := w.session(handshake, "{}").send("resources/subscribe", `{"uri":"slow://a"}`)
			synctest.Sleep(30 * time.Second)
			r.is(t, 200, want)
		})
	}
}
