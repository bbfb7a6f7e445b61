// Package quota keeps one caller from using up what a replica has for all.
package quota

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/kedge-mcp/kedge/mcp"
)

// MaxRounds bounds how often one request, or one task, may stop for questions.
const MaxRounds = 16

// A Quota bounds how much of something is held at once. An authenticated caller
// may hold no more than it leaves free: half if it is alone, as when everyone
// has one API key, and less once others take theirs. Anonymous callers, which
// are nil, cannot be told apart and have only the bound. It is safe for
// concurrent use.
type Quota struct {
	limit int64
	what  string

	mu   sync.Mutex
	used atomic.Int64 // changed under mu
	held map[identity]int64
}

type identity struct{ issuer, subject string }

// New returns a Quota. What names its unit in refusals, as in "open streams".
func New(limit int64, what string) *Quota {
	return &Quota{limit: limit, what: what, held: map[identity]int64{}}
}

// Take gives caller n more, or says why not.
func (q *Quota) Take(caller *mcp.Caller, n int) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	err := q.check(caller, int64(n))
	if err == nil {
		q.add(caller, int64(n))
	}
	return err
}

// Check returns what Take would, and takes nothing. With 0 it asks whether
// caller is within its share.
func (q *Quota) Check(caller *mcp.Caller, n int) error {
	if q.used.Load()+int64(n) <= q.limit/2 { // nobody can be over
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.check(caller, int64(n))
}

// Charge counts what caller holds already, even past its share.
func (q *Quota) Charge(caller *mcp.Caller, n int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.add(caller, int64(n))
}

// Release gives back what was taken or charged.
func (q *Quota) Release(caller *mcp.Caller, n int) { q.Charge(caller, -n) }

func (q *Quota) check(caller *mcp.Caller, n int64) error {
	free := q.limit - q.used.Load() - n
	if caller != nil {
		switch held := q.held[identity{caller.Issuer, caller.Subject}]; {
		case held+n == 0:
			return nil
		case pastShare(held, n, free):
			return fmt.Errorf("this caller has its share of a replica's %d %s", q.limit, q.what)
		}
	}
	if free < 0 {
		return fmt.Errorf("this replica is at its limit of %d %s", q.limit, q.what)
	}
	return nil
}

// pastShare reports whether whoever holds some, and takes n more, would hold more
// than is then free.
func pastShare[N int | int64](held, n, free N) bool { return held > 0 && held+n > free }

func (q *Quota) add(caller *mcp.Caller, n int64) {
	q.used.Add(n)
	if caller == nil {
		return
	}
	who := identity{caller.Issuer, caller.Subject}
	if held := q.held[who] + n; held == 0 {
		delete(q.held, who)
	} else {
		q.held[who] = held
	}
}
