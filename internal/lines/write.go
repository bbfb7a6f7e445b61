package lines

import (
	"io"
	"runtime"
	"sync"
)

// maxPending is how many bytes may wait for the stream before writers do.
const maxPending = 1 << 20

// A Writer writes lines for many goroutines. Lines that are ready at the same
// time share one write.
type Writer struct {
	dst io.Writer

	mu       sync.Mutex
	written  sync.Cond
	pending  []byte
	spare    []byte
	flushing bool
	err      error
}

// NewWriter writes lines to w.
func NewWriter(w io.Writer) *Writer {
	lw := &Writer{dst: w}
	lw.written.L = &lw.mu
	return lw
}

// An Appender appends one line, without its ending, to dst.
type Appender interface {
	Append(dst []byte) []byte
}

// Write queues a line, and writes the queue out unless another goroutine is
// doing so. Once every Write has returned, everything has been written. After
// the first error every Write fails.
func (w *Writer) Write(line Appender) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.pending) > maxPending && w.err == nil {
		w.written.Wait()
	}
	if w.err != nil {
		return w.err
	}
	w.pending = append(line.Append(w.pending), '\n')
	if !w.flushing {
		w.flush()
	}
	return w.err
}

func (w *Writer) flush() {
	w.flushing = true
	w.mu.Unlock()
	runtime.Gosched() // let other writers that are ready join this write
	w.mu.Lock()
	for len(w.pending) > 0 && w.err == nil {
		batch := w.pending
		w.pending, w.spare = w.spare, nil
		w.mu.Unlock()
		_, err := w.dst.Write(batch)
		w.mu.Lock()
		if w.err = err; cap(batch) <= 2*maxPending {
			w.spare = batch[:0]
		}
		w.written.Broadcast()
	}
	w.flushing = false
}
