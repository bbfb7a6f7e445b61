package upstream_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/pace"
	"github.com/kedge-mcp/kedge/internal/upstream"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

// These stand, in place of an era, for a server that has only HTTP+SSE and for
// one that ignores server/discover.
const legacy, silent = "HTTP+SSE", "silent"

// A remote is the fixture at a URL, in memory, so that tests can skip time. Like
// a process, each of its sessions has a count of its own.
type remote struct {
	spec    upstream.Spec
	events  record
	era     atomic.Value
	delay   atomic.Int64 // before it answers the request that opens an era
	down    atomic.Bool
	handler mcp.Handler
}

func newRemote(t *testing.T, era string) *remote {
	r := new(remote)
	r.era.Store(era)
	r.handler = newFixture(func(event string) { fmt.Fprintln(&r.events, event) })
	h := kedge.NewHTTPHandler(r, &kedge.HTTPOptions{LegacySSE: true, IdleTimeout: 24 * time.Hour})
	t.Cleanup(func() { _ = h.Shutdown(context.Background()) })
	r.spec = upstream.Spec{Name: "shop", URL: kedgetest.URL, Header: http.Header{"X-Key": {"ours"}}}
	r.spec.HTTPClient = kedgetest.HTTPClient(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		req.Body = io.NopCloser(bytes.NewReader(body))
		m, _ := jsonrpc.Parse(body)
		fmt.Fprintln(&r.events, req.Method, m.Method)
		expect.Equal(t, req.Header.Get("X-Key")+req.Header.Get("Authorization"), "ours")
		if m.Method == "initialize" || m.Method == mcp.MethodDiscover {
			_ = pace.Sleep(req.Context(), time.Duration(r.delay.Load()))
		}
		switch era := r.era.Load().(string); {
		case req.Context().Err() != nil:
		case era == silent && m.Method == mcp.MethodDiscover:
			<-req.Context().Done()
		case r.down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case era == legacy && req.Method == http.MethodPost && req.URL.RawQuery == "":
			w.WriteHeader(http.StatusMethodNotAllowed)
		case lacks(era, m.Method), era == handshake && req.Header.Get("Mcp-Protocol-Version") == stateless:
			w.WriteHeader(http.StatusBadRequest)
		default:
			h.ServeHTTP(w, req)
		}
	}))
	return r
}

func (r *remote) Handle(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	if req.Target() != "count" || req.Session == nil {
		return r.handler.Handle(ctx, req)
	}
	fmt.Fprintln(&r.events, req.Session.ID())
	return mcp.NewObject(mcp.ToolResult{Content: []mcp.Content{mcp.Text(fmt.Sprint(r.count(req.Session.ID())))}})
}

func (r *remote) count(event string) int { return strings.Count(r.events.String(), event+"\n") }

func (r *remote) expect(t *testing.T, event string, want int) {
	t.Helper()
	synctest.Wait()
	if got := r.count(event); got != want {
		t.Errorf("the server saw %q %d times, want %d", event, got, want)
	}
}

func (r *remote) await(t *testing.T, event string) {
	t.Helper()
	time.Sleep(time.Second)
	r.expect(t, event, 1)
}

const sessionEnded = "DELETE "

func TestEverythingCrossesToAURL(t *testing.T) {
	for _, serverEra := range []string{legacy, handshake, stateless} {
		for _, era := range eras {
			expect.Bubble(t, serverEra+"/"+era, func(t *testing.T) {
				r := newRemote(t, serverEra)
				g := newGateway(t, r.spec)
				checkEverythingCrosses(t, g, era, func(event string) { r.await(t, event) })
				if serverEra == stateless {
					checkTasks(t, g)
					return
				}
				g.connect("ada", era).expect("count", "1", "2")
				g.connect("bob", era).expect("count", "1")
			})
		}
	}
}

func TestAServerThatLosesTheStatelessEraIsIsolatedFromThenOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRemote(t, "both")
		g := newGateway(t, r.spec)
		ada, bob := g.connect("ada", stateless), g.connect("bob", stateless)
		ada.expect("era", stateless)
		r.era.Store(handshake)
		ada.expect("count", "1", "2")
		bob.expect("count", "1")
	})
}

func TestASlowServerIsToldFromASilentOne(t *testing.T) {
	for serverEra, want := range map[string]string{"both": stateless, silent: handshake} {
		expect.Bubble(t, serverEra, func(t *testing.T) {
			r := newRemote(t, serverEra)
			r.delay.Store(int64(8 * time.Second))
			newGateway(t, r.spec).connect("ada", stateless).expect("era", want)
		})
	}
}

