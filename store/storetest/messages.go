package storetest

import (
	"bytes"
	"context"
	"strconv"
	"time"

	"github.com/kedge-mcp/kedge/store"
)

func (p *pair) subscribe(ctx context.Context, s store.Store) <-chan []byte {
	p.Helper()
	messages, err := s.Subscribe(ctx)
	if err != nil {
		p.Fatalf("Subscribe: %v", err)
	}
	return messages
}

// next returns nil if the channel closes.
func (p *pair) next(messages <-chan []byte) []byte {
	p.Helper()
	select {
	case message := <-messages:
		return message
	case <-time.After(patience):
		p.Fatalf("no message came within %v, and the channel stayed open", patience)
		return nil
	}
}

func testMessages(p *pair) {
	p.check("Publish", p.a.Publish(p.Context(), []byte("before anyone listened")))
	subscribers := []<-chan []byte{p.subscribe(p.Context(), p.a), p.subscribe(p.Context(), p.b), p.subscribe(p.Context(), p.b)}
	sent := [][]byte{[]byte("twice"), []byte("twice"), large(), []byte("last")}
	for i, message := range sent {
		p.check("Publish", []store.Store{p.a, p.b}[i%2].Publish(p.Context(), message))
	}
	for n, messages := range subscribers {
		for _, want := range sent {
			if got := p.next(messages); !bytes.Equal(got, want) {
				p.Fatalf("subscriber %d got %.20q; want %.20q", n, got, want)
			}
		}
	}
}

func testOneOrder(p *pair) {
	const each = 30
	here, there := p.subscribe(p.Context(), p.a), p.subscribe(p.Context(), p.b)
	senders := p.together(func(n int, s store.Store) {
		for i := range each {
			p.check("Publish", s.Publish(p.Context(), []byte{byte(n), byte(i)}))
		}
	})
	seen := map[byte]byte{}
	for range senders * each {
		message, same := p.next(here), p.next(there)
		if len(message) != 2 || !bytes.Equal(message, same) {
			p.Fatalf("one subscriber got %v where another got %v", message, same)
		}
		sender, number := message[0], message[1]
		if number != seen[sender] {
			p.Fatalf("got message %d of sender %d; want %d", number, sender, seen[sender])
		}
		seen[sender]++
	}
}

func testUnsubscribe(p *pair) {
	ctx, cancel := context.WithCancel(p.Context())
	ended, other := p.subscribe(ctx, p.a), p.subscribe(p.Context(), p.a)
	cancel()
	if got := p.next(ended); got != nil {
		p.Errorf("got %.20q, which nobody sent", got)
	}
	p.check("Publish", p.b.Publish(p.Context(), []byte("after")))
	if got := p.next(other); string(got) != "after" {
		p.Errorf("after one subscription ended, another got %.20q", got)
	}
}

// A subscriber that does not read must hold up no sender. It may be cut off,
// but never be left with a gap.
func testSlowSubscriber(p *pair) {
	const count = 5000
	messages := p.subscribe(p.Context(), p.b)
	for i := range count {
		if !p.check("Publish", p.a.Publish(p.Context(), []byte(strconv.Itoa(i)))) {
			return
		}
	}
	for i := range count {
		if got := p.next(messages); got == nil {
			return
		} else if string(got) != strconv.Itoa(i) {
			p.Fatalf("got message %s in place of %d, and the channel stayed open", got, i)
		}
	}
}
