package upstream_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/upstream"
	"github.com/kedge-mcp/kedge/mcp"
	"github.com/kedge-mcp/kedge/store"
)

// A wire is one replica's connection to a store, which can be cut.
type wire struct {
	store.Store
	cut atomic.Bool
}

var errCut = errors.New("the wire is cut")

func (w *wire) Get(ctx context.Context, key string) ([]byte, error) {
	if w.cut.Load() {
		return nil, errCut
	}
	return w.Store.Get(ctx, key)
}

func (w *wire) Swap(ctx context.Context, key string, old, value []byte, ttl time.Duration) (bool, error) {
	if w.cut.Load() {
		return false, errCut
	}
	return w.Store.Swap(ctx, key, old, value, ttl)
}

func (w *wire) Publish(ctx context.Context, message []byte) error {
	if w.cut.Load() {
		return errCut
	}
	return w.Store.Publish(ctx, message)
}

func twoReplicas(t *testing.T, spec upstream.Spec) (*gateway, []*wire) {
	shared := store.NewMemory()
	wires := []*wire{{Store: shared}, {Store: shared}}
	return newGateway(t, spec, wires[0], wires[1]), wires
}

func TestEverythingCrossesBetweenReplicas(t *testing.T) {
	for mode, callers := range map[upstream.Isolation][]string{upstream.User: eras, upstream.Session: {handshake}} {
		for _, era := range callers {
			for _, first := range []string{"here", "there"} {
				expect.Bubble(t, string(mode)+"/"+era+"/"+first, func(t *testing.T) {
					r := newRemote(t, handshake)
					r.spec.Isolation = mode
					g, _ := twoReplicas(t, r.spec)
					if first == "there" {
						g.connect("eve", stateless) // one request, which swaps the turns
					}
					checkEverythingCrosses(t, g, era, func(event string) { r.await(t, event) })
				})
			}
		}
	}
}

func TestReplicasAgreeOnOneChild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRemote(t, handshake)
		g, _ := twoReplicas(t, r.spec)
		ada := g.connect("ada", stateless)
		var calling sync.WaitGroup
		for range 20 {
			calling.Go(func() { expect.Must(ada.try("count")) })
		}
		calling.Wait()
		time.Sleep(time.Minute)
		ada.expect("count", "21", "22")
		g.connect("bob", stateless).expect("count", "1", "2")
	})
}

func TestTicketsLeadBackToTheirReplica(t *testing.T) {
	for _, mode := range []upstream.Isolation{upstream.Session, upstream.Shared} {
		t.Run(string(mode), func(t *testing.T) {
			spec, _ := command(t, stateless)
			spec.Isolation = mode
			g, _ := twoReplicas(t, spec)
			g.connect("ada", stateless).expect("greet", "Hi ada")
			checkTasks(t, g)
		})
	}
}

func TestASessionsChildEndsWhereverTheSessionDoes(t *testing.T) {
	for name, counts := range map[string][]string{"here": {"1", "2"}, "there": {"1", "2", "3"}} {
		expect.Bubble(t, name, func(t *testing.T) {
			r := newRemote(t, handshake)
			r.spec.Isolation = upstream.Session
			g, _ := twoReplicas(t, r.spec)
			c := g.connect("ada", handshake)
			c.expect("count", counts...)
			time.Sleep(5 * time.Minute) // for the spares to go
			ended := r.count(sessionEnded)
			expect.Must(0, c.Close())
			r.expect(t, sessionEnded, ended+1)
		})
	}
}

// addressed returns two replicas, and a way for Ada to call a chosen one.
func addressed(t *testing.T, r *remote) (g *gateway, wires []*wire, call func(replica int, tool string) (string, error)) {
	g, wires = twoReplicas(t, r.spec)
	time.Sleep(time.Second)
	call = func(replica int, tool string) (string, error) {
		req := &mcp.Request{Method: mcp.MethodCallTool, Params: expect.Must(mcp.NewObject(name{tool})), Caller: &mcp.Caller{Subject: "ada"}}
		result, err := g.upstreams[replica].Handle(t.Context(), req)
		var decoded mcp.ToolResult
		err = errors.Join(err, result.Decode(&decoded))
		return decoded.Text(), err
	}
	return g, wires, call
}

func TestALapsedLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRemote(t, handshake)
		_, wires, call := addressed(t, r)
		expect.Equal(t, expect.Must(call(0, "count"))+expect.Must(call(1, "count")), "12")
		time.AfterFunc(time.Minute, func() { wires[0].cut.Store(true) })
		began := time.Now()
		_, err := call(1, "wait")
		expect.Error(t, err, "was lost")
		expect.Equal(t, time.Since(began) > time.Minute, true)

		expect.Equal(t, expect.Must(call(1, "count")), "1")
		_, err = call(0, "count")
		expect.Error(t, err, "store is unavailable")
		wires[0].cut.Store(false)
		time.Sleep(5 * time.Second)
		expect.Equal(t, expect.Must(call(0, "count")), "2")
		r.expect(t, "stopped", 1)
	})
}

func TestAChildOutlastsTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, wires, call := addressed(t, newRemote(t, handshake))
		expect.Equal(t, expect.Must(call(0, "count")), "1")
		for _, cut := range []bool{true, false} {
			wires[0].cut.Store(cut)
			wires[1].cut.Store(cut)
			time.Sleep(time.Minute)
		}
		expect.Equal(t, expect.Must(call(1, "count")), "2")
	})
}

func TestAReplicaThatClosesHandsOverAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, _, call := addressed(t, newRemote(t, handshake))
		expect.Equal(t, expect.Must(call(0, "count")), "1")
		expect.Must(0, g.upstreams[0].Close())
		began := time.Now()
		expect.Equal(t, expect.Must(call(1, "count")), "1")
		expect.Equal(t, time.Since(began), 0)
	})
}

func TestASessionEndsWithItsLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRemote(t, handshake)
		r.spec.Isolation = upstream.Session
		g, wires := twoReplicas(t, r.spec)
		sent := new(record)
		c := g.connect("ada", handshake, func(o *client.Options) {
			o.Elicit, o.Trace = nil, func(f client.Frame) { _, _ = sent.Write(f.Data) }
		})
		c.expect("count", "1", "2") // the first is the third request, so the second replica has the child
		wires[1].cut.Store(true)
		time.Sleep(time.Minute)
		for range 2 { // of which one meets the replica that is cut off
			_, _ = c.try("count")
		}
		wires[1].cut.Store(false)
		time.Sleep(time.Minute)
		expect.Equal(t, c.number("count") < 3, true)
		expect.Equal(t, strings.Contains(sent.String(), "this session has ended"), true)
	})
}
