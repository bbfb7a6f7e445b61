package cluster

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/kedge-mcp/kedge/internal/pace"
)

const (
	beatEvery = 2 * time.Second
	// deadAfter is how long a silent replica is still waited for.
	deadAfter = 10 * time.Second
	// resyncEvery keeps a store that refuses every write from causing a storm.
	resyncEvery = 10 * time.Second
	// The pause between attempts to reach the store grows from one to the other.
	firstRetry, lastRetry = 50 * time.Millisecond, time.Second
)

// The topics by which replicas keep track of one another.
const (
	topicHello  = "hello"
	topicBeat   = "beat"
	topicBye    = "bye"
	topicAck    = "ack"
	topicResync = "resync"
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
			if report(); pace.Sleep(ctx, pause) != nil {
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
			if err := n.tick(ctx); err != nil {
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}

func (n *Node) tick(ctx context.Context) error {
	topic := n.bus.prune()
	if err := n.beat(ctx, topic); err != nil {
		return err
	}
	if topic == topicHello {
		n.resync() // a replica has died, perhaps between a change and the news of it
	}
	if time.Since(n.cleared) < resyncEvery {
		return nil
	}
	n.clearDoubt(ctx)
	return nil
}

// clearDoubt has every replica resync, if a change may have gone unannounced.
func (n *Node) clearDoubt(ctx context.Context) {
	if !n.doubt.Swap(false) {
		return
	}
	if n.publish(ctx, message{Topic: topicResync}) != nil {
		n.doubt.Store(true)
		return
	}
	n.cleared = time.Now()
	n.resync()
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

// leave says goodbye, so that nobody waits for us. With a doubt left it says
// nothing, and the others resync when they miss us.
func (n *Node) leave() {
	ctx := context.Background()
	if n.clearDoubt(ctx); !n.doubt.Load() {
		_ = n.publish(ctx, message{Topic: topicBye}) // they will notice in any case
	}
}

// HasJoined reports whether the store has been reached at least once.
func (n *Node) HasJoined() bool {
	n.bus.mu.Lock()
	defer n.bus.mu.Unlock()
	return !n.shared || !n.bus.joined.IsZero()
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
		b.joined = time.Now()
		return topicHello // perhaps it is we who were away
	case before > 0:
		return topicBeat
	}
	return ""
}

// ID names this replica until it exits.
func (n *Node) ID() string { return n.id }

// Alive reports whether the replica has kept up its beat.
func (n *Node) Alive(replica string) bool {
	n.bus.mu.Lock()
	defer n.bus.mu.Unlock()
	return time.Since(n.bus.peers[replica]) < beatEvery*3/2
}

// Alone reports whether no other replica is known.
func (n *Node) Alone() bool {
	n.bus.mu.Lock()
	defer n.bus.mu.Unlock()
	return len(n.bus.peers) == 0
}
