// Package display lays out what a server sent for a person to read. Whatever
// it is given stays text: nothing from a server can drive the terminal.
package display

import (
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"github.com/kedge-mcp/kedge/internal/phrase"
)

// IsTerminal reports whether f is a terminal.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// Width returns the number of columns of f, or 0 if it is no terminal.
func Width(f *os.File) int {
	if !IsTerminal(f) {
		return 0
	}
	if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// Plain spells out the characters by which text could drive a terminal or
// reorder what it shows. Line ends and tabs stay. The spelling is JSON's, so
// JSON keeps its meaning.
func Plain(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	for i, r := range text {
		layout := r == '\n' || r == '\t' || strings.HasPrefix(text[i:], "\r\n")
		reorders := r >= '\u202a' && r <= '\u202e' || r >= '\u2066' && r <= '\u2069'
		if !layout && unicode.IsControl(r) || reorders {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

var spellLayout = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)

// Inline is [Plain] for text that must keep to one line.
func Inline(text string) string { return Plain(spellLayout.Replace(text)) }

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

func size(bytes int) string {
	switch {
	case bytes >= 1e6:
		return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
	case bytes >= 1e3:
		return fmt.Sprintf("%.1f KB", float64(bytes)/1e3)
	}
	return phrase.Count(bytes, "byte")
}

// Clip cuts text to a number of columns, of which the last is for the mark.
func Clip(text string, width int) string {
	used := 0
	for chars := uniseg.NewGraphemes(text); chars.Next(); {
		if used += chars.Width(); used >= width {
			start, _ := chars.Positions()
			return text[:start] + "…"
		}
	}
	return text
}

// wrap breaks a line at spaces to fit a number of columns.
func wrap(line string, width int) []string {
	var lines []string
	start, end, used := 0, 0, 0
	for word := range strings.SplitAfterSeq(line, " ") {
		if used > 0 && used+uniseg.StringWidth(strings.TrimSuffix(word, " ")) > width {
			lines = append(lines, strings.TrimRight(line[start:end], " "))
			start, used = end, 0
		}
		end, used = end+len(word), used+uniseg.StringWidth(word)
	}
	return append(lines, line[start:])
}