func TestAnIdleChildIsEndedUnlessNeeded(t *testing.T) {
	const idle = time.Minute
	for need, begin := range map[string]func(c caller) (end func()){
		"a call": func(c caller) func() {
			ctx, cancel := context.WithCancel(c.t.Context())
			go func() { _, _ = c.CallTool(ctx, "wait", nil) }()
			return cancel
		},
		"a question": func(c caller) func() {
			req := &mcp.Request{Method: mcp.MethodCallTool, Params: expect.Must(mcp.NewObject(name{"greet"}))}
			req.Client.Capabilities.Elicitation = &mcp.ElicitationCapability{}
			var asked mcp.InputRequired
			expect.Must(0, expect.Must(c.Handle(c.t.Context(), req)).Decode(&asked))
			return func() {
				req.Params = asked.Answered(req.Params, mcp.Object{{Name: "question", Value: []byte(`{"action":"accept","content":{"name":"late"}}`)}})
				expect.Equal(c.t, bytes.Contains(expect.Must(c.Handle(c.t.Context(), req)).JSON(), []byte("Hi late")), true)
			}
		},
		"a subscription": func(c caller) func() {
			return expect.Must(c.Listen(c.t.Context(), mcp.Subscription{URIs: []string{noteURI}})).Close
		},
	} {
		expect.Bubble(t, need, func(t *testing.T) {
			r := newRemote(t, handshake)
			r.spec.IdleTimeout, r.spec.Revision = idle, handshake
			c := newGateway(t, r.spec).connect("ada", stateless)
			lists := expect.Must(c.Listen(t.Context(), mcp.Subscription{Tools: true})) // which needs no child
			defer lists.Close()
			c.expect("count", "1")
			end := begin(c)
			time.Sleep(5 * idle)
			end()
			time.Sleep(idle / 2)
			r.expect(t, sessionEnded, 0)
			time.Sleep(idle)
			r.expect(t, sessionEnded, 1)
			c.expect("count", "1")
			c.expect("grow", "ok")
			hears(t, lists, mcp.NotifyToolsChanged)
		})
	}
}

func TestATaskKeepsItsChild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRemote(t, stateless)
		r.spec.IdleTimeout = time.Minute
		c := newGateway(t, r.spec).connect("ada", stateless)
		task := expect.Must(c.StartTask(t.Context(), "job", nil))
		const started = "POST " + mcp.MethodListen // as each child does once
		time.Sleep(10 * time.Minute)
		expect.Must(c.WaitTask(t.Context(), task))
		r.expect(t, started, 1)
		time.Sleep(3 * time.Minute)
		c.expect("era", stateless)
		r.expect(t, started, 2)
	})
}

func TestASessionEndsWithItsChild(t *testing.T) {
	for name, connected := range map[string]bool{"left": false, "connected": true} {
		expect.Bubble(t, name, func(t *testing.T) {
			r := newRemote(t, handshake)
			r.spec.Isolation, r.spec.IdleTimeout = upstream.Session, time.Minute
			sent := new(record)
			c := newGateway(t, r.spec).connect("ada", handshake, func(o *client.Options) {
				if o.Trace = func(f client.Frame) { _, _ = sent.Write(f.Data) }; !connected {
					o.Elicit = nil // so that it opens no stream
				}
			})
			c.expect("count", "1")
			time.Sleep(10 * time.Minute)
			c.expect("count", map[bool]string{false: "1", true: "2"}[connected])
			expect.Equal(t, strings.Count(sent.String(), `"initialize"`), map[bool]int{false: 2, true: 1}[connected])
		})
	}
}

func TestAListDoesNotWaitForAColdStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRemote(t, handshake)
		r.delay.Store(int64(3 * time.Second))
		g := newGateway(t, r.spec)
		ada := g.connect("ada", handshake)
		expect.Equal(t, ada.has("grown"), false)
		ada.expect("grow", "ok") // which, at this URL, everyone sees
		time.Sleep(time.Hour)

		began := time.Now()
		bob := g.connect("bob", handshake)
		l := expect.Must(bob.Listen(t.Context(), mcp.Subscription{Tools: true}))
		defer l.Close()
		expect.Equal(t, bob.has("grown"), false)
		expect.Equal(t, time.Since(began) < time.Second, true)
		hears(t, l, mcp.NotifyToolsChanged)
		expect.Equal(t, bob.has("grown"), true)
	})
}

func TestStartingBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRemote(t, "both")
		r.down.Store(true)
		u := newGateway(t, r.spec).upstreams[0]
		list := func() error {
			_, err := u.Handle(t.Context(), &mcp.Request{Method: mcp.MethodListTools, Client: mcp.Client{Revision: handshake}})
			return err
		}
		for range 1000 {
			expect.Error(t, list(), `"shop" answered HTTP 503`)
			time.Sleep(10 * time.Millisecond)
		}
		r.expect(t, "POST initialize", 7)
		r.down.Store(false)
		time.Sleep(10 * time.Second)
		expect.Equal(t, list(), nil)
	})
}

func TestASessionWhoseChildIsGoneGets404(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRemote(t, handshake)
		r.spec.Isolation, r.spec.IdleTimeout = upstream.Session, time.Minute
		g, session := newGateway(t, r.spec), http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		post := func(message string) int {
			req := expect.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, kedgetest.URL, strings.NewReader(`{"jsonrpc":"2.0","id":1,`+message+`}`)))
			req.Header = session.Clone()
			resp, err := g.http.Do(req)
			expect.Must(0, err)
			defer resp.Body.Close()
			if id := resp.Header.Get("Mcp-Session-Id"); id != "" {
				session.Set("Mcp-Session-Id", id)
			}
			return resp.StatusCode
		}
		const call = `"method":"tools/call","params":{"name":"era"}`
		post(`"method":"initialize","params":{"protocolVersion":"` + handshake + `","capabilities":{},"clientInfo":{"name":"c","version":"1"}}`)
		expect.Equal(t, post(call), http.StatusOK)
		time.Sleep(3 * time.Minute)
		expect.Equal(t, post(call), http.StatusNotFound)
		expect.Equal(t, post(`"method":"ping"`), http.StatusNotFound)
		r.expect(t, "POST "+mcp.MethodCallTool, 1)
	})
}
