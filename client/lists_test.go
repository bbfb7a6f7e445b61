package client_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

const toolsChanged = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`

var (
	stock       = mcp.Subscription{Tools: true, URIs: []string{"shop://stock"}}
	stockChange = client.Change{Method: mcp.NotifyResourceUpdated, URI: "shop://stock"}
	toolsChange = client.Change{Method: mcp.NotifyToolsChanged}
)

func missed(changes ...client.Change) []client.Change {
	for i := range changes {
		changes[i].Missed = true
	}
	return changes
}

func TestCursors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := script(func(m *jsonrpc.Message) string {
			page := map[string]string{``: `"a"}],"nextCursor":""`, `""`: `"b"}],"nextCursor":"x"`, `"x"`: `"c"}],"nextCursor":""`}
			return on(mcp.MethodListTools, result(`"tools":[{"inputSchema":{},"name":`+page[string(m.Params.Get("cursor"))]))(m)
		}).client(t, nil)
		expect.Equal(t, toolNames(c.Tools(t.Context())), "a b c")
	})
}

func TestAnUnusableToolIsLeftOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tools := result(`"tools":[{"name":"a","inputSchema":{}},7,{"name":"b"},{"inputSchema":{}},{"name":"c","inputSchema":{},"title":1},` +
			`{"name":"d","inputSchema":{"properties":{"p":{"type":"string","x-mcp-header":"a b"}}}},{"name":"e","inputSchema":{}}]`)
		s := script(func(m *jsonrpc.Message) string {
			return on(mcp.MethodDiscover, discovered)(m) + on(mcp.MethodListTools, tools)(m)
		})
		expect.Equal(t, toolNames(s.client(t, nil).Tools(t.Context())), "a d e")
		expect.Equal(t, toolNames(expect.Must(dial(t, s.overHTTP(nil), client.Options{})).Tools(t.Context())), "a e")
	})
}

func TestListsAreKeptUntilStaleOrChanged(t *testing.T) {
	everyWire(t, func(t *testing.T, w kedgetest.Wire) {
		s, sent := newShop(&kedge.ServerOptions{ListTTL: time.Hour}), new(record)
		c := w.Connect(t, s, &client.Options{Trace: sent.trace})
		fetches := func(want string) int {
			before := sent.count(mcp.MethodListTools)
			expect.Equal(t, toolNames(c.Tools(t.Context())), want)
			return sent.count(mcp.MethodListTools) - before
		}
		fetches("add fail greet wait work")
		expect.Equal(t, fetches("add fail greet wait work") == 0, w.Stateless()) // the other era has no ttlMs
		s.RemoveTool("fail")
		time.Sleep(time.Minute)
		expect.Equal(t, fetches("add greet wait work"), 1)
		time.Sleep(time.Hour)
		expect.Equal(t, fetches("add greet wait work"), 1)
	})
}

func TestAListThatChangedOnItsWayIsNotKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent := new(record)
		c := on(mcp.MethodListTools, toolsChanged+"\n"+result(`"tools":[],"ttlMs":1e30`)).client(t, &client.Options{Trace: sent.trace})
		toolNames(c.Tools(t.Context()))
		before := sent.count(mcp.MethodListTools)
		toolNames(c.Tools(t.Context()))
		expect.Equal(t, sent.count(mcp.MethodListTools), before+1)
	})
}

func TestListen(t *testing.T) {
	everyWire(t, func(t *testing.T, w kedgetest.Wire) {
		s, sent := newShop(nil), new(record)
		c := w.Connect(t, s, &client.Options{Trace: sent.trace})
		all := expect.Must(c.Listen(t.Context(), mcp.Subscription{Tools: true, Prompts: true, URIs: stock.URIs}))
		one := expect.Must(c.Listen(t.Context(), mcp.Subscription{URIs: stock.URIs}))
		expect.Equal(t, all.Accepted, stock)
		for i := range 500 {
			s.tool(fmt.Sprint("t", i), s.wait)
		}
		time.Sleep(time.Minute)
		expect.Equal(t, changes(all), []client.Change{toolsChange})
		all.Close()
		synctest.Wait()
		s.ResourceUpdated("shop://stock")
		expect.Equal(t, changes(one), []client.Change{stockChange})
		one.Close()
		synctest.Wait()
		if !w.Stateless() {
			expect.Equal(t, [2]int{sent.count("resources/subscribe"), sent.count("resources/unsubscribe")}, [2]int{1, 1})
		}
	})
}

func TestAServerThatNotifiesAfterEveryList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := on(mcp.MethodListTools, result(`"tools":[]`)+"\n"+toolsChanged).client(t, nil)
		l := expect.Must(c.Listen(t.Context(), mcp.Subscription{Tools: true}))
		start := time.Now()
		for range 11 {
			toolNames(c.Tools(t.Context()))
			expect.Must(l.Next(t.Context()))
		}
		expect.Equal(t, time.Since(start), time.Second)
	})
}

func TestTooManyChangesBecomeMissedOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server, _ := plain.connect(t, nil)
		l := expect.Must(c.Listen(t.Context(), stock))
		for i := range 1002 {
			expect.Must(fmt.Fprintf(server, `{"jsonrpc":"2.0","method":"notifications/resources/updated","params":{"uri":"shop://stock/%d"}}`+"\n", i))
		}
		synctest.Wait()
		expect.Equal(t, changes(l), missed(toolsChange, stockChange))
	})
}

func TestListenSurvivesARestart(t *testing.T) {
	for _, revision := range []string{stateless, handshake} {
		expect.Bubble(t, revision, func(t *testing.T) {
			d, s := new(deployment), newShop(nil)
			d.start(t, newShop(nil))
			l := expect.Must(expect.Must(dial(t, d, client.Options{Revision: revision})).Listen(t.Context(), stock))
			d.start(t, nil)
			expect.Equal(t, changes(l), nil)
			d.start(t, s)
			expect.Equal(t, changes(l), missed(toolsChange, stockChange))
			s.ResourceUpdated("shop://stock")
			expect.Equal(t, changes(l), []client.Change{stockChange})
		})
	}
}

func TestASubscriptionThatTheServerCancelsIsRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent := new(record)
		c := script(func(m *jsonrpc.Message) string {
			reply := `{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged",` +
				`"params":{"_meta":{"io.modelcontextprotocol/subscriptionId":$ID},"notifications":{"toolsListChanged":true}}}`
			if sent.count(mcp.MethodListen) == 1 {
				reply += "\n" + `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":$ID}}`
			}
			return on(mcp.MethodDiscover, discovered)(m) + on(mcp.MethodListen, reply)(m)
		}).client(t, &client.Options{Trace: sent.trace})
		expect.Equal(t, changes(expect.Must(c.Listen(t.Context(), stock))), missed(toolsChange))
	})
}

