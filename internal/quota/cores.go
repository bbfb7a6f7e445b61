package quota

import (
	"context"
	"os"
	"runtime"
	"sync"
)

// Cores is a [Queue] for work that keeps a core busy.
type Cores struct{ *Queue }

// NewCores gives one party half the cores. There are at least two places, so that
// it never has them all.
func NewCores() Cores {
	return Cores{NewQueue(max(2, runtime.GOMAXPROCS(0)), "turns at the processor")}
}

// Enter is [Queue.Enter]. With a single core, what has arrived is served first.
func (c Cores) Enter(ctx context.Context) error {
	err := c.Queue.Enter(ctx)
	if err == nil && runtime.GOMAXPROCS(0) == 1 {
		yieldToNetwork()
	}
	return err
}

// yieldToNetwork waits on a pipe, which has Go look at the network at once. It
// otherwise looks only when it has nothing to run, or every 10 ms, so
// [runtime.Gosched] alone would not do. The shortest sleep takes a millisecond.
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
