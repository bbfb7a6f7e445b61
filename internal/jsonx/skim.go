package jsonx

import (
	"bytes"
	"encoding/json"
	"iter"
)

// What is known to be valid JSON is skimmed, not parsed again: only brackets and
// commas matter, and a string is passed at the speed of a search for its end.

// Split yields the members of an object as [Marshal] writes it.
func Split(object []byte) iter.Seq2[[]byte, json.RawMessage] {
	return func(yield func([]byte, json.RawMessage) bool) {
		start := 1
		for at, depth := range punctuation(object) {
			if ends := depth == 0 || depth == 1 && object[at] == ','; !ends || at == start {
				continue
			}
			colon := closingQuote(object, start) + 1
			if !yield(unquoteName(object[start:colon]), object[colon+1:at:at]) {
				return
			}
			start = at + 1
		}
	}
}

// Deeper reports whether a valid value nests more than limit levels deep.
func Deeper(value []byte, limit int) bool {
	if bytes.Count(value, []byte("{"))+bytes.Count(value, []byte("[")) <= limit {
		return false
	}
	for _, depth := range punctuation(value) {
		if depth > limit {
			return true
		}
	}
	return false
}

// punctuation yields the offset of each bracket and comma, and the depth after it.
func punctuation(value []byte) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for at, depth := 0, 0; at < len(value); at++ {
			switch value[at] {
			case '{', '[':
				depth++
			case '}', ']':
				depth--
			case ',':
			case '"':
				at = closingQuote(value, at)
				continue
			default:
				continue
			}
			if !yield(at, depth) {
				return
			}
		}
	}
}

func closingQuote(data []byte, at int) int {
	for {
		at += 1 + bytes.IndexByte(data[at+1:], '"')
		backslashes := 0
		for data[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
	}
}
