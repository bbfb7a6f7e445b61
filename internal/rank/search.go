package rank

import (
	"cmp"
	"slices"
)

// maxQuery is how many words of a query count.
const maxQuery = 200

// What a match is worth beside that of a stem.
const (
	wholeWorth  = 0.2 // on top of it, if the whole word agrees
	fillerWorth = 0.1 // enough for a word like "my" to settle a tie
)

// bonus returns the factor on the score of a document, that much of whose title is
// in the query. It puts "list registries" nearer to registry_list than to
// registry_repository_list.
func bonus(covered float32) float64 { return 1 + 0.2*float64(min(covered, 1)) }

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
	stems, wholes, n := map[string]bool{}, map[string]bool{}, 0
	shared := make([]uint8, len(x.terms))
	for word := range words(query) {
		if n++; n > maxQuery {
			break
		}
		whole, stem := s.stem(word)
		if id, ok := x.byWhole[whole]; ok && !wholes[whole] && !fillers[whole] {
			clauses = append(clauses, clause{word, []weight{{id, wholeWorth}}})
		}
		if !stems[stem] {
			clauses = append(clauses, clause{word, x.matches(stem, fillers[whole], shared)})
		}
		stems[stem], wholes[whole] = true, true
	}
	return clauses
}

func (x *Index) matches(stem string, filler bool, shared []uint8) []weight {
	id, known := x.byStem[stem]
	switch {
	case filler && known:
		return []weight{{id, fillerWorth}}
	case filler:
		return nil
	case !known:
		return x.alike(stem, shared)
	}
	found := x.alike(stem, shared)
	rarity := func(id int32) float32 { return x.rarity(float64(x.terms[id].docs)) }
	for i, like := range found {
		// A rare relative of a common word must not outscore the word itself.
		found[i].value *= min(1, rarity(id)/rarity(like.of))
	}
	return append(found, weight{id, 1})
}

// Search returns up to limit documents that match query, best first. Equal
// scores keep the order of the documents.
func (x *Index) Search(query string, limit int) []Hit {
	type tally struct {
		score, best float32 // best is what the last clause added
		covered     float32
		clause      int32
	}
	tallies := make([]tally, len(x.docs))
	for i, c := range x.parse(query) {
		for _, m := range c.matches {
			for w := range x.postings(m.of) {
				t := &tallies[w.of]
				if t.clause != int32(i) {
					t.score, t.best, t.clause = t.score+t.best, 0, int32(i)
				}
				t.best, t.covered = max(t.best, m.value*w.value), t.covered+m.value*w.share
			}
		}
	}
	return best(len(tallies), limit, func(doc int) float64 {
		t := &tallies[doc]
		return float64(t.score+t.best) * bonus(t.covered)
	})
}

// best returns up to limit of n documents by score, leaving out those with none.
func best(n, limit int, score func(doc int) float64) (hits []Hit) {
	if limit <= 0 {
		return nil
	}
	floor := 0.0
	trim := func() {
		slices.SortFunc(hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), a.Doc-b.Doc) })
		if len(hits) >= limit {
			hits, floor = hits[:limit], hits[limit-1].Score
		}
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
