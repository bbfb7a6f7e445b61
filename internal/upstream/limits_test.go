package upstream_test

import (
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/upstream"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

func callBy(subject, tool string) *mcp.Request {
	return &mcp.Request{
		Method: mcp.MethodCallTool, Params: expect.Must(mcp.NewObject(name{tool})),
		Caller: &mcp.Caller{Subject: subject}, Client: mcp.Client{Revision: handshake}, Local: true,
	}
}

// A deadLine never answers a request.
type deadLine struct{ requests atomic.Int32 }

func (d *deadLine) RoundTrip(r *http.Request) (*http.Response, error) {
	d.requests.Add(1)
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestSessionsWithAURLAreCapped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		line := new(deadLine) // a session counts from when it is asked for
		u := newGateway(t, upstream.Spec{Name: "shop", URL: kedgetest.URL, HTTPClient: &http.Client{Transport: line}}).upstreams[0]
		for i := range 1024 {
			go func() { _, _ = u.Handle(t.Context(), callBy(strconv.Itoa(i), "count")) }()
		}
		synctest.Wait()
		expect.Equal(t, line.requests.Load(), 1024)
		_, err := u.Handle(t.Context(), callBy("late", "count"))
		expect.Error(t, err, "has 1024 children, which is the limit")
	})
}

func TestTimeForAChildToStart(t *testing.T) {
	for _, delay := range []time.Duration{119 * time.Second, 121 * time.Second} {
		expect.Bubble(t, delay.String(), func(t *testing.T) {
			r := newRemote(t, handshake)
			r.delay.Store(int64(delay))
			began := time.Now()
			if _, err := newGateway(t, r.spec).upstreams[0].Handle(t.Context(), callBy("ada", "count")); delay < 2*time.Minute {
				expect.Equal(t, err, nil)
			} else {
				expect.Error(t, err, "did not start within 2m")
			}
			expect.Equal(t, time.Since(began).Round(time.Second), min(delay, 2*time.Minute))
		})
	}
}

func TestATaskKeepsItsChildForADayAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRemote(t, stateless)
		r.handler = mcp.HandlerFunc(func(_ context.Context, req *mcp.Request) (mcp.Object, error) {
			if req.Method == mcp.MethodDiscover {
				return mcp.ParseObject([]byte(`{"capabilities":{"tools":{}}}`))
			}
			return mcp.ParseObject([]byte(`{"resultType":"task","taskId":"a","status":"working","ttlMs":172800000}`))
		})
		log := new(record)
		u := expect.Must(upstream.New(r.spec, slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))))
		defer u.Close()
		req := callBy("ada", "job")
		req.Client = mcp.Client{Revision: stateless, Capabilities: mcp.ClientCapabilities{Extensions: mcp.Object{{Name: mcp.ExtensionTasks, Value: []byte("{}")}}}}
		expect.Must(u.Handle(t.Context(), req))
		synctest.Sleep(24*time.Hour - time.Minute)
		expect.Lacks(t, log.String(), "ending a child")
		synctest.Sleep(2 * time.Minute)
		expect.Contains(t, log.String(), "it was idle")
	})
}
