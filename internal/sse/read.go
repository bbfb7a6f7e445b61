package sse

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"time"
)

// ErrTooLong reports an event that passed a [Reader]'s limit.
var ErrTooLong = errors.New("event too long")

// fieldRoom is what a line may hold besides an event's data.
const fieldRoom = len("\uFEFFdata: ")

// A Reader parses an event stream as the WHATWG HTML standard says, except
// that it leaves invalid UTF-8 as it is.
type Reader struct {
	// LastID is the id to resume from. Events with no data set it too.
	LastID string
	// Retry is the wait before reconnecting that the stream last asked for.
	Retry time.Duration

	src     *bufio.Reader
	limit   int
	started bool
	afterCR bool
	err     error
}

// NewReader reads events with at most limit bytes of data from r.
func NewReader(r io.Reader, limit int) *Reader {
	return &Reader{src: bufio.NewReader(r), limit: limit}
}

// Reset carries on with a new connection, keeping LastID and Retry.
func (r *Reader) Reset(src io.Reader) {
	r.src.Reset(src)
	r.started, r.afterCR, r.err = false, false, nil
}

// Next returns the next event, whose Data the caller may keep. Its Name is ""
// if the stream gave none. An event that the stream's end cuts short is lost,
// and the first error is final.
func (r *Reader) Next() (Event, error) {
	event := Event{ID: r.LastID}
	for r.err == nil {
		var line []byte
		if line, r.err = r.line(); r.err != nil {
			break
		}
		if len(line) > 0 {
			r.field(&event, line)
			continue
		}
		r.LastID = event.ID
		if event.Data != nil {
			return event, nil
		}
		event = Event{ID: r.LastID}
	}
	return Event{}, r.err
}

func (r *Reader) field(event *Event, line []byte) {
	name, value, found := bytes.Cut(line, []byte(":"))
	if !found {
		value = []byte{}
	}
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(name) {
	case "data":
		if event.Data != nil {
			value = append(append(event.Data, '\n'), value...)
		}
		if event.Data = value; len(value) > r.limit {
			r.err = ErrTooLong
		}
	case "event":
		event.Name = string(value)
	case "id":
		if bytes.IndexByte(value, 0) < 0 {
			event.ID = string(value)
		}
	case "retry":
		if ms, err := strconv.ParseUint(string(value), 10, 32); err == nil {
			r.Retry = time.Duration(ms) * time.Millisecond
			event.Retry = r.Retry
		}
	}
}

// line returns a copy of the next line. It never waits to see whether a line
// feed follows a carriage return.
func (r *Reader) line() ([]byte, error) {
	var line []byte
	for {
		if _, err := r.src.Peek(1); err != nil {
			return nil, err
		}
		buffered, _ := r.src.Peek(r.src.Buffered())
		end := lineEnd(buffered)
		secondHalf := r.afterCR && buffered[0] == '\n'
		r.afterCR = end < len(buffered) && buffered[end] == '\r'
		line = append(line, buffered[:end]...)
		_, _ = r.src.Discard(min(end+1, len(buffered))) // they are buffered
		switch {
		case len(line) > r.limit+fieldRoom:
			return nil, ErrTooLong
		case secondHalf || end == len(buffered):
		case r.started:
			return line, nil
		default:
			r.started = true
			return bytes.TrimPrefix(line, []byte("\uFEFF")), nil
		}
	}
}

// lineEnd returns the index of the first CR or LF, or the length of text.
func lineEnd(text []byte) int {
	for _, c := range []byte{'\n', '\r'} {
		if i := bytes.IndexByte(text, c); i >= 0 {
			text = text[:i]
		}
	}
	return len(text)
}
