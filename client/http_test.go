package client_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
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

// callsAnswered is a server whose tool "odd" is answered by reply.
func callsAnswered(calls *record, reply func(http.ResponseWriter, *http.Request, []byte)) http.Handler {
	return plain.overHTTP(func(w http.ResponseWriter, r *http.Request, m *jsonrpc.Message) bool {
		if m.Params.Text("name") != "odd" {
			return false
		}
		calls.add("call")
		reply(w, r, m.ID)
		return true
	})
}

func TestEventsAreReadByTheStandard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := expect.Must(dial(t, callsAnswered(new(record), func(w http.ResponseWriter, r *http.Request, id []byte) {
			events(w, id, ": hello\r\rdata:\n\nevent: other\ndata: "+text("no")+"\n\nevent: message\r\ndata: {\r\ndata: "+text("ok")[1:]+"\r\n\r\n")
			<-r.Context().Done() // and the stream is never ended
		}), client.Options{}))
		expect.Equal(t, expect.Must(client.Call[string](t.Context(), c, "odd", nil)), "ok")
	})
}

func TestOneFailureFailsOneCall(t *testing.T) {
	page := func(status int, body string) func(http.ResponseWriter, *http.Request, []byte) {
		return func(w http.ResponseWriter, _ *http.Request, _ []byte) {
			w.Header().Set("Retry-After", "7")
			http.Error(w, body, status)
		}
	}
	stream := func(body string) func(http.ResponseWriter, *http.Request, []byte) {
		return func(w http.ResponseWriter, _ *http.Request, id []byte) { events(w, id, body) }
	}
	for name, c := range map[string]struct {
		reply func(http.ResponseWriter, *http.Request, []byte)
		text  string
		want  client.Error
	}{
		"503":            {page(503, "<html>busy\x1b[2J"), `busy\x1b`, client.Error{Status: 503, RetryAfter: 7 * time.Second}},
		"429":            {page(429, "slow down"), "retry after 7s", client.Error{Status: 429, RetryAfter: 7 * time.Second, SafeToRetry: true}},
		"a sign-in page": {page(200, "<html>sign in"), "sign in", client.Error{Status: 200}},
		"a long body":    {page(200, strings.Repeat("x", 5000)), "Options.MaxSize", client.Error{}},
		"a long event":   {stream("id: 1\n\ndata: " + strings.Repeat("x", 5000)), "Options.MaxSize", client.Error{}},
		"no response":    {stream(": bye\n\n"), "without a response", client.Error{}},
		"no resumption":  {stream("id: 1\n\n"), "cannot be resumed", client.Error{}},
		"a reset":        {func(http.ResponseWriter, *http.Request, []byte) { panic(http.ErrAbortHandler) }, "EOF", client.Error{}},
	} {
		expect.Bubble(t, name, func(t *testing.T) {
			calls := new(record)
			conn := expect.Must(dial(t, callsAnswered(calls, c.reply), client.Options{MaxSize: 1000}))
			_, err := conn.CallTool(t.Context(), "odd", nil)
			got := failure(t, err, c.text)
			got.Op, got.Err = "", nil
			expect.Equal(t, got, c.want)
			expect.Equal(t, strings.Contains(err.Error(), "secret"), false)
			expect.Equal(t, calls.String(), "call")
			expect.Must(conn.CallTool(t.Context(), "good", nil))
		})
	}
}

func TestAServerThatIsDownIsSafeToRetry(t *testing.T) {
	server := httptest.NewUnstartedServer(plain.overHTTP(nil))
	server.Config.SetKeepAlivesEnabled(false)
	server.Start()
	c := expect.Must(client.Dial(t.Context(), server.URL, nil))
	defer c.Close()
	server.Close()
	_, err := c.CallTool(t.Context(), "any", nil)
	expect.Equal(t, failure(t, err, "dial").SafeToRetry, true)
}

func TestAStreamIsResumed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var id []byte
		seen, start := new(record), time.Now()
		c := expect.Must(dial(t, plain.overHTTP(func(w http.ResponseWriter, r *http.Request, m *jsonrpc.Message) bool {
			switch last := r.Header.Get("Last-Event-Id"); {
			case m.Method == mcp.MethodCallTool:
				id = m.ID
				events(w, id, "id: a\nretry: 3000\ndata:\n\n")
			case r.Method != http.MethodGet:
				return false
			case seen.count("@") == 0:
				w.WriteHeader(http.StatusBadGateway)
			case last == "a":
				events(w, id, "id: b\n\nid: cut\ndata: {")
			default:
				events(w, id, "data: "+text("ok")+"\n\n")
			}
			if r.Method == http.MethodGet {
				seen.add(fmt.Sprint(r.Header.Get("Last-Event-Id"), "@", time.Since(start)))
			}
			return true
		}), client.Options{}))
		expect.Equal(t, expect.Must(client.Call[string](t.Context(), c, "any", nil)), "ok")
		expect.Equal(t, seen.String(), "a@3s a@6s b@9s")
	})
}

func TestResumptionGivesUp(t *testing.T) {
	for name, reply := range map[string]func(http.ResponseWriter){
		"down":         func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadGateway) },
		"empty":        func(w http.ResponseWriter) { events(w, nil, "") },
		"session lost": func(w http.ResponseWriter) { w.WriteHeader(http.StatusNotFound) },
	} {
		expect.Bubble(t, name, func(t *testing.T) {
			sent := new(record)
			c := expect.Must(dial(t, plain.overHTTP(func(w http.ResponseWriter, r *http.Request, m *jsonrpc.Message) bool {
				if m.Method == mcp.MethodCallTool {
					events(w, nil, "id: a\n\n")
				} else if r.Method == http.MethodGet {
					reply(w)
				}
				return m.Method == mcp.MethodCallTool || r.Method == http.MethodGet
			}), client.Options{Trace: sent.trace}))
			_, err := c.CallTool(t.Context(), "any", nil)
			expect.Equal(t, failure(t, err, "without a response").SafeToRetry, false)
			expect.Equal(t, sent.count(mcp.MethodCallTool), 1)
		})
	}
}

