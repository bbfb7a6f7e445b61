package sqlite

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/quota"
)

func TestAStuckJobLosesItsTurn(t *testing.T) {
	defer func(real quota.Cores) { cores = real }(cores)
	cores = quota.Cores{Queue: quota.NewQueue(2, "turns")}
	synctest.Test(t, func(t *testing.T) {
		stuck, next := newPacer(t.Context()), newPacer(t.Context())
		synctest.Sleep(quickTime)
		must(t, stuck.Err())
		began := time.Now()
		must(t, next.Err())
		expect.Equal(t, time.Since(began), stuckTime)
		stuck.leave()
		next.leave()
	})
}
