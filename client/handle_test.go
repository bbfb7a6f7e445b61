package client_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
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

var forms = mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapability{}}

// everyProxy runs test for each pairing of eras and transports. It gets the
// server behind the proxy, and a way to connect to the proxy.
func everyProxy(t *testing.T, test func(*testing.T, *shop, func(*client.Options) *client.Client)) {
	wires := []kedgetest.Wire{
		{Transport: kedgetest.HTTP, Revision: stateless}, {Transport: kedgetest.HTTP, Revision: handshake},
		{Transport: kedgetest.Stdio, Revision: stateless}, {Transport: kedgetest.Stdio, Revision: handshake},
	}
	for _, front := range wires {
		for _, back := range wires {
			expect.Bubble(t, fmt.Sprint(front, back), func(t *testing.T) {
				s := newShop(nil)
				proxy := back.Connect(t, s, &client.Options{Capabilities: &forms})
				test(t, s, func(opts *client.Options) *client.Client { return front.Connect(t, proxy, opts) })
			})
		}
	}
}

func TestProxy(t *testing.T) {
	everyProxy(t, func(t *testing.T, s *shop, connect func(*client.Options) *client.Client) {
		heard := new(record)
		c := connect(&client.Options{Elicit: answerAs("Ada"), LogLevel: mcp.LevelInfo, OnNotify: func(n mcp.Notification) {
			heard.add(n.Method + n.Params.Text("data"))
		}})
		ctx := client.WithProgress(t.Context(), func(p mcp.Progress) { heard.add(fmt.Sprint(p.Progress)) })
		expect.Equal(t, c.Discovery().Info().Name, "shop")
		expect.Equal(t, toolNames(c.Tools(ctx)), "add fail greet wait work")
		expect.Equal(t, expect.Must(client.Call[sum](ctx, c, "add", pair{9007199254740995, 0})).Sum, 9007199254740995)
		expect.Must(c.CallTool(ctx, "work", nil))
		expect.Equal(t, heard.String(), "1 2 3 notifications/messagegrave notifications/shop/bell")
		expect.Equal(t, expect.Must(client.Call[string](ctx, c, "greet", nil)), "Dr Ada")
		expect.Equal(t, s.greeted.Load(), 1)
		_, err := c.ReadResource(ctx, "shop://none")
		expect.Equal(t, code(err), mcp.CodeInvalidParams)
		addRouted(s)
		expect.Must(client.Call[string](ctx, c, "routed", object(`{"region":"west"}`)))

		_, err = client.Call[string](ctx, connect(nil), "greet", nil)
		expect.Equal(t, err != nil, true) // this caller cannot be asked
	})
}

func TestProxyCarriesChangesAndCancellation(t *testing.T) {
	everyProxy(t, func(t *testing.T, s *shop, connect func(*client.Options) *client.Client) {
		c := connect(nil)
		l := expect.Must(c.Listen(t.Context(), stock))
		s.ResourceUpdated("shop://stock")
		expect.Equal(t, changes(l), []client.Change{stockChange})
		s.RemoveTool("add")
		expect.Equal(t, changes(l), []client.Change{toolsChange})

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := c.CallTool(ctx, "wait", nil)
		failure(t, err, "deadline")
		synctest.Wait()
		expect.Equal(t, s.cancelled.Load(), 1)
	})
}

func toolCall(name string) *mcp.Request {
	return &mcp.Request{Method: mcp.MethodCallTool, Params: object(`{"name":"` + name + `"}`), Client: mcp.Client{Capabilities: forms}}
}

func TestHandleSwapsTokensAndPassesMeta(t *testing.T) {
	everyWire(t, func(t *testing.T, w kedgetest.Wire) {
		s, tokens := newShop(nil), new(sync.Map)
		s.tool("meta", func(ctx context.Context) (string, error) {
			meta := kedge.RequestFrom(ctx).Meta
			_, taken := tokens.LoadOrStore(string(meta.Get(mcp.MetaProgressToken)), true)
			kedge.Progress(ctx, 1, 0, fmt.Sprint(meta.Text("trace"), taken))
			return "", nil
		})
		c := w.Connect(t, s, nil)
		for range 2 {
			req, heard := toolCall("meta"), new(record)
			req.Meta = object(`{"progressToken":0,"trace":"t"}`)
			req.OnNotify = func(n mcp.Notification) error {
				heard.add(string(n.Params.Get(mcp.MetaProgressToken)) + n.Params.Text("message"))
				return nil
			}
			expect.Must(c.Handle(t.Context(), req))
			expect.Equal(t, heard.String(), "0tfalse")
		}
	})
}

func TestHandleListensWithoutSubscriptionIDs(t *testing.T) {
	everyWire(t, func(t *testing.T, w kedgetest.Wire) {
		s, heard := newShop(nil), new(record)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		time.AfterFunc(time.Second, func() { s.RemoveTool("add") })
		_, err := w.Connect(t, s, nil).Handle(ctx, &mcp.Request{
			Method: mcp.MethodListen, Params: object(`{"notifications":{"toolsListChanged":true}}`),
			OnNotify: func(n mcp.Notification) error {
				heard.add(n.Method + string(n.Params.JSON()))
				return nil
			},
		})
		failure(t, err, "deadline")
		expect.Equal(t, heard.String(), mcp.NotifyAcknowledged+`{"notifications":{"toolsListChanged":true}} `+mcp.NotifyToolsChanged+"{}")
	})
}

// retry returns req with an answer to each question in result.
func retry(req *mcp.Request, result mcp.Object, answer string) *mcp.Request {
	var in mcp.InputRequired
	_ = result.Decode(&in)
	var answers mcp.Object
	for key := range in.Requests {
		answers = answers.With(key, []byte(answer))
	}
	next := *req
	next.Params = in.Answered(req.Params, answers)
	return &next
}

