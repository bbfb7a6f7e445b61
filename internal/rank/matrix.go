package rank

import (
	"cmp"
	"math"
	"slices"
)

// A matrix is the postings unpacked, for comparing documents with each other.
type matrix struct {
	byDoc  []vector
	byTerm [][]weight // of the documents that have it, if it is topical
}

// A vector is a document's terms.
type vector struct {
	postings []posting // in the order of the terms
	length   float64   // of those that are topical
}

func (x *Index) unpack() matrix {
	m := matrix{make([]vector, len(x.docs)), make([][]weight, len(x.terms))}
	for id := range int32(len(x.terms)) {
		for p := range x.postings(id) {
			v := &m.byDoc[p.of]
			if v.postings = append(v.postings, posting{id, p.value, p.share}); x.terms[id].topical {
				v.length, m.byTerm[id] = math.Hypot(v.length, float64(p.value)), append(m.byTerm[id], weight{p.of, p.value})
			}
		}
	}
	return m
}

// posting returns that of a term in v, which is zero if v lacks it.
func (v *vector) posting(id int32) posting {
	if i, ok := slices.BinarySearchFunc(v.postings, id, func(w posting, id int32) int { return cmp.Compare(w.of, id) }); ok {
		return v.postings[i]
	}
	return posting{}
}
