// Package lines frames messages as lines on a byte stream. It knows nothing of
// what they hold.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"runtime"
	"sync"
)

// ErrTooLong reports a line that was skipped. The next line can still be read.
var ErrTooLong = errors.New("line too long")

// A Reader reads lines of bounded length.
type Reader struct {
	src   *bufio.Reader
	limit int
}

// NewReader reads lines of at most limit bytes from r.
func NewReader(r io.Reader, limit int) *Reader {
	return &Reader{bufio.NewReaderSize(r, 64<<10), limit}
}

// Next returns the next line that is not blank, trimmed. The caller may keep
// it. With [ErrTooLong] it returns the line's beginning.
func (r *Reader) Next() ([]byte, error) {
	for {
		line, err := r.line()
		if line = bytes.TrimSpace(line); errors.Is(err, ErrTooLong) {
			return line, err
		}
		if len(line) > 0 {
			return line, nil // an error will come again
		}
		if err != nil {
			return nil, err
		}
	}
}

// maxSkipped is how far past the limit a line is followed in search of its end.
const maxSkipped = 256 << 20

// errEndless ends the stream, where whoever waits for a line would wait for ever.
var errEndless = errors.New("a line ran 256 MiB past the limit on a message without ending")

func (r *Reader) line() ([]byte, error) {
	var parts [][]byte
	for size := 0; ; {
		part, err := r.src.ReadSlice('\n')
		if size += len(part); size <= r.limit+len("\r\n") || parts == nil {
			parts = append(parts, bytes.Clone(part))
		}
		switch {
		case size-r.limit > maxSkipped:
			return nil, errEndless
		case errors.Is(err, bufio.ErrBufferFull):
		case size > r.limit+len("\r\n"):
			return parts[0], ErrTooLong
		case len(parts) == 1:
			return parts[0], err
		default:
			return bytes.Join(parts, nil), err
		}
	}
}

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
