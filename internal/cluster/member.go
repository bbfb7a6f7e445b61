package cluster

import (
	"context"
	"errors"
	"maps"
	"time"
)

const (
	beatEvery = 2 * time.Second
	// deadAfter is how long a silent replica is still waited for.
	deadAfter = 10 * time.Second
	// The pause between attempts to reach the store grows from one to the other.
	firstRetry, lastRetry = 50 * time.Millisecond, time.Second
)

// The topics by which replicas keep track of one another.
const (
	topicHello = "hello"
	topicBeat  = "beat"
	topicBye   = "bye"
	topicAck   = "ack"
)

// start returns once the first attempt to join has succeeded or failed.
func (n *Node) start() {
	tried := make(chan struct{}, 1)
	report := func() {
		select {
		case tried <- struct{}{}:
		default:
		}
	}
	n.Go(func(ctx context.Context) {
		for pause, logged := firstRetry, false; ; pause = min(2*pause, lastRetry) {
			err := n.attend(ctx, func() {
				if logged {
					n.Log.Info("the store is back")
				}
				pause, logged = firstRetry, false
				report()
			})
			if ctx.Err() != nil {
				return
			}
			if n.up.Store(false); !logged {
				n.Log.Error("the store is unavailable; known sessions go on", "error", err)
				logged = true
			}
			if report(); !Sleep(ctx, pause) {
				return
			}
		}
	})
	<-tried
}

// attend takes part in the group until the store fails or ctx ends.
func (n *Node) attend(ctx context.Context, joined func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	messages, err := n.store.Subscribe(ctx)
	if err != nil {
		return err
	}
	if err := n.beat(ctx, topicHello); err != nil {
		return err
	}
	defer n.leave(ctx)
	n.bus.join()
	n.up.Store(true)
	n.resync()
	joined()

	ticker := time.NewTicker(beatEvery)
	defer ticker.Stop()
	for {
		select {
		case data, ok := <-messages:
			if !ok {
				return errors.New("the subscription was cut")
			}
			n.receive(data)
		case <-ticker.C:
			if err := n.beat(ctx, n.bus.prune()); err != nil {
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}

// beat checks the store's epoch and, given a topic, shows that we are alive.
func (n *Node) beat(ctx context.Context, topic string) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if err := n.loadRoot(ctx); err != nil || topic == "" {
		return err
	}
	return n.store.Publish(ctx, n.encode(message{Topic: topic}))
}

// leave says goodbye if the Node is closing, so that nobody waits for it.
func (n *Node) leave(ctx context.Context) {
	if n.ctx.Err() != nil {
		_ = n.publish(context.WithoutCancel(ctx), message{Topic: topicBye}) // they will notice in any case
	}
}

func (b *bus) join() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.joined = time.Now()
	if b.peers == nil {
		b.peers, b.rounds = map[string]time.Time{}, map[uint64]*round{}
	}
	for id := range b.peers {
		b.peers[id] = b.joined // the silence was ours
	}
}

// prune forgets silent replicas, and returns the topic of the next beat. A
// replica that is alone stays quiet, since a newcomer says hello.
func (b *bus) prune() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := len(b.peers)
	maps.DeleteFunc(b.peers, func(_ string, heard time.Time) bool { return time.Since(heard) > deadAfter })
	switch {
	case len(b.peers) < before:
		return topicHello // perhaps it is we who were away
	case before > 0:
		return topicBeat
	}
	return ""
}
