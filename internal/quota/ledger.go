package quota

import (
	"slices"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/mcp"
)

// periods is how finely a Ledger divides its time.
const periods = 60

// A Ledger is a [Quota] of things that nobody gives back, since they expire. It
// is safe for concurrent use.
type Ledger struct {
	quota  *Quota
	period time.Duration

	mu      sync.Mutex
	entries []entry // oldest first
}

// An entry is what was charged in one period.
type entry struct {
	begun   time.Time
	charged map[identity]int64
	total   int64 // with what anonymous callers were charged
}

// NewLedger returns a Ledger whose charges last for keep, and a sixtieth more at most.
func NewLedger(limit int64, keep time.Duration, what string) *Ledger {
	return &Ledger{quota: New(limit, what), period: keep / periods}
}

// Check is [Quota.Check].
func (l *Ledger) Check(caller *mcp.Caller, n int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.expire()
	return l.quota.Check(caller, n)
}

// Charge is [Quota.Charge].
func (l *Ledger) Charge(caller *mcp.Caller, n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.expire()
	l.quota.Charge(caller, n)
	if len(l.entries) == 0 || time.Since(l.entries[len(l.entries)-1].begun) >= l.period {
		l.entries = append(l.entries, entry{begun: time.Now(), charged: map[identity]int64{}})
	}
	e := &l.entries[len(l.entries)-1]
	if e.total += int64(n); caller != nil {
		e.charged[identity{caller.Issuer, caller.Subject}] += int64(n)
	}
}

func (l *Ledger) expire() {
	for len(l.entries) > 0 && time.Since(l.entries[0].begun) >= (periods+1)*l.period {
		e := l.entries[0]
		for who, n := range e.charged {
			l.quota.Release(&mcp.Caller{Issuer: who.issuer, Subject: who.subject}, int(n))
			e.total -= n
		}
		l.quota.Release(nil, int(e.total))
		l.entries = slices.Delete(l.entries, 0, 1)
	}
}
