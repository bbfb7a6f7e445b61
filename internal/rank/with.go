package rank

import (
	"cmp"
	"maps"
	"slices"
)

// With returns an index of x's documents and then docs, without reading x's
// again. Words stay as rare as they were in x, so scores drift from those of
// [New] as additions mount up.
func (x *Index) With(docs []Document) *Index {
	b := builder{byWord: map[string][2]int32{}, Index: x.fork(len(docs))}
	read := make([][][]int32, len(docs))
	for i, text := range docs {
		b.docs = append(b.docs, document{text: text})
		for f := range x.fields {
			read[i] = append(read[i], b.read(text[f]))
		}
	}
	b.measure(read) // what x knows stands, and this fills in the rest
	for id := range x.terms {
		b.terms[id].rarity = x.terms[id].rarity
	}
	for f, size := range x.typical {
		b.typical[f] = cmp.Or(size, b.typical[f])
	}
	for i := range docs {
		b.weigh(x.Len()+i, read[i])
	}
	return b.Index
}

// fork returns a copy of x with room for more documents. The two share their
// lists until the copy appends to one.
func (x *Index) fork(more int) *Index {
	y := &Index{
		fields: x.fields, typical: slices.Clone(x.typical), docs: append(make([]document, 0, x.Len()+more), x.docs...),
		terms: slices.Clone(x.terms), byStem: maps.Clone(x.byStem), byWhole: maps.Clone(x.byWhole), byGram: maps.Clone(x.byGram),
	}
	for id := range y.terms {
		y.terms[id].postings = slices.Clip(y.terms[id].postings)
	}
	for g, ids := range y.byGram {
		y.byGram[g] = slices.Clip(ids)
	}
	return y
}
