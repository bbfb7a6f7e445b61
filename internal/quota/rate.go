package quota

import (
	"net/netip"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/cache"
)

// maxSenders bounds the senders whose use a Rate remembers. The one it forgets
// has been silent while half as many others sent.
const maxSenders = 100_000

// A Rate gives each sender an allowance that refills evenly over a minute. It
// is safe for concurrent use.
type Rate struct {
	each time.Duration // to earn one

	mu   sync.Mutex
	full *cache.Cache[string, time.Time] // when each sender's allowance is whole again
}

// NewRate returns a Rate of perMinute, which must be positive.
func NewRate(perMinute int) *Rate {
	return &Rate{each: time.Minute / time.Duration(perMinute), full: cache.New[string, time.Time](maxSenders)}
}

// Take spends n, or returns how long until it could.
func (r *Rate) Take(sender string, n int) (wait time.Duration) {
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	full, _ := r.full.Get(sender)
	owed := max(full.Sub(now), 0) + time.Duration(n)*r.each
	if owed > time.Minute {
		return owed - time.Minute
	}
	r.full.Put(sender, now.Add(owed))
	return 0
}

// Spent reports whether sender has nothing left for now.
func (r *Rate) Spent(sender string) bool {
	full, _ := r.full.Get(sender)
	return time.Until(full) > time.Minute-r.each
}

// Network names the sender at a request's remote address.
func Network(remoteAddr string) string {
	remote, _ := netip.ParseAddrPort(remoteAddr) // those with no address count as one
	addr := remote.Addr().Unmap()
	network, _ := addr.Prefix(min(addr.BitLen(), 64)) // one IPv6 host can use a whole /64
	return network.String()
}