func TestASubscriptionThatNeverTakesEffect(t *testing.T) {
	for want, reply := range map[string]string{"did not acknowledge": silence, "listen: no": rpcError(mcp.CodeMethodNotFound, "null")} {
		expect.Bubble(t, want, func(t *testing.T) {
			_, err := script(func(m *jsonrpc.Message) string {
				return on(mcp.MethodDiscover, discovered)(m) + on(mcp.MethodListen, reply)(m)
			}).client(t, nil).Listen(t.Context(), stock)
			failure(t, err, want)
		})
	}
}

func TestTheSessionStreamSaysWhenItCouldNotResume(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ids, next := new(record), make(chan int)
		c := expect.Must(dial(t, plain.overHTTP(func(w http.ResponseWriter, r *http.Request, _ *jsonrpc.Message) bool {
			if r.Method != http.MethodGet {
				return false
			}
			ids.add("(" + r.Header.Get("Last-Event-Id") + ")")
			switch ids.count("(") {
			case 3:
				w.WriteHeader(http.StatusGone)
			case 1, 2, 4:
				events(w, nil, "id: a\n\n")
				<-next
			default:
				w.WriteHeader(http.StatusUnauthorized)
			}
			return true
		}), client.Options{}))
		l := expect.Must(c.Listen(t.Context(), mcp.Subscription{Tools: true}))
		next <- 0
		expect.Equal(t, changes(l), nil)
		next <- 0
		expect.Equal(t, changes(l), missed(toolsChange))
		expect.Equal(t, ids.String(), "() (a) (a) ()")
		next <- 0
		_, err := l.Next(t.Context())
		expect.Equal(t, failure(t, err, "401").Status, http.StatusUnauthorized)
	})
}

func TestAServerWithNoStreamIsNotSaidToAnnounce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		l := expect.Must(expect.Must(dial(t, plain.overHTTP(nil), client.Options{})).Listen(ctx, stock))
		expect.Equal(t, l.Accepted, mcp.Subscription{})
		cancel()
		_, err := l.Next(t.Context())
		failure(t, err, "canceled")
	})
}
