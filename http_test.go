package kedge_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/mcp"
	"github.com/kedge-mcp/kedge/store"
)

func TestReplyTakesAFormThatIsAccepted(t *testing.T) {
	const plain, stream = "application/json", "text/event-stream"
	for accept, want := range map[string][2]string{ // without progress, and with
		"":                           {plain, stream},
		"*/*":                        {plain, stream},
		plain + "," + stream:         {plain, stream},
		"Application/JSON":           {plain, plain},
		stream:                       {stream, stream},
		"*/*, " + stream + "; q=0.0": {plain, plain},
	} {
		expect.Bubble(t, accept, func(t *testing.T) {
			w := serve(t, newShop(nil), nil).with("Accept", accept).session(handshake, "{}")
			for i, params := range []string{callWait(1), callWaitWithProgress(1)} {
				r := w.send("tools/call", params)
				synctest.Sleep(time.Second)
				expect.Equal(t, r.is(t, 200, "waited 1").header.Get("Content-Type"), want[i])
			}
		})
	}
}

func TestHTTPRefusals(t *testing.T) {
	expect.Bubble(t, "each names its cure", func(t *testing.T) {
		w := serve(t, newShop(nil), &kedge.HTTPOptions{MaxBodyBytes: 1000})
		w.with("Accept", "text/html").post(initialized).is(t, 406, "Accept")
		w.with("Content-Type", "text/plain").post(initialized).is(t, 415, "Content-Type")
		w.get().is(t, 405, "POST")
		w.do(http.MethodPut, "", nil).is(t, 405, "POST")
		w.post(strings.Repeat(" ", 1001)).is(t, 413, "MaxBodyBytes")
		w.do(http.MethodPost, "", io.MultiReader(strings.NewReader(strings.Repeat(" ", 1001)))).is(t, 413, "MaxBodyBytes")
		w.session(handshake, "{}").with("Mcp-Protocol-Version", "1.0").send("ping", "{}").is(t, 400, "unknown revision")
		w.session(handshake, canAnswer).with("Accept", "application/json").send("tools/call", callRefund).is(t, 200, "must accept text/event-stream", `"isError":true`)
	})
}

func TestHostAndOrigin(t *testing.T) {
	server := httptest.NewServer(kedge.NewHTTPHandler(newShop(nil), &kedge.HTTPOptions{
		PublicURL: "https://MCP.example.com/mcp", AllowedHosts: []string{"proxy"}, AllowedOrigins: []string{"https://app.example.com:443"},
	}))
	defer server.Close()
	for _, c := range []struct{ host, origin, refusal string }{
		{"localhost:1", "", ""},
		{"[::1]:1", "http://localhost:6274", ""},
		{"mcp.example.com", "https://mcp.example.com", ""},
		{"PROXY:8080", "https://app.example.com", ""},
		{"other.example.com", "", "AllowedHosts"},
		{"localhost.example.com", "", "AllowedHosts"},
		{"localhost", "https://other.example.com", "AllowedOrigins"},
		{"localhost", "null", "AllowedOrigins"},
		{"mcp.example.com", "http://app.example.com", "AllowedOrigins"},
		{"mcp.example.com", "http://localhost", "AllowedOrigins"},
	} {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, strings.NewReader(initialized))
		if req.Host = c.host; c.origin != "" {
			req.Header.Set("Origin", c.origin)
		}
		resp, err := server.Client().Do(req)
		expect.Equal(t, err, nil)
		body, _ := io.ReadAll(resp.Body)
		_ = resp.Body.Close()
		if refused := resp.StatusCode == http.StatusForbidden; refused != (c.refusal != "") || !strings.Contains(string(body), c.refusal) {
			t.Errorf("%+v: got %s %s", c, resp.Status, body)
		}
	}
}

func TestMirroredHeaders(t *testing.T) {
	type query struct {
		Region string `json:"region,omitempty" header:"Region"`
	}
	expect.Bubble(t, "must agree with the body", func(t *testing.T) {
		s := newShop(nil)
		kedge.AddTool(s.Server, mcp.Tool{Name: "find"}, func(ctx context.Context, in query) (string, error) {
			return "in " + in.Region + kedge.RequestFrom(ctx).Header.Get("Authorization"), nil
		})
		w := serve(t, s, nil).with("Authorization", "secret")
		const zurich = `{"name":"find","arguments":{"region":"Zürich"}}`
		w.with("Mcp-Param-Region", "=?base64?WsO8cmljaA==?=").ask("tools/call", zurich, "{}").is(t, 200, `"in Zürich"`)
		w.with("Mcp-Param-Region", "Bern").ask("tools/call", zurich, "{}").is(t, 400, "-32020")
		w.with("Mcp-Param-Region", "Bern").ask("tools/call", `{"name":"find"}`, "{}").is(t, 400, "-32020")
		w.ask("tools/call", zurich, "{}").is(t, 400, "-32020")
		w.ask("tools/call", `{"name":"find","arguments":"{\"region\":\"Bern\"}"}`, "{}").is(t, 400, "within a string")
		w.session(handshake, "{}").send("tools/call", zurich).is(t, 200, "in Zürich")

		w = w.with("Mcp-Protocol-Version", stateless, "Mcp-Method", "tools/call", "Mcp-Name", "echo")
		w.send("tools/call", withMeta(callEcho, "{}")).is(t, 200, "hello")
		for _, name := range []string{"Mcp-Protocol-Version", "Mcp-Method", "Mcp-Name"} {
			w.with(name, "").send("tools/call", withMeta(callEcho, "{}")).is(t, 400, "-32020", name)
			w.with(name, "other").send("tools/call", withMeta(callEcho, "{}")).is(t, 400, "-32020", name)
		}
	})
}

