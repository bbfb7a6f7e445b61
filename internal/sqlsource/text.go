package sqlsource

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// prefix returns at most n bytes of text, ending between characters.
func prefix[T string | []byte](text T, n int) T {
	if len(text) <= n {
		return text
	}
	for back := 1; back < utf8.UTFMax && n > 0 && !utf8.RuneStart(text[n]); back++ {
		n--
	}
	return text[:n]
}

// printable keeps a name from breaking a line or steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
