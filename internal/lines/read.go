// Package lines frames messages as lines on a byte stream. It knows nothing of
// what they hold.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"io"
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
