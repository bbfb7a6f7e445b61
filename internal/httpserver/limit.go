package httpserver

import (
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/cache"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
)

// maxLimited bounds the callers whose use a replica remembers. The one it
// forgets has been silent while half as many others called.
const maxLimited = 100_000

// A limiter gives each caller an allowance that refills evenly over a minute.
type limiter struct {
	each time.Duration // to earn one message

	mu   sync.Mutex
	full *cache.Cache[string, time.Time] // when each caller's allowance is whole again
}

// newLimiter returns nil for no limit.
func newLimiter(perMinute int) *limiter {
	if perMinute == 0 {
		return nil
	}
	return &limiter{each: time.Minute / time.Duration(perMinute), full: cache.New[string, time.Time](maxLimited)}
}

// take spends n messages, or returns how long until it could.
func (l *limiter) take(caller string, n int) (wait time.Duration) {
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	full, _ := l.full.Get(caller)
	owed := max(full.Sub(now), 0) + time.Duration(n)*l.each
	if owed > time.Minute {
		return owed - time.Minute
	}
	l.full.Put(caller, now.Add(owed))
	return 0
}

// limit counts the request against its caller: as one message, or as each member of a batch.
func (x *exchange) limit(body []byte) error {
	if x.limiter == nil {
		return nil
	}
	messages := 1
	if jsonrpc.IsBatch(body) {
		members, _ := jsonrpc.SplitBatch(body) // one that does not split is refused later
		messages = max(len(members), 1)
	}
	var err error
	if messages > x.RateLimit {
		err = refuse(http.StatusRequestEntityTooLarge, "a batch of %d can never fit the limit of %d messages a minute; split it", messages, x.RateLimit)
	} else if wait := x.limiter.take(x.sender(), messages); wait > 0 {
		seconds := int((wait + time.Second - 1) / time.Second)
		x.w.Header().Set("Retry-After", strconv.Itoa(seconds))
		err = refuse(http.StatusTooManyRequests, "over the limit of %d messages a minute; try again in %d s", x.RateLimit, seconds)
	}
	if err != nil {
		x.logRefusal(err)
	}
	return err
}

// sender is the caller's identity or, without one, its address.
func (x *exchange) sender() string {
	if x.peer.Caller != nil {
		return x.peer.Caller.Identity()
	}
	remote, _ := netip.ParseAddrPort(x.r.RemoteAddr) // those with no address count as one
	addr := remote.Addr().Unmap()
	network, _ := addr.Prefix(min(addr.BitLen(), 64)) // one IPv6 host can use a whole /64
	return network.String()
}