func TestRedirectsStayWithinTheOrigin(t *testing.T) {
	for to, followed := range map[string]bool{"/moved": true, "http://localhost:81/moved": false, "http://sub.localhost/moved": false} {
		expect.Bubble(t, to, func(t *testing.T) {
			keys := new(record)
			_, err := dial(t, plain.overHTTP(func(w http.ResponseWriter, r *http.Request, _ *jsonrpc.Message) bool {
				if r.URL.Path == "/moved" {
					keys.add(r.Header.Get("X-Api-Key"))
					return false
				}
				http.Redirect(w, r, to, http.StatusTemporaryRedirect)
				return true
			}), client.Options{Header: http.Header{"x-api-key": {"k"}}})
			expect.Equal(t, keys.count("k") > 0, followed)
			expect.Equal(t, err == nil, followed)
		})
	}
}

func TestARedirectLoopIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := dial(t, plain.overHTTP(func(w http.ResponseWriter, r *http.Request, _ *jsonrpc.Message) bool {
			http.Redirect(w, r, "/again", http.StatusTemporaryRedirect)
			return true
		}), client.Options{})
		expect.Error(t, err, "redirected 10 times")
	})
}

func TestCloseEndsTheSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, ended := newShop(nil), new(record)
		s.OnSessionEnd(func(context.Context) { ended.add("ended") })
		expect.Equal(t, kedgetest.Connect(t, s, &client.Options{Revision: handshake}).Close(), nil)
		synctest.Wait()
		expect.Equal(t, ended.String(), "ended")
	})
}

func TestALostSessionIsReplacedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, sent, logs := new(deployment), new(record), new(record)
		d.start(t, newShop(nil))
		c := expect.Must(dial(t, d, client.Options{Revision: handshake, Trace: sent.trace, LogLevel: mcp.LevelError, OnNotify: func(n mcp.Notification) {
			logs.add(n.Params.Text("data"))
		}}))
		d.start(t, newShop(nil))
		var calls sync.WaitGroup
		for range 20 {
			calls.Go(func() { expect.Must(c.CallTool(t.Context(), "work", nil)) })
		}
		calls.Wait()
		expect.Equal(t, sent.count("notifications/initialized"), 2)
		expect.Equal(t, logs.count("grave"), 20)
	})
}

func TestASessionLostWithA400IsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent := new(record)
		c := expect.Must(dial(t, callsAnswered(new(record), func(w http.ResponseWriter, _ *http.Request, id []byte) {
			if sent.count("notifications/initialized") == 1 {
				http.Error(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"No valid session ID"}}`, http.StatusBadRequest)
			} else {
				events(w, id, "data: "+text("ok")+"\n\n")
			}
		}), client.Options{Trace: sent.trace}))
		expect.Equal(t, expect.Must(client.Call[string](t.Context(), c, "odd", nil)), "ok")
	})
}

func TestARollbackToTheHandshakeEra(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent := new(record)
		c := expect.Must(dial(t, on(mcp.MethodDiscover, discovered).overHTTP(func(w http.ResponseWriter, r *http.Request, _ *jsonrpc.Message) bool {
			refuse := sent.count(mcp.MethodCallTool) > 0 && r.Header.Get("Mcp-Protocol-Version") == stateless
			if refuse {
				http.Error(w, "unsupported protocol version", http.StatusBadRequest)
			}
			return refuse
		}), client.Options{Trace: sent.trace}))
		expect.Equal(t, c.Revision(), stateless)
		expect.Must(c.CallTool(t.Context(), "any", nil))
		expect.Equal(t, c.Revision(), handshake)
	})
}

func TestOneRefusedRequestIsNoRollback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent, start := new(record), time.Now()
		c := expect.Must(dial(t, on(mcp.MethodDiscover, discovered).overHTTP(func(w http.ResponseWriter, _ *http.Request, m *jsonrpc.Message) bool {
			if m.Method == mcp.MethodCallTool {
				http.Error(w, "header too large", http.StatusBadRequest)
			}
			return m.Method == mcp.MethodCallTool
		}), client.Options{Trace: sent.trace}))
		for range 5 {
			_, err := c.CallTool(t.Context(), "any", nil)
			expect.Equal(t, failure(t, err, "too large").Status, http.StatusBadRequest)
		}
		expect.Equal(t, sent.count(mcp.MethodCallTool), 5)
		expect.Equal(t, time.Since(start), 0)
	})
}

func addRouted(s *shop) {
	schema := `{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`
	kedge.AddTool(s.Server, mcp.Tool{Name: "routed", InputSchema: []byte(schema)}, func(ctx context.Context, _ map[string]string) (string, error) {
		return kedge.RequestFrom(ctx).Header.Get("Mcp-Param-Region"), nil
	})
}

func TestHeaderArgumentsAreLearned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, sent := newShop(nil), new(record)
		addRouted(s)
		c := kedgetest.Connect(t, s, &client.Options{Trace: sent.trace})
		expect.Equal(t, expect.Must(client.Call[string](t.Context(), c, "routed", object(`{"region":"west"}`))), "west")
		expect.Equal(t, expect.Must(client.Call[string](t.Context(), c, "routed", object(`{"region":"a\r\nb"}`))), "=?base64?YQ0KYg==?=")
		expect.Equal(t, sent.String(), "server/discover tools/call tools/list tools/call tools/call")
	})
}
