package rank

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"

	"github.com/kedge-mcp/kedge/internal/fold"
)

// maxWord is the length in bytes past which a run of letters is data, not a word.
const maxWord = 120

// words yields the words of text as they are written. An identifier yields its
// parts as well as itself: "GitHub" is found by "github", and "pullRequest" by
// "pull request". Scripts without spaces yield each pair of characters.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for run, unspaced := range runs(text) {
			split := parts
			if unspaced {
				split = pairs
			}
			if !split(run, yield) {
				return
			}
		}
	}
}

// runs yields each stretch of letters and digits, and whether its script is one
// that is written without spaces.
func runs(text string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		start, unspaced := -1, false
		for i, r := range text {
			if start >= 0 && r >= utf8.RuneSelf && (unicode.IsMark(r) || r == 'ー' || r == 'ｰ' || r == '\u00ad') {
				continue
			}
			inWord := unicode.IsLetter(r) || unicode.IsDigit(r)
			if start >= 0 && (!inWord || isUnspaced(r) != unspaced) {
				if !yield(text[start:i], unspaced) {
					return
				}
				start = -1
			}
			if start < 0 && inWord {
				start, unspaced = i, isUnspaced(r)
			}
		}
		if start >= 0 {
			yield(text[start:], unspaced)
		}
	}
}

// isUnspaced includes Hangul, whose words carry their particles with them.
func isUnspaced(r rune) bool {
	return r >= 0x0e00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan)
}

// parts yields run and, if its case shows that it is several words, each of them.
func parts(run string, yield func(string) bool) bool {
	if len(run) > maxWord {
		return true
	}
	start, previous := 0, rune(0)
	for i, r := range run {
		if i > 0 && unicode.IsUpper(r) && (!unicode.IsUpper(previous) || startsWord(run[i+utf8.RuneLen(r):])) {
			if !yield(run[start:i]) {
				return false
			}
			start = i
		}
		previous = r
	}
	return (start == 0 || yield(run[start:])) && yield(run)
}

// startsWord reports whether the capital before rest ends an acronym, as in
// "HTTPServer" but not in "URLs".
func startsWord(rest string) bool {
	r, _ := utf8.DecodeRuneInString(rest)
	return unicode.IsLower(r) && rest != "s"
}

// pairs yields the overlapping pairs of characters in run, and each ideograph,
// since one alone is often a word.
func pairs(run string, yield func(string) bool) bool {
	var starts []int
	for i, r := range run {
		if i == 0 || !unicode.IsMark(r) {
			starts = append(starts, i)
		}
	}
	starts = append(starts, len(run))
	for i := range len(starts) - 1 {
		r, _ := utf8.DecodeRuneInString(run[starts[i]:])
		if (len(starts) == 2 || unicode.Is(unicode.Han, r)) && !yield(run[starts[i]:starts[i+1]]) {
			return false
		}
		if i+2 < len(starts) && !yield(run[starts[i]:starts[i+2]]) {
			return false
		}
	}
	return true
}

// A stemmer serves one goroutine.
type stemmer struct {
	folder fold.Folder
	env    snowballstem.Env
}

// stem returns word without case and accents, and then without its ending too.
func (s *stemmer) stem(word string) (folded, stem string) {
	folded = string(s.folder.Append(nil, []byte(word)))
	s.env.SetCurrent(folded)
	english.Stem(&s.env)
	return folded, s.env.Current()
}

// fillers are the English words that say nothing of a subject. Other languages'
// are left to their frequency.
var fillers = set(`a about also am an and any are as at be been being but by can could d did do does doing for from had has
	have having he her here him his how i if in into is it its just let ll m may me might must my of on or our please re s shall she
	should so some such t than that the their them then there these they this those to too us ve very was we were what when where
	which while who whom whose why will with would you your`)

func set(list string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		members[word] = true
	}
	return members
}
