package client_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestConnectingGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, _, err := script(func(*jsonrpc.Message) string { return silence }).connect(t, nil)
		failure(t, err, "not ready within 5m")
		expect.Equal(t, errors.Is(err, context.DeadlineExceeded), true)
		expect.Equal(t, time.Since(began), 5*time.Minute)
	})
}

func TestQuestionsOpenAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int32
		refusals := new(record)
		_, server, _ := script(func(m *jsonrpc.Message) string {
			if m.Error != nil {
				refusals.add(string(m.ID) + ": " + m.Error.Message)
			}
			return ""
		}).connect(t, &client.Options{Elicit: func(ctx context.Context, _ mcp.ElicitParams) (mcp.ElicitResult, error) {
			asked.Add(1)
			<-ctx.Done()
			return mcp.ElicitResult{}, ctx.Err()
		}})
		for i := range 1025 {
			expect.Must(fmt.Fprintf(server, `{"jsonrpc":"2.0","id":%d,"method":"elicitation/create","params":{"message":"Who?"}}`+"\n", i+1))
		}
		synctest.Wait()
		expect.Equal(t, asked.Load(), 1024)
		expect.Contains(t, refusals.String(), "1025: 1024 questions are open")
	})
}

func TestAListWithoutEnd(t *testing.T) {
	pages := 0
	endless := func(mcp.Handler) mcp.Handler { // in place of a server, which would take seconds
		return mcp.HandlerFunc(func(context.Context, *mcp.Request) (mcp.Object, error) {
			if pages++; pages > 100_000 {
				return mcp.Object{}, nil
			}
			return mcp.Object{{Name: "nextCursor", Value: []byte(`"` + strconv.Itoa(pages) + `"`)}}, nil
		})
	}
	var last error
	for _, err := range plain.client(t, &client.Options{Middleware: endless}).Tools(t.Context()) {
		last = err
	}
	failure(t, last, "more than 100000 pages")
	expect.Equal(t, pages, 100_000)
}

func TestAListIsKeptForADayAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent := new(record)
		c := on(mcp.MethodListTools, result(`"tools":[],"ttlMs":1e30`)).client(t, &client.Options{Trace: sent.trace})
		fetches := func(after time.Duration) int {
			before := sent.count(mcp.MethodListTools)
			time.Sleep(after)
			toolNames(c.Tools(t.Context()))
			return sent.count(mcp.MethodListTools) - before
		}
		fetches(0)
		expect.Equal(t, fetches(24*time.Hour-time.Second), 0)
		expect.Equal(t, fetches(time.Second), 1)
	})
}

func TestPauseBetweenPolls(t *testing.T) {
	s := on(mcp.MethodGetTask, result(`"taskId":"a","status":"completed","result":{"content":[]}`))
	for asked, want := range map[int64]time.Duration{1: 20 * time.Millisecond, 500: 500 * time.Millisecond, 61_000: time.Minute, math.MaxInt64: time.Minute} {
		expect.Bubble(t, fmt.Sprint(asked), func(t *testing.T) {
			c, began := s.client(t, nil), time.Now()
			expect.Must(c.WaitTask(t.Context(), &mcp.Task{ID: "a", Status: mcp.TaskWorking, PollIntervalMs: asked}))
			expect.Equal(t, time.Since(began), want)
		})
	}
}

func TestAttemptsToReachATask(t *testing.T) {
	s := on(mcp.MethodGetTask, result(`"taskId":"a","status":"completed","result":{"content":[]}`))
	for _, outage := range []int{9, 10} {
		expect.Bubble(t, fmt.Sprint(outage), func(t *testing.T) {
			sent := new(record)
			c := expect.Must(dial(t, s.overHTTP(func(w http.ResponseWriter, _ *http.Request, m *jsonrpc.Message) bool {
				down := m.Method == mcp.MethodGetTask && sent.count(m.Method) <= outage
				if down {
					w.WriteHeader(http.StatusBadGateway)
				}
				return down
			}), client.Options{Trace: sent.trace}))
			if _, err := c.WaitTask(t.Context(), &mcp.Task{ID: "a"}); outage < 10 {
				expect.Equal(t, err, nil)
			} else {
				expect.Error(t, err, "10 attempts in a row", "502")
			}
			expect.Equal(t, sent.count(mcp.MethodGetTask), 10)
		})
	}
}

func TestIdleConnectionsAreKeptUpToALimit(t *testing.T) {
	const burst = 260
	var opened atomic.Int32
	var arriving sync.WaitGroup
	server := httptest.NewUnstartedServer(on(mcp.MethodDiscover, discovered).overHTTP(func(_ http.ResponseWriter, _ *http.Request, m *jsonrpc.Message) bool {
		if m.Method == "gather" { // so that each call needs a connection
			arriving.Done()
			arriving.Wait()
		}
		return false
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			opened.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	c := expect.Must(client.Dial(t.Context(), server.URL, nil))
	defer c.Close()
	for range 2 {
		var calling sync.WaitGroup
		arriving.Add(burst)
		for range burst {
			calling.Go(func() { expect.Must(c.Request(t.Context(), "gather", nil)) })
		}
		calling.Wait()
	}
	expect.Equal(t, opened.Load(), 2*burst-256)
}
