package sqlite

import (
	"context"
	"time"

	"github.com/kedge-mcp/kedge/internal/quota"
)

const (
	// A job that has run for quickTime goes on in turns of turnTime.
	quickTime = 2 * time.Millisecond
	turnTime  = 250 * time.Microsecond
	// A turn that lasts for stuckTime lapses, so that a job which is held up in one
	// instruction, or by the disk, does not hold up its caller's other queries.
	stuckTime = 50 * time.Millisecond
)

// cores is for all databases, since they run in one process.
var cores = quota.NewCores()

// A pacer keeps one caller's slow queries to its share of the cores. They take
// turns, and not one after another, so that an endless one holds up no other.
//
// It is the context that interrupts a job, because SQLite asks that for its error
// every 1,000 instructions, and has no other hook there. Only the job's goroutine
// may use it.
type pacer struct {
	context.Context
	due   time.Time
	lapse *time.Timer // runs for as long as the job has a turn
}

func newPacer(ctx context.Context) *pacer {
	return &pacer{Context: ctx, due: time.Now().Add(quickTime)}
}

// Err first waits for the job's next turn, if this one is over.
func (p *pacer) Err() error {
	if time.Until(p.due) <= 0 && p.Context.Err() == nil {
		p.leave()
		if cores.Enter(p.Context) == nil { // otherwise the context has ended
			p.lapse = time.AfterFunc(stuckTime, func() { cores.Leave(p.Context) })
		}
		p.due = time.Now().Add(turnTime)
	}
	return p.Context.Err()
}

func (p *pacer) leave() {
	if p.lapse != nil && p.lapse.Stop() {
		cores.Leave(p.Context)
	}
}
