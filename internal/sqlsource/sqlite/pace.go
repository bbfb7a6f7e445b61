package sqlite

import (
	"context"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/kedge-mcp/kedge/internal/quota"
)

const (
	// A job that has run for quickTime goes on in turns of turnTime.
	quickTime = 2 * time.Millisecond
	turnTime  = 250 * time.Microsecond
)

// cores is for all databases, since they run in one process.
var cores = quota.Cores()

// A pacer keeps one caller's slow queries to its share of the cores. They take
// turns, and not one after another, so that an endless one holds up no other.
//
// It is the context that interrupts a job, because SQLite asks that for its error
// every 1,000 instructions, and has no other hook there. Only the job's goroutine
// may use it.
type pacer struct {
	context.Context
	due    time.Time
	seated bool
}

func newPacer(ctx context.Context) *pacer {
	return &pacer{Context: ctx, due: time.Now().Add(quickTime)}
}

// Err first waits for the job's next turn, if this one is over.
func (p *pacer) Err() error {
	if time.Until(p.due) <= 0 && p.Context.Err() == nil {
		p.leave()
		p.seated = cores.Enter(p.Context) == nil // otherwise the context has ended
		if runtime.GOMAXPROCS(0) == 1 {
			yieldToNetwork()
		}
		p.due = time.Now().Add(turnTime)
	}
	return p.Context.Err()
}

func (p *pacer) leave() {
	if p.seated {
		cores.Leave(p.Context)
		p.seated = false
	}
}

// yieldToNetwork lets the only core serve what has arrived. Go looks at the
// network only when it has nothing to run, or every 10 ms, so [runtime.Gosched]
// alone would not do, and the shortest sleep takes a millisecond. Waiting on a pipe
// has it look at once.
func yieldToNetwork() {
	if r, w := pipe(); r != nil {
		go func() { _, _ = w.Write([]byte{0}) }() // the pipe is never closed or full
		_, _ = r.Read(make([]byte, 1))
	}
	runtime.Gosched()
}

var pipe = sync.OnceValues(func() (r, w *os.File) {
	r, w, _ = os.Pipe() // without one, others wait those 10 ms
	return r, w
})
