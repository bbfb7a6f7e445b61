package client

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kedge-mcp/kedge/internal/jsonrpc"
)

func TestInboxesShareABound(t *testing.T) {
	total, megabyte := new(atomic.Int64), &jsonrpc.Message{Method: strings.Repeat("x", 1<<20)}
	fill := func(want int) *inbox {
		b := newInbox(total)
		for b.put(megabyte) {
			continue
		}
		if len(b.queue) != want {
			t.Errorf("an inbox took %d MiB, want %d", len(b.queue), want)
		}
		return b
	}
	first := fill(32)
	fill(32)
	fill(1).drain()
	first.drain()
	fill(32)
}
