package rank

import (
	"cmp"
	"slices"
)

// maxQuery is how many different words of a query count.
const maxQuery = 64

// fillerWorth lets a word like "my" settle a tie, and no more.
var fillerWorth = 0.1

// A Hit is a document that matches a query.
type Hit struct {
	Doc   int
	Score float64
}

// A clause is one word of a query, with the terms that it matches. The best of
// them in a document is its score there.
type clause struct {
	word    string
	matches []weight
}

func (x *Index) parse(query string) (clauses []clause) {
	var s stemmer
	seen := map[string]bool{}
	for word := range words(query) {
		folded, stem := s.stem(word)
		if seen[stem] {
			continue
		}
		if seen[stem] = true; len(seen) > maxQuery {
			break
		}
		clauses = append(clauses, clause{word, x.matches(folded, stem)})
	}
	return clauses
}

func (x *Index) matches(folded, stem string) (found []weight) {
	id, known := x.byStem[stem]
	if fillers[folded] {
		if known {
			found = append(found, weight{id, float32(fillerWorth) * x.terms[id].rarity})
		}
		return found
	}
	if known {
		found = append(found, weight{id, x.terms[id].rarity})
	}
	for _, like := range x.alike(stem) {
		// A rare relative of a common word must not outscore the word itself.
		rarity := x.terms[like.of].rarity
		if known {
			rarity = min(rarity, x.terms[id].rarity)
		}
		found = append(found, weight{like.of, like.value * rarity})
	}
	return found
}

// Search returns up to limit documents that match query, best first. Equal
// scores keep the order of the documents.
func (x *Index) Search(query string, limit int) []Hit {
	type tally struct {
		score, best float32 // best is what the last clause added
		clause      int32
	}
	tallies := make([]tally, len(x.docs))
	for i, c := range x.parse(query) {
		for _, m := range c.matches {
			for _, w := range x.terms[m.of].weights {
				t := &tallies[w.of]
				if t.clause != int32(i) {
					t.score, t.best, t.clause = t.score+t.best, 0, int32(i)
				}
				if value := m.value * w.value; value > t.best {
					t.best = value
				}
			}
		}
	}
	return best(len(tallies), limit, func(doc int) float64 { return float64(tallies[doc].score + tallies[doc].best) })
}

// best returns up to limit of n documents by score, leaving out those with none.
func best(n, limit int, score func(doc int) float64) (hits []Hit) {
	floor := 0.0
	trim := func() {
		slices.SortFunc(hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), a.Doc-b.Doc) })
		if len(hits) >= limit {
			hits, floor = hits[:limit], hits[limit-1].Score
		}
	}
	if limit <= 0 {
		return nil
	}
	for doc := range n {
		if s := score(doc); s > floor {
			if hits = append(hits, Hit{doc, s}); len(hits)/2 > limit {
				trim()
			}
		}
	}
	trim()
	return hits
}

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
	uses := x.uses(d)
	for _, c := range x.parse(query) {
		var top weight
		for _, m := range c.matches {
			if i, ok := d.find(m.of); ok && m.value*d.weights[i].value > top.value {
				top = weight{m.of, m.value * d.weights[i].value}
			}
		}
		if top.value == 0 {
			continue
		}
		var total float32
		for _, u := range uses[top.of] {
			total += u.worth
		}
		for _, u := range uses[top.of] {
			matches = append(matches, Match{c.word, u.word, x.fields[u.field].Name, float64(top.value * u.worth / total)})
		}
	}
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Compare(b.Score, a.Score) })
	return matches
}

func (d *document) find(id int32) (int, bool) {
	return slices.BinarySearchFunc(d.weights, id, func(w weight, id int32) int { return cmp.Compare(w.of, id) })
}

// A use is the appearances of a term in one field.
type use struct {
	word  string // the first, as written
	field int
	worth float32
}

// uses reads d again, and returns where each of its terms appears.
func (x *Index) uses(d *document) map[int32][]use {
	var s stemmer
	uses := map[int32][]use{}
	for f, text := range d.text {
		for word := range words(text) {
			_, stem := s.stem(word)
			id := x.byStem[stem]
			if n := len(uses[id]); n == 0 || uses[id][n-1].field != f {
				uses[id] = append(uses[id], use{word: word, field: f})
			}
			uses[id][len(uses[id])-1].worth += d.worth[f]
		}
	}
	return uses
}
