package kedge_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/store"
)

// A cable is one replica's way to the store. To the others, a replica whose
// cable is cut looks like one that was killed.
type cable struct {
	store.Store
	cut         atomic.Bool
	unsubscribe atomic.Pointer[context.CancelFunc]
}

var errCut = errors.New("the cable is cut")

func (c *cable) sever() {
	c.cut.Store(true)
	(*c.unsubscribe.Load())()
	synctest.Sleep(0)
}

func (c *cable) Subscribe(ctx context.Context) (<-chan []byte, error) {
	if c.cut.Load() {
		return nil, errCut
	}
	ctx, cancel := context.WithCancel(ctx)
	c.unsubscribe.Store(&cancel)
	return c.Store.Subscribe(ctx)
}

func TestAReplicaCutOffFromTheStore(t *testing.T) {
	start := func(t *testing.T) (c *cable, a, b web) {
		s := newShop(nil)
		c = &cable{Store: store.NewMemory()}
		a, b = serve(t, s, &kedge.HTTPOptions{Store: c}), serve(t, s, &kedge.HTTPOptions{Store: c.Store})
		synctest.Sleep(time.Second)
		return c, a, b
	}
	expect.Bubble(t, "has its task reported as failed, for good", func(t *testing.T) {
		c, a, b := start(t)
		task := startTask(t, a, callWait(20))
		c.sever()
		poll := b.ask("tasks/get", task, canPoll)
		synctest.Sleep(time.Second)
		poll.is(t, 200, `"status":"working"`)
		synctest.Sleep(12 * time.Second)
		b.ask("tasks/get", task, canPoll).is(t, 200, `"status":"failed"`, "stopped before it finished")
		c.cut.Store(false)
		synctest.Sleep(time.Minute)
		a.ask("tasks/get", task, canPoll).is(t, 200, `"status":"failed"`)
	})
	expect.Bubble(t, "is not said to have an answer that it missed", func(t *testing.T) {
		c, a, b := start(t)
		a = a.session(handshake, canAnswer)
		call := a.send("tools/call", callRefund)
		answer := response(call.last(t).Get("id"), damaged)
		c.sever()
		missed := a.at(b).post(answer)
		synctest.Sleep(5 * time.Second)
		missed.is(t, 503)
		c.cut.Store(false)
		synctest.Sleep(2 * time.Second)
		a.at(b).post(answer).is(t, 202)
		call.is(t, 200, "refunded: damaged")
		a.at(b).post(answer).is(t, 202)
	})
	expect.Bubble(t, "is ready once it has first reached it", func(t *testing.T) {
		c := &cable{Store: store.NewMemory()}
		c.cut.Store(true)
		w := serve(t, newShop(nil), &kedge.HTTPOptions{Store: c})
		expect.Equal(t, w.handler.Ready() != nil, true)
		c.cut.Store(false)
		synctest.Sleep(time.Second)
		expect.Equal(t, w.handler.Ready(), nil)
		c.sever()
		synctest.Sleep(time.Minute)
		w.post(initialize(handshake, "{}")).is(t, 503)
		expect.Equal(t, w.handler.Ready(), nil)
	})
}
