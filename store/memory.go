package store

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"
)

const (
	memoryLimit   = 512 << 20 // bytes that a memory store holds
	entryOverhead = 100       // bytes that the map spends on an entry
	sweepEvery    = time.Minute
	backlog       = 4096 // messages that a subscriber may fall behind
)

var errFull = errors.New("the memory store has reached its limit of 512 MiB; use a file or Redis store")

// NewMemory returns a store that lives and dies with the process. It holds at
// most 512 MiB and runs no goroutine.
func NewMemory() Store {
	return &memory{entries: map[string]entry{}, subscribers: map[chan []byte]bool{}, swept: time.Now()}
}

type memory struct {
	mu          sync.Mutex
	entries     map[string]entry
	size        int
	swept       time.Time
	subscribers map[chan []byte]bool
}

type entry struct {
	value   []byte
	expires time.Time // zero for never
}

// at returns the value that e holds at the given time.
func (e entry) at(now time.Time) []byte {
	if !e.expires.IsZero() && !now.Before(e.expires) {
		return nil
	}
	return e.value
}

func sizeOf(key string, value []byte) int {
	if value == nil {
		return 0
	}
	return len(key) + len(value) + entryOverhead
}

func (m *memory) Get(_ context.Context, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.entries[key].at(time.Now()), nil
}

func (m *memory) Swap(_ context.Context, key string, old, value []byte, ttl time.Duration) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	m.sweep(now)
	current := m.entries[key]
	if !bytes.Equal(current.at(now), old) {
		return false, nil
	}
	size := m.size + sizeOf(key, value) - sizeOf(key, current.value)
	if size > memoryLimit {
		return false, errFull
	}
	m.size = size
	switch {
	case value == nil:
		delete(m.entries, key)
	case ttl == 0:
		m.entries[key] = entry{value: value}
	default:
		m.entries[key] = entry{value, now.Add(ttl)}
	}
	return true, nil
}

func (m *memory) sweep(now time.Time) {
	if now.Sub(m.swept) < sweepEvery {
		return
	}
	m.swept = now
	for key, e := range m.entries {
		if e.at(now) == nil {
			m.size -= sizeOf(key, e.value)
			delete(m.entries, key)
		}
	}
}

func (m *memory) Publish(_ context.Context, message []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for subscriber := range m.subscribers {
		select {
		case subscriber <- message:
		default:
			m.drop(subscriber)
		}
	}
	return nil
}

func (m *memory) Subscribe(ctx context.Context) (<-chan []byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	subscriber := make(chan []byte, backlog)
	m.subscribers[subscriber] = true
	context.AfterFunc(ctx, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.drop(subscriber)
	})
	return subscriber, nil
}

func (m *memory) drop(subscriber chan []byte) {
	if m.subscribers[subscriber] {
		delete(m.subscribers, subscriber)
		close(subscriber)
	}
}

func (*memory) Close() error { return nil }
