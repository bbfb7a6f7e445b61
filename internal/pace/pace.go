// Package pace waits, and spaces out attempts that keep failing.
package pace

import (
	"context"
	"math/rand/v2"
	"time"
)

const first, longest = 100 * time.Millisecond, 5 * time.Second

// Backoff returns how long to wait after some failures in a row. It doubles with
// each, and varies so that the clients of a restarted server do not all return
// at once.
func Backoff(failures int) time.Duration {
	d := min(first<<min(failures, 10), longest)
	return d/2 + rand.N(d/2) // jitter needs no secrecy
}

// A Streak counts the attempts in a row that did not last.
type Streak struct {
	failures int
	began    time.Time
}

// Next returns how long to wait before another attempt: not at all before the
// first, or after one that lasted.
func (s *Streak) Next() time.Duration {
	var wait time.Duration
	if lasted := time.Since(s.began); lasted > 2*longest {
		s.failures = 0
	} else {
		wait = max(0, Backoff(s.failures)-lasted)
		s.failures++
	}
	s.began = time.Now().Add(wait)
	return wait
}

// Sleep waits for d, or returns the reason why ctx ended.
func Sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
