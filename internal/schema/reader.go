package schema

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"iter"
	"strconv"
	"sync"
)

// maxScratch is the largest buffer that a pooled reader keeps.
const maxScratch = 1 << 20

// A reader steps through JSON held in memory. The values it returns are slices
// of that memory. Its first error sticks, and ends every loop over more.
type reader struct {
	dec     jsontext.Decoder
	src     bytes.Buffer // the one source that the decoder reads in place
	err     error
	scratch []byte
	seen    []bool // a stack of marks, one for each property of each open object
}

var (
	readers = sync.Pool{New: func() any { return new(reader) }}

	// The envelope's parser has made these checks already.
	unchecked = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
)

func newReader(data []byte) *reader {
	r := readers.Get().(*reader)
	r.reset(data)
	return r
}

func (r *reader) reset(data []byte) {
	r.src, r.err, r.seen = *bytes.NewBuffer(data), nil, r.seen[:0]
	r.dec.Reset(&r.src, unchecked)
}

func (r *reader) release() {
	r.reset(nil)
	if cap(r.scratch) > maxScratch {
		r.scratch = nil
	}
	readers.Put(r)
}

func (r *reader) stop(err error) {
	if r.err == nil {
		r.err = err
	}
}

// next reads a whole value. It returns nil once there is an error.
func (r *reader) next() []byte {
	raw, err := r.dec.ReadValue()
	if r.stop(err); r.err != nil {
		return nil
	}
	return raw
}

// bracket reads the start or the end of an object or array.
func (r *reader) bracket() {
	_, err := r.dec.ReadToken()
	r.stop(err)
}

// more reports whether the open object or array goes on, and closes it if not.
func (r *reader) more() bool {
	if kind := r.dec.PeekKind(); r.err == nil && (kind == '}' || kind == ']') {
		r.bracket()
		return false
	}
	return r.err == nil
}

// finish returns the reader's error, having checked that nothing follows in data.
func (r *reader) finish(data []byte) error {
	if errors.Is(r.err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	if r.err == nil && len(bytes.TrimLeft(data[r.dec.InputOffset():], " \t\r\n")) > 0 {
		return errors.New("text follows the JSON value")
	}
	return r.err
}

// mark returns n cleared marks, which are the caller's until it calls unmark.
func (r *reader) mark(n int) []bool {
	base := len(r.seen)
	for range n {
		r.seen = append(r.seen, false)
	}
	return r.seen[base:]
}

func (r *reader) unmark(marks []bool) { r.seen = r.seen[:len(r.seen)-len(marks)] }

// unquote returns the text of a well-formed JSON string, in place if it can.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	return appendUnquoted(nil, quoted)
}

func appendUnquoted(dst, quoted []byte) []byte {
	dst, _ = jsontext.AppendUnquote(dst, quoted) // the error only reports invalid UTF-8, which is replaced
	return dst
}

// isBlank reports whether a JSON value is "" or [].
func isBlank(raw []byte) bool {
	return string(raw) == `""` || len(raw) > 1 && raw[0] == '[' && bytes.TrimSpace(raw[1:])[0] == ']'
}

// members iterates over the names and values of an object, or the indexes and
// items of an array.
func members(data []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		r := newReader(data)
		defer r.release()
		kind := r.dec.PeekKind()
		if kind != '{' && kind != '[' {
			return
		}
		r.bracket()
		for i := 0; r.more(); i++ {
			name := strconv.Itoa(i)
			if kind == '{' {
				if quoted := r.next(); quoted != nil {
					name = string(unquote(quoted))
				}
			}
			if value := r.next(); value == nil || !yield(name, value) {
				return
			}
		}
	}
}

// child returns the member of data with the given name or index, or nil.
func child(data []byte, name string) []byte {
	for candidate, value := range members(data) {
		if candidate == name {
			return value
		}
	}
	return nil
}
