package client

import (
	"testing"
	"time"

	"github.com/kedge-mcp/kedge/internal/expect"
)

func TestALongListIsNotKept(t *testing.T) {
	for size, kept := range map[int]bool{64 << 20: true, 64<<20 + 1: false} {
		later := time.Now().Add(time.Hour)
		c, whole := new(catalog), snapshot{expires: later}
		whole.add(page{size: size - 100, expires: later}, true)
		whole.add(page{size: 100, expires: later}, false)
		c.put(toolList, whole)
		_, ok := c.get(toolList)
		expect.Equal(t, ok, kept)
	}
}
