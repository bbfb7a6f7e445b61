package sqlsource

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/kedge-mcp/kedge/internal/fold"
	"github.com/kedge-mcp/kedge/internal/phrase"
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

// A record is a row's values, folded, each after a mark and the last before one.
// No UTF-8 has these bytes, so no word runs from one value into the next.
const (
	numberMark = 0xfd
	textMark   = 0xfe
	endMark    = 0xff
)

const snippetBytes = 160

func appendRecord(dst []byte, folder *fold.Folder, row []engine.Value) []byte {
	for _, v := range row {
		switch v.Kind {
		case engine.Text:
			dst = folder.Append(append(dst, textMark), v.Bytes)
		case engine.Number:
			dst = append(append(dst, numberMark), v.Bytes...)
		}
	}
	return append(dst, endMark)
}

// A matcher scores rows against the words of a search. It serves one goroutine.
type matcher struct {
	folder fold.Folder
	words  [][]byte
	phrase []byte
	record []byte // reused from row to row
}

func newMatcher(text string) *matcher {
	m := &matcher{}
	m.words = bytes.Fields(m.folder.Append(nil, []byte(text)))
	m.phrase = bytes.Join(m.words, []byte(" "))
	return m
}

func (m *matcher) scoreRow(row []engine.Value) int {
	m.record = appendRecord(m.record[:0], &m.folder, row)
	return m.score(m.record)
}

// score returns 0 unless every word is somewhere in the record. Whole words score
// more than parts, and words together and in order more than words apart.
func (m *matcher) score(record []byte) (score int) {
	for _, word := range m.words {
		_, quality := findWord(record, word)
		if quality == absent {
			return 0
		}
		score += quality
	}
	if len(m.words) > 1 {
		_, together := findWord(record, m.phrase)
		score += together * len(m.words)
	}
	return score
}

// snippet returns the part of v around its first matching word, if it has one.
func (m *matcher) snippet(v engine.Value) (engine.Value, bool) {
	m.record = appendRecord(m.record[:0], &m.folder, []engine.Value{v})
	for _, word := range m.words {
		offset, quality := findWord(m.record, word)
		if quality == absent {
			continue
		}
		if len(v.Bytes) > snippetBytes && v.Kind == engine.Text {
			start := len(prefix(v.Bytes, max(0, m.folder.Origin(v.Bytes, offset-1)-snippetBytes/4)))
			text := phrase.Clip(string(prefix(v.Bytes[start:], 2*snippetBytes)), snippetBytes)
			if start > 0 {
				text = "…" + text
			}
			v.Bytes = []byte(text)
		}
		return v, true
	}
	return v, false
}

// findWord returns the best occurrence of word in text, which may be a record.
func findWord(text, word []byte) (offset, quality int) {
	for from := 0; quality < wholeValue && from < len(text); {
		i := bytes.Index(text[from:], word)
		if i < 0 {
			break
		}
		i += from
		if found := grade(text[:i], text[i+len(word):]); found > quality {
			offset, quality = i, found
		}
		from = i + max(1, len(word))
	}
	return offset, quality
}

// grade judges an occurrence by what surrounds it. A number matches only as a
// whole, and for less than text does, since small numbers are everywhere.
func grade(before, after []byte) int {
	digits := len(before)
	for digits > 0 && before[digits-1] <= 'e' && bytes.IndexByte([]byte("0123456789.-+e"), before[digits-1]) >= 0 && len(before)-digits < maxDigits {
		digits--
	}
	inNumber := digits > 0 && before[digits-1] == numberMark
	whole := len(before) > 0 && before[len(before)-1] >= numberMark && len(after) > 0 && after[0] >= numberMark
	last, _ := utf8.DecodeLastRune(before)
	next, _ := utf8.DecodeRune(after)
	switch {
	case inNumber && !whole:
		return absent
	case whole && !inNumber:
		return wholeValue
	case partOfWord(last):
		return inWord
	case partOfWord(next):
		return wordStart
	}
	return wholeWord
}

// maxDigits bounds the look back for the start of a number.
const maxDigits = 64

func partOfWord(r rune) bool {
	if r < utf8.RuneSelf {
		return r == '_' || 'a' <= r && r <= 'z' || '0' <= r && r <= '9'
	}
	return r != utf8.RuneError && (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r))
}
