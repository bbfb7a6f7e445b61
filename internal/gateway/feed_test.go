package gateway

import (
	"strconv"
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestCataloguesKeptAreBounded(t *testing.T) {
	s := &source{feed: newFeed()}
	viewOf := func(caller int) *view {
		return s.view(&mcp.Request{Caller: &mcp.Caller{Subject: strconv.Itoa(caller)}})
	}
	views := make([]*view, 10_001)
	for caller := range views {
		views[caller] = viewOf(caller)
	}
	expect.Equal(t, viewOf(5000) == views[5000], true)
	expect.Equal(t, viewOf(0) == views[0], false)
}
