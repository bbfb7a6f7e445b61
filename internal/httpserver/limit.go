package httpserver

import (
	"net/http"
	"strconv"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/quota"
)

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
	} else if wait := x.limiter.Take(x.sender(), messages); wait > 0 {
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
	return quota.Network(x.r.RemoteAddr)
}
