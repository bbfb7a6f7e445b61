// Package fold reduces text to a form in which case and accents make no
// difference, so that "Goncalves" and "GONÇALVES" are the same bytes.
package fold

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// plain spells what Unicode does not decompose as people type it on a keyboard
// that lacks it.
var plain = map[rune]string{
	'æ': "ae", 'œ': "oe", 'þ': "th", 'ð': "d", 'đ': "d", 'ɗ': "d", 'ɓ': "b", 'ƙ': "k", 'ħ': "h",
	'ı': "i", 'ł': "l", 'ŋ': "n", 'ø': "o", 'ŧ': "t", 'ə': "e",
	'‘': "'", '’': "'", 'ʼ': "'", 'ʻ': "'", '“': `"`, '”': `"`, '„': `"`, '‐': "-", '–': "-", '—': "-", '−': "-",
	'\u0640': "", // the Arabic tatweel only stretches a word
}

// A Folder folds text. The zero value is ready, and serves one goroutine.
type Folder struct {
	known map[rune]string
}

// Append appends text, folded, to dst.
func (f *Folder) Append(dst, text []byte) []byte {
	for i := 0; i < len(text); {
		if b := text[i]; b < utf8.RuneSelf {
			if 'A' <= b && b <= 'Z' {
				b += 'a' - 'A'
			}
			dst = append(dst, b)
			i++
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		dst = append(dst, f.fold(r)...)
		i += size
	}
	return dst
}

// Origin returns the offset in text of the character that gave the byte at
// offset in its folded form.
func (f *Folder) Origin(text []byte, offset int) int {
	for i, r := range string(text) {
		if offset -= len(f.fold(r)); offset < 0 {
			return i
		}
	}
	return len(text)
}

func (f *Folder) fold(r rune) string {
	if folded, ok := f.known[r]; ok {
		return folded
	}
	var b strings.Builder
	for _, part := range cases.Fold().String(norm.NFKD.String(string(r))) {
		if spelling, ok := plain[part]; ok {
			b.WriteString(spelling)
		} else if !ignorable(part) {
			b.WriteRune(unicode.ToLower(part)) // Fold swaps the two cases of Cherokee
		}
	}
	if f.known == nil {
		f.known = map[rune]string{}
	}
	f.known[r] = b.String()
	return b.String()
}

// ignorable reports whether r is an accent, an optional vowel point or
// invisible. The marks of Indic scripts, Thai and kana spell other words, so stay.
func ignorable(r rune) bool {
	if r == '\u3099' || r == '\u309a' {
		return false
	}
	return unicode.Is(unicode.Cf, r) ||
		unicode.Is(unicode.Mn, r) && unicode.In(r, unicode.Inherited, unicode.Cyrillic, unicode.Hebrew, unicode.Arabic, unicode.Syriac)
}
