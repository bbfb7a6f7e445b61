package jsonx

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"io"
	"iter"
	"sync"
)

// A Scanner takes one JSON value apart in a single pass, checking syntax,
// UTF-8 and duplicate names as it goes. The first error sticks, and Close
// reports it.
type Scanner struct {
	data []byte
	src  bytes.Buffer // the one reader that jsontext reads without a copy
	dec  jsontext.Decoder
	err  error
}

var scanners = sync.Pool{New: func() any { return new(Scanner) }}

// Scan starts at the beginning of data.
func Scan(data []byte) *Scanner {
	s := scanners.Get().(*Scanner)
	s.data, s.err = data, nil
	s.src = *bytes.NewBuffer(data)
	s.dec.Reset(&s.src, loneSurrogates(data))
	return s
}

// Close checks that nothing follows the value, and releases s.
func (s *Scanner) Close() error {
	err := s.err
	switch {
	case err == io.EOF: //nolint:errorlint // the decoder returns it bare
		err = io.ErrUnexpectedEOF
	case err == nil && len(bytes.TrimLeft(s.data[s.dec.InputOffset():], " \t\r\n")) > 0:
		err = errors.New("unexpected text after the JSON value")
	}
	s.data, s.src = nil, bytes.Buffer{}
	s.dec.Reset(&s.src)
	scanners.Put(s)
	return err
}

// Is reports whether the next value begins with the given byte.
func (s *Scanner) Is(first byte) bool {
	return s.err == nil && s.dec.PeekKind() == jsontext.Kind(first)
}

// Value reads the next value whole. The result is a slice of the input.
func (s *Scanner) Value() json.RawMessage {
	if s.err != nil {
		return nil
	}
	var v jsontext.Value
	if v, s.err = s.dec.ReadValue(); s.err != nil {
		return nil
	}
	end := int(s.dec.InputOffset())
	return s.data[end-len(v) : end : end]
}

// Members yields the name of each member of the next value, which must be an
// object. The loop's body must read the member's value.
func (s *Scanner) Members() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for s.open('{', "expected a JSON object"); s.more('}'); {
			name := s.Value()
			if s.err != nil || !yield(unquoteName(name)) {
				return
			}
		}
	}
}

// Elements splits a JSON array into slices of it.
func Elements(array []byte) ([]json.RawMessage, error) {
	var elements []json.RawMessage
	s := Scan(array)
	for s.open('[', "expected a JSON array"); s.more(']'); {
		elements = append(elements, s.Value())
	}
	return elements, s.Close()
}

// Array joins values into a JSON array.
func Array(elements []json.RawMessage) json.RawMessage {
	size := 2
	for _, e := range elements {
		size += len(e) + 1
	}
	array := append(make([]byte, 0, size), '[')
	for i, e := range elements {
		if i > 0 {
			array = append(array, ',')
		}
		array = append(array, e...)
	}
	return append(array, ']')
}

// Canonical returns value without spaces and with members sorted, so that two
// spellings of one value compare equal. Numbers keep every digit.
func Canonical(value []byte) []byte {
	sorted, err := jsontext.AppendFormat(nil, value, jsontext.ReorderRawObjects(true), loneSurrogates(value))
	if err != nil {
		return value
	}
	return sorted
}

func (s *Scanner) open(delim jsontext.Kind, otherwise string) {
	if s.err != nil {
		return
	}
	var t jsontext.Token
	if t, s.err = s.dec.ReadToken(); s.err == nil && t.Kind() != delim {
		s.err = errors.New(otherwise)
	}
}

// more reports whether another value follows, and consumes the closing
// delimiter if not.
func (s *Scanner) more(closing byte) bool {
	if s.Is(closing) {
		_, s.err = s.dec.ReadToken()
		return false
	}
	return s.err == nil
}

func unquoteName(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	name, _ := jsontext.AppendUnquote(nil, quoted) // the decoder has checked it
	return name
}
