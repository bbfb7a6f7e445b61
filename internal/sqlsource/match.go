package sqlsource

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/kedge-mcp/kedge/internal/fold"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

// How well a word matches a value, from worst to best.
const (
	absent = iota
	inWord
	wordStart
	wholeWord
	wholeValue
)

const snippetBytes = 160

// A matcher scores rows against the words of a search.
type matcher struct {
	folder fold.Folder
	words  [][]byte
	phrase []byte

	// These are reused from row to row.
	folded []byte
	best   []int
}

func newMatcher(text string) *matcher {
	m := &matcher{}
	m.words = bytes.Fields(m.folder.Append(nil, []byte(text)))
	m.phrase = bytes.Join(m.words, []byte(" "))
	m.best = make([]int, len(m.words))
	return m
}

// score returns 0 unless every word is somewhere in the row. Whole words score
// more than parts, and words together and in order more than words apart.
func (m *matcher) score(row []engine.Value) int {
	clear(m.best)
	together := absent
	for _, v := range row {
		m.load(v)
		for i, word := range m.words {
			_, quality := m.find(v.Kind, word)
			m.best[i] = max(m.best[i], quality)
		}
		if len(m.words) > 1 {
			_, quality := m.find(v.Kind, m.phrase)
			together = max(together, quality)
		}
	}
	if slices.Contains(m.best, absent) {
		return 0
	}
	score := together * len(m.words)
	for _, quality := range m.best {
		score += quality
	}
	return score
}

// load makes v the value in which find looks.
func (m *matcher) load(v engine.Value) {
	m.folded = m.folded[:0]
	if v.Kind != engine.Blob {
		m.folded = m.folder.Append(m.folded, v.Bytes)
	}
}

// find looks for word in the loaded value. A number matches only as a whole,
// and for less than text does, since small numbers are everywhere.
func (m *matcher) find(kind engine.Kind, word []byte) (offset, quality int) {
	switch {
	case len(m.folded) < len(word):
		return 0, absent
	case kind != engine.Number:
		return findWord(m.folded, word)
	case bytes.Equal(m.folded, word):
		return 0, wholeWord
	}
	return 0, absent
}

// snippet returns the part of v around its first matching word, if it has one.
func (m *matcher) snippet(v engine.Value) (engine.Value, bool) {
	m.load(v)
	for _, word := range m.words {
		offset, quality := m.find(v.Kind, word)
		if quality == absent {
			continue
		}
		if len(v.Bytes) > snippetBytes {
			start := len(prefix(v.Bytes, max(0, m.folder.Origin(v.Bytes, offset)-snippetBytes/4)))
			text := shorten(string(prefix(v.Bytes[start:], 2*snippetBytes)), snippetBytes)
			if start > 0 {
				text = "…" + text
			}
			v.Bytes = []byte(text)
		}
		return v, true
	}
	return v, false
}

// findWord returns the best occurrence of word in text.
func findWord(text, word []byte) (offset, quality int) {
	if bytes.Equal(text, word) {
		return 0, wholeValue
	}
	for from := 0; quality < wholeWord && from < len(text); {
		i := bytes.Index(text[from:], word)
		if i < 0 {
			break
		}
		i += from
		before, _ := utf8.DecodeLastRune(text[:i])
		after, _ := utf8.DecodeRune(text[i+len(word):])
		found := wholeWord
		if partOfWord(before) {
			found = inWord
		} else if partOfWord(after) {
			found = wordStart
		}
		if found > quality {
			offset, quality = i, found
		}
		from = i + max(1, len(word))
	}
	return offset, quality
}

func partOfWord(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}
