package rank

import (
	"cmp"
	"slices"
)

// A Match is a part of a score: what one word of the query earned in one field.
type Match struct {
	// Query is the query's word and Word the document's, each as written.
	Query string  `json:"query"`
	Word  string  `json:"word"`
	Field string  `json:"field"`
	Score float64 `json:"score"`
}

// Explain returns the parts of a document's score for query, largest first.
func (x *Index) Explain(query string, doc int) (matches []Match) {
	d := &x.docs[doc]
	uses, sizes := x.uses(d)
	var covered float32
	for _, c := range x.parse(query) {
		top := weight{of: -1}
		for _, m := range c.matches {
			p := d.posting(m.of)
			if covered += m.value * p.share; m.value*p.value > top.value*d.posting(top.of).value {
				top = m
			}
		}
		for _, u := range uses[top.of] {
			m := Match{c.word, u.word, x.fields[u.field].Name, float64(top.value * x.value(top.of, u.field, u.count, sizes[u.field]))}
			// A word earns once for its stem and once as a whole.
			if i := slices.IndexFunc(matches, func(o Match) bool { return o.Query == m.Query && o.Field == m.Field }); i >= 0 {
				matches[i].Score += m.Score
			} else {
				matches = append(matches, m)
			}
		}
	}
	for i := range matches {
		matches[i].Score *= bonus(covered)
	}
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Compare(b.Score, a.Score) })
	return matches
}

// posting returns that of a term in d, which is zero if d lacks it.
func (d *document) posting(id int32) posting {
	if i, ok := slices.BinarySearchFunc(d.postings, id, func(w posting, id int32) int { return cmp.Compare(w.of, id) }); ok {
		return d.postings[i]
	}
	return posting{}
}

// A use is the appearances of a term in one field.
type use struct {
	word         string // the first, as written
	field, count int
}

// uses reads d again, and returns where each term appears and the size of each field.
func (x *Index) uses(d *document) (uses map[int32][]use, sizes []int) {
	var s stemmer
	uses, sizes = map[int32][]use{}, make([]int, len(x.fields))
	for f := range x.fields {
		for word := range words(d.text[f]) {
			whole, stem := s.stem(word)
			for _, id := range []int32{x.byStem[stem], x.byWhole[whole]} {
				if n := len(uses[id]); n == 0 || uses[id][n-1].field != f {
					uses[id] = append(uses[id], use{word: word, field: f})
				}
				uses[id][len(uses[id])-1].count++
				sizes[f]++
			}
		}
	}
	return uses, sizes
}
