package rank

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// Similarity returns how alike two documents are, from 0 to 1, and the words
// that they share, most telling first, as a spells them.
func (x *Index) Similarity(a, b int) (similarity float64, shared []string) {
	da, db := &x.matrix().byDoc[a], &x.matrix().byDoc[b]
	var products []weight
	for _, w := range da.postings {
		if product := w.value * db.posting(w.of).value; product > 0 && x.terms[w.of].topical {
			similarity += float64(product) / (da.length * db.length)
			products = append(products, weight{w.of, product})
		}
	}
	slices.SortStableFunc(products, func(a, b weight) int { return cmp.Compare(b.value, a.value) })
	uses, _ := x.uses(x.docs[a].text)
	for _, p := range products {
		shared = append(shared, uses[p.of][0].word)
	}
	return min(similarity, 1), shared
}

// Similar returns up to limit other documents by their [Index.Similarity] to
// doc, highest first. It is far quicker than trying each.
func (x *Index) Similar(doc, limit int) []Hit {
	m := x.matrix()
	d, products := &m.byDoc[doc], make([]float32, len(x.docs))
	for _, own := range d.postings {
		for _, w := range m.byTerm[own.of] {
			products[w.of] += own.value * w.value
		}
	}
	return best(len(products), limit, func(other int) float64 {
		if other == doc || products[other] == 0 {
			return 0
		}
		return min(float64(products[other])/(d.length*m.byDoc[other].length), 1)
	})
}

// Topics returns up to limit words that between them cover as many documents as
// they can, from the field at that position. Words in except are passed over.
func (x *Index) Topics(field, limit int, except string) (topics []string) {
	holders, spelling := x.holders(field, except)
	covered := make([]float64, len(x.docs))
	for range limit {
		// A document counts for less each time that it is covered.
		top := best(len(holders), 1, func(id int) (gain float64) {
			for _, doc := range holders[id] {
				gain += 1 / (1 + 3*covered[doc])
			}
			return gain
		})
		if top == nil {
			break
		}
		id := top[0].Doc
		for _, doc := range holders[id] {
			covered[doc]++
		}
		topics, holders[id] = append(topics, spelling[id]), nil
	}
	return topics
}

// holders returns, by term, the documents that have it in field, and how the
// first spells it.
func (x *Index) holders(field int, except string) (holders [][]int, spelling []string) {
	holders, spelling = make([][]int, len(x.terms)), make([]string, len(x.terms))
	var s stemmer
	skipped := set(except)
	for doc, d := range x.docs {
		for word := range words(d.text[field]) {
			folded, stem := s.stem(word)
			if len(folded) < 2 || fillers[folded] || skipped[folded] || !strings.ContainsFunc(folded, unicode.IsLetter) {
				continue
			}
			id := x.byStem[stem]
			if n := len(holders[id]); n == 0 || holders[id][n-1] != doc {
				holders[id], spelling[id] = append(holders[id], doc), cmp.Or(spelling[id], word)
			}
		}
	}
	return holders, spelling
}
