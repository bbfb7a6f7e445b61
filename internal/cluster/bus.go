package cluster

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/pace"
)

const (
	messageVersion = 1
	// ackTimeout bounds the wait for other replicas to act on a message.
	ackTimeout = time.Second
	// settleTime is how long after joining we may not yet know every replica.
	settleTime = 500 * time.Millisecond
	// strangerTime is how long those are given to act on a message meanwhile.
	strangerTime = 100 * time.Millisecond
)

// OnResync has f called whenever messages may have been missed or never sent,
// or the store has been emptied. F must not block.
func (n *Node) OnResync(f func()) {
	n.bus.mu.Lock()
	defer n.bus.mu.Unlock()
	n.bus.resyncs = append(n.bus.resyncs, f)
}

func (n *Node) resync() {
	n.bus.mu.Lock()
	resyncs := slices.Clone(n.bus.resyncs)
	n.bus.mu.Unlock()
	for _, f := range resyncs {
		f()
	}
}

// A message is what replicas publish.
type message struct {
	Version int             `json:"v"`
	From    string          `json:"from"`
	Topic   string          `json:"topic"`
	Round   uint64          `json:"round,omitempty"`
	Data    json.RawMessage `json:"data,omitempty"`
	// To is set for a [Channel] and, with Found, in an acknowledgement.
	To    string `json:"to,omitempty"`
	Found int    `json:"found,omitempty"`
}

type bus struct {
	mu        sync.Mutex
	handlers  map[string][]func([]byte) int
	resyncs   []func()
	joined    time.Time            // when we last asked who is there
	peers     map[string]time.Time // when each was last heard
	rounds    map[uint64]*round
	lastRound uint64
	channels  sync.Map // name to func(message)
}

// A round is a message of ours that awaits acknowledgements.
type round struct {
	waiting map[string]bool
	found   int
	done    chan struct{}
}

func (r *round) acknowledge(peer string, found int) {
	r.found += found
	if r.waiting[peer] {
		if delete(r.waiting, peer); len(r.waiting) == 0 {
			close(r.done)
		}
	}
}

func (n *Node) broadcast(ctx context.Context, topic string, data []byte) (int, error) {
	if err := n.Ready(); err != nil {
		return 0, err
	}
	b := &n.bus
	r := &round{waiting: map[string]bool{}, done: make(chan struct{})}
	b.mu.Lock()
	for id := range b.peers {
		r.waiting[id] = true
	}
	b.lastRound++
	number, alone, unsettled := b.lastRound, len(b.peers) == 0, settleTime-time.Since(b.joined)
	b.rounds[number] = r
	b.mu.Unlock()

	err := n.publish(ctx, message{Topic: topic, Round: number, Data: data})
	if err == nil && unsettled > 0 { // for replicas that we have yet to hear of
		_ = pace.Sleep(ctx, min(unsettled, strangerTime))
	}
	if err == nil && !alone {
		select {
		case <-r.done:
		case <-ctx.Done():
		case <-time.After(ackTimeout):
		}
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.rounds, number)
	if err == nil && (len(r.waiting) > 0 || unsettled > 0) {
		err = ErrUnsure
	}
	return r.found, err
}

func (n *Node) receive(data []byte) {
	var m message
	if jsonx.Unmarshal(data, &m) != nil || m.Version != messageVersion || m.From == n.id || n.deliver(m) {
		return
	}
	b := &n.bus
	b.mu.Lock()
	defer b.mu.Unlock()
	// Only a beat introduces a replica, since a straggler can follow its goodbye.
	if _, known := b.peers[m.From]; known || m.Topic == topicHello || m.Topic == topicBeat {
		b.peers[m.From] = time.Now()
	}
	switch m.Topic {
	case topicBeat:
	case topicResync:
		n.Go(func(context.Context) { n.resync() })
	case topicHello:
		n.Go(func(ctx context.Context) { _ = n.publish(ctx, message{Topic: topicBeat}) }) // the next beat makes up for a failure
	case topicBye:
		delete(b.peers, m.From)
		for _, r := range b.rounds {
			r.acknowledge(m.From, 0)
		}
	case topicAck:
		if r := b.rounds[m.Round]; r != nil && m.To == n.id {
			r.acknowledge(m.From, m.Found)
		}
	default:
		handlers := b.handlers[m.Topic]
		n.Go(func(ctx context.Context) {
			ack := message{Topic: topicAck, To: m.From, Round: m.Round}
			for _, handle := range handlers {
				ack.Found += handle(m.Data)
			}
			if m.Round != 0 {
				_ = n.publish(ctx, ack) // the sender's wait is bounded
			}
		})
	}
}

func (n *Node) publish(ctx context.Context, m message) error {
	return n.use(ctx, func(ctx context.Context) error { return n.store.Publish(ctx, n.encode(m)) })
}

func (n *Node) encode(m message) []byte {
	m.Version, m.From = messageVersion, n.id
	data, _ := jsonx.Marshal(m) // Data, the one field that could fail, was just encoded
	return data
}
