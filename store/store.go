// Package store holds what the replicas of a server share: a few expiring
// values, and messages to one another.
//
// [NewMemory] serves one process. Back ends that outlast a process are in
// packages of their own, so that a program compiles only the one it uses.
package store

import (
	"context"
	"errors"
	"time"
)

// A Store is safe for concurrent use. Values are never empty, and neither side
// changes one after handing it over. A ttl of zero means for ever. When the
// back end is out of reach, methods fail within seconds and later work again.
type Store interface {
	// Get returns the value under key, or nil if there is none.
	Get(ctx context.Context, key string) ([]byte, error)

	// Swap replaces the value under key if it equals old, as one step, and
	// reports whether it did. On both sides nil stands for no value.
	Swap(ctx context.Context, key string, old, value []byte, ttl time.Duration) (bool, error)

	// Publish sends message to every subscriber, the sender's own included.
	Publish(ctx context.Context, message []byte) error

	// Subscribe returns the messages published after it returns, in order. The
	// channel closes when ctx ends, and whenever a message may have been lost.
	Subscribe(ctx context.Context) (<-chan []byte, error)

	// Close releases the store's connections. What it holds stays.
	Close() error
}

// ErrNone is the error of every operation on [None].
var ErrNone = errors.New("this needs a store, and the server runs without one")

// None keeps nothing, for hosting that scales to zero. Sessions then rest on a
// configured key alone, and what needs a store is not offered.
var None Store = none{}

type none struct{}

func (none) Get(context.Context, string) ([]byte, error) { return nil, ErrNone }
func (none) Swap(context.Context, string, []byte, []byte, time.Duration) (bool, error) {
	return false, ErrNone
}
func (none) Publish(context.Context, []byte) error            { return ErrNone }
func (none) Subscribe(context.Context) (<-chan []byte, error) { return nil, ErrNone }
func (none) Close() error                                     { return nil }
