package sqlsource

import (
	"bytes"
	"fmt"
	"regexp"
	"unicode/utf8"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

// reserve is the part of a reply kept for its envelope and for a note.
const reserve = 4000

// room returns how many bytes of a reply its result may take.
func (s *Source) room() int { return s.opts.MaxBytes - reserve }

// cost returns the bytes that a piece of a structured result adds to a reply:
// once as it is, and once inside the JSON string of the text copy.
func cost(encoded []byte) int {
	return 2*len(encoded) + bytes.Count(encoded, []byte(`"`)) + bytes.Count(encoded, []byte(`\`))
}

// appendValue appends v as JSON, with nothing lost. What a JSON string cannot
// hold becomes an object, so that it is never mistaken for text.
func appendValue(dst []byte, v engine.Value) []byte {
	switch {
	case v.Kind == engine.Null:
		return append(dst, "null"...)
	case v.Kind == engine.Number, v.Kind == engine.Bool:
		return append(dst, v.Bytes...)
	case v.Kind == engine.Blob:
		return fmt.Appendf(dst, `{"hex":"%x"}`, v.Bytes)
	case !utf8.Valid(v.Bytes):
		return fmt.Appendf(dst, `{"text":%s,"hex":"%x"}`, jsonx.AppendQuote(nil, v.Bytes), v.Bytes)
	}
	return jsonx.AppendQuote(dst, v.Bytes)
}

// appendCut is [appendValue], except that a value longer than n bytes becomes an
// object with its start and its full length.
func appendCut(dst []byte, v engine.Value, n int) []byte {
	size := len(v.Bytes)
	if size <= n || v.Kind == engine.Number {
		return appendValue(dst, v)
	}
	v.Bytes = prefix(v.Bytes, n)
	return fmt.Appendf(appendValue(append(dst, `{"start":`...), v), `,"bytes":%d}`, size)
}

// appendField appends v as a field of CSV. NULL is empty, and text is in quotes
// wherever it could be taken for anything else. What is an object in JSON is that
// object, in quotes.
func appendField(dst []byte, v engine.Value, encoded []byte) []byte {
	switch {
	case encoded[0] == '{':
		v.Bytes = encoded
	case v.Kind != engine.Text || !ambiguous(v.Bytes):
		return append(dst, v.Bytes...)
	}
	dst = append(dst, '"')
	for _, b := range v.Bytes {
		if dst = append(dst, b); b == '"' {
			dst = append(dst, b)
		}
	}
	return append(dst, '"')
}

func ambiguous(text []byte) bool {
	switch string(text) {
	case "", "NULL", "true", "false":
		return true
	}
	digitsOnly := true
	for _, b := range text {
		if b == ',' || b == '"' || b < ' ' {
			return true
		}
		digitsOnly = digitsOnly && ('0' <= b && b <= '9' || b == '.' || b == '-' || b == '+' || b == 'e' || b == 'E')
	}
	return text[0] == ' ' || text[len(text)-1] == ' ' || digitsOnly && number.Match(text)
}

var number = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// quotedSize returns the length of text within a JSON string, or a little more.
func quotedSize(text []byte) int {
	size := len(text)
	for _, b := range text {
		switch {
		case b == '"', b == '\\', b == '\n':
			size++
		case b < ' ':
			size += len(`u0000`)
		}
	}
	return size
}
