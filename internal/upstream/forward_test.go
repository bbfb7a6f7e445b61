package upstream

import (
	"strconv"
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestFramesThatWaitAreBounded(t *testing.T) {
	for _, frames := range []int{4096, 4097} {
		expect.Bubble(t, strconv.Itoa(frames), func(t *testing.T) {
			p, to, b := new(post), callID{"other", 1}, newQueue[frame](maxBacklog)
			p.sent.Store(to.number, b)
			for seq := range frames {
				f := frame{Version: formatVersion, Call: to.number, Seq: seq, Kind: frameOutcome}
				if seq < frames-1 {
					f.Kind, f.Notification = frameNotify, &notification{Method: mcp.NotifyProgress}
				}
				p.receive(to.replica, f)
			}
			if _, err := p.await(t.Context(), to, b, new(mcp.Request)); frames == 4096 {
				expect.Equal(t, err, nil)
			} else {
				expect.Error(t, err, "more than 4096 notifications behind")
			}
		})
	}
}