func TestQuietStream(t *testing.T) {
	expect.Bubble(t, "gets comments", func(t *testing.T) {
		r := serve(t, newShop(nil), nil).session(handshake, "{}").get().is(t, 200)
		expect.Equal(t, r.header.Get("X-Accel-Buffering"), "no")
		expect.Equal(t, strings.Count(r.text(), ":\n\n"), 1)
		synctest.Sleep(31 * time.Second)
		expect.Equal(t, strings.Count(r.text(), ":\n\n"), 3)
		expect.Lacks(t, r.text(), "data:")
	})
}

func TestDroppedConnection(t *testing.T) {
	expect.Bubble(t, "cancels in the stateless era only", func(t *testing.T) {
		s := newShop(nil)
		w := serve(t, s, nil)
		w.session(handshake, "{}").send("tools/call", callWait(5)).hangUp()
		synctest.Sleep(10 * time.Second)
		expect.Equal(t, s.cancelled.Load(), 0)
		r := w.ask("tools/call", callWaitWithProgress(5), "{}")
		r.hangUp()
		expect.Lacks(t, r.text(), "after the end")
		expect.Equal(t, s.cancelled.Load(), 1)
	})
}

func TestShutdown(t *testing.T) {
	expect.Bubble(t, "streams close, and calls drain to a deadline", func(t *testing.T) {
		s := newShop(nil)
		w := serve(t, s, nil).session(handshake, "{}")
		changes, listen := w.get(), w.ask("subscriptions/listen", `{"notifications":{"toolsListChanged":true}}`, "{}")
		short, long := w.send("tools/call", callWait(3)), w.send("tools/call", callWait(60))
		kedge.AddTool(s.Server, mcp.Tool{Name: "hang"}, func(ctx context.Context, _ none) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		})
		hung := w.send("tools/call", `{"name":"hang"}`)
		expect.Equal(t, w.handler.Ready(), nil)

		w.handler.Drain()
		expect.Equal(t, w.handler.Ready() != nil, true)
		expect.Equal(t, changes.open() || listen.open(), false)
		listen.is(t, 200, `"id":1,"result"`, "serverInfo", "subscriptionId")
		w.get().is(t, 503)
		w.send("tools/call", callEcho).is(t, 200, "hello")

		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		expect.Equal(t, errors.Is(w.handler.Shutdown(ctx), context.DeadlineExceeded), true)
		short.is(t, 200, "waited 3")
		expect.Equal(t, long.open(), false)
		hung.is(t, 200, "may have had its effect")
		expect.Equal(t, s.cancelled.Load(), 1)
	})
}

func TestInvalidOptionsAreNamed(t *testing.T) {
	for want, opts := range map[string]kedge.HTTPOptions{
		"needs at least 32":      {Key: strings.Repeat("k", 32) + ",short"},
		"need a key":             {Store: store.None},
		"needs a scheme":         {PublicURL: "mcp.example.com"},
		"must be a bare name":    {AllowedHosts: []string{"https://mcp.example.com"}},
		"has a wildcard":         {AllowedOrigins: []string{"https://*.example.com"}},
		"durations cannot be ne": {IdleTimeout: -1},
	} {
		if err := opts.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSlowBody(t *testing.T) {
	post := func(t *testing.T, readTimeout, pause time.Duration) (status int, took time.Duration) {
		server := httptest.NewTestServer(t, kedge.NewHTTPHandler(newShop(nil), nil))
		server.Config.ReadTimeout = readTimeout
		body, sender := io.Pipe()
		rest := time.AfterFunc(pause, func() {
			_, _ = io.WriteString(sender, initialized)
			_ = sender.Close()
		})
		defer rest.Stop()
		defer sender.Close()
		req, start := expect.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost/mcp", body)), time.Now()
		resp, err := server.Client().Do(req)
		expect.Equal(t, err, nil)
		defer resp.Body.Close()
		return resp.StatusCode, time.Since(start)
	}
	expect.Bubble(t, "is cut off after a minute", func(t *testing.T) {
		status, took := post(t, 0, time.Hour)
		expect.Equal(t, status, http.StatusBadRequest)
		expect.Equal(t, took, time.Minute)
	})
	expect.Bubble(t, "may take less", func(t *testing.T) {
		status, _ := post(t, 0, 50*time.Second)
		expect.Equal(t, status, http.StatusAccepted)
	})
	expect.Bubble(t, "has the server's own time, if it sets one", func(t *testing.T) {
		status, _ := post(t, time.Hour, 10*time.Minute)
		expect.Equal(t, status, http.StatusAccepted)
	})
}