const ada = `{"action":"accept","content":{"name":"Ada"}}`

func TestAParkedCallIsResumedOnce(t *testing.T) {
	for _, transport := range []kedgetest.Transport{kedgetest.HTTP, kedgetest.Stdio} {
		expect.Bubble(t, string(transport), func(t *testing.T) {
			sent := new(record)
			c := kedgetest.Wire{Transport: transport, Revision: handshake}.Connect(t, newShop(nil), &client.Options{Capabilities: &forms, Trace: sent.trace})
			req := toolCall("greet")
			ctx, cancel := context.WithCancel(t.Context())
			asked := expect.Must(c.Handle(ctx, req))
			cancel()
			asked = expect.Must(c.Handle(t.Context(), retry(req, asked, "null")))
			expect.Equal(t, mcp.NeedsInput(asked), true)

			stranger := retry(req, asked, ada)
			stranger.Caller = &mcp.Caller{Subject: "eve"}
			_, err := c.Handle(t.Context(), stranger)
			expect.Equal(t, code(err), mcp.CodeInvalidParams)
			expect.Equal(t, strings.Contains(string(expect.Must(c.Handle(t.Context(), retry(req, asked, ada))).JSON()), "Dr Ada"), true)
			_, err = c.Handle(t.Context(), retry(req, asked, ada))
			expect.Equal(t, code(err), mcp.CodeInvalidParams)
			expect.Equal(t, sent.count(mcp.MethodCallTool), 1)
		})
	}
}

type session struct {
	mcp.Session
	id string
}

func (s session) ID() string { return s.id }

func TestAParkedCallIsGivenUp(t *testing.T) {
	for name, end := range map[string]func(*client.Client){
		"on expiry": func(*client.Client) { time.Sleep(11 * time.Minute) },
		"with its session": func(c *client.Client) {
			expect.Must(c.Handle(context.Background(), &mcp.Request{Method: mcp.NotifySessionEnded, Session: session{id: "a"}}))
		},
	} {
		expect.Bubble(t, name, func(t *testing.T) {
			sent := new(record)
			c := on(mcp.MethodCallTool, `{"jsonrpc":"2.0","id":"q","method":"elicitation/create"}`).client(t, &client.Options{Capabilities: &forms, Trace: sent.trace})
			req := toolCall("any")
			req.Session = session{id: "a"}
			asked := expect.Must(c.Handle(t.Context(), req))
			end(c)
			_, err := c.Handle(t.Context(), retry(req, asked, ada))
			expect.Equal(t, code(err), mcp.CodeInvalidParams)
			synctest.Wait()
			expect.Equal(t, strings.HasSuffix(sent.String(), "initialized tools/call notifications/cancelled"), true)
		})
	}
}

func TestAQuestionIsCarriedOnlyIfItsOwnerIsCertain(t *testing.T) {
	for name, c := range map[string]struct {
		transport     kedgetest.Transport
		other, asking mcp.Session
		carried       bool
	}{
		"one session":       {kedgetest.Stdio, session{id: "a"}, session{id: "a"}, true},
		"two sessions":      {kedgetest.Stdio, session{id: "a"}, session{id: "b"}, false},
		"no sessions":       {kedgetest.Stdio, nil, nil, false},
		"on its own stream": {kedgetest.HTTP, session{id: "a"}, session{id: "b"}, true},
	} {
		expect.Bubble(t, name, func(t *testing.T) {
			conn := kedgetest.Wire{Transport: c.transport, Revision: handshake}.Connect(t, newShop(nil), &client.Options{Capabilities: &forms})
			other, asking := toolCall("wait"), toolCall("greet")
			other.Session, asking.Session = c.other, c.asking
			time.AfterFunc(time.Second, func() {
				result, _ := conn.Handle(t.Context(), asking)
				expect.Equal(t, mcp.NeedsInput(result), c.carried)
			})
			expect.Equal(t, mcp.NeedsInput(expect.Must(conn.Handle(t.Context(), other))), false)
		})
	}
}

func TestAnUnansweredQuestionHoldsUpOnlyOtherCallers(t *testing.T) {
	for subject, carried := range map[string]bool{"ada": true, "bob": false} {
		expect.Bubble(t, subject, func(t *testing.T) {
			conn := kedgetest.Wire{Transport: kedgetest.Stdio, Revision: handshake}.Connect(t, newShop(nil), &client.Options{Capabilities: &forms})
			left, next := toolCall("greet"), toolCall("greet")
			left.Caller, next.Caller = &mcp.Caller{Subject: "ada"}, &mcp.Caller{Subject: subject}
			expect.Equal(t, mcp.NeedsInput(expect.Must(conn.Handle(t.Context(), left))), true)
			expect.Equal(t, mcp.NeedsInput(expect.Must(conn.Handle(t.Context(), next))), carried)
		})
	}
}

func TestHandleKeepsWhatItDoesNotKnow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := script(func(m *jsonrpc.Message) string {
			return on(mcp.MethodCallTool, result(`"odd":1.50,"content":[{"type":"new"}]`))(m) + on(mcp.MethodReadResource, rpcError(-32002, "null"))(m)
		}).client(t, nil)
		expect.Equal(t, string(expect.Must(c.Handle(t.Context(), toolCall("any"))).JSON()), `{"odd":1.50,"content":[{"type":"new"}]}`)
		_, err := c.Handle(t.Context(), &mcp.Request{Method: mcp.MethodReadResource, Params: object(`{"uri":"a:b"}`)})
		expect.Equal(t, err, error(mcp.ResourceNotFound("a:b")))
	})
}
