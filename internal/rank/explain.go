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
	d := &x.matrix().byDoc[doc]
	uses, sizes := x.uses(x.docs[doc].text)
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
			value := x.rarityIn(top.of)[u.field] * x.worth(u.field, u.count, sizes[u.field])
			m := Match{c.word, u.word, x.fields[u.field].Name, float64(top.value * value)}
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

// A use is the appearances of a term in one field.
type use struct {
	word         string // the first, as written
	field, count int
}

// uses reads d again, and returns where each term appears and the size of each field.
func (x *Index) uses(d Document) (uses map[int32][]use, sizes []int) {
	var s stemmer
	uses, sizes = map[int32][]use{}, make([]int, len(x.fields))
	for f := range x.fields {
		for word := range words(d[f]) {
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
