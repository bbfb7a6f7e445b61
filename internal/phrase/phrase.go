// Package phrase words the small parts of a message.
package phrase

import (
	"strconv"
	"strings"
)

// Count returns a number of things, such as "1 row" or "2 rows".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Clip cuts text to at most size bytes, between characters, and marks the cut.
func Clip[S string | []byte](text S, size int) string {
	if len(text) <= size {
		return string(text)
	}
	return strings.ToValidUTF8(string(text[:size]), "") + "…"
}
