package rank

import (
	"maps"
	"slices"
)

// With returns an index of x's documents and then docs, without reading x's
// again. Words stay as rare as they were in x, so scores drift from those of
// [New] as additions mount up.
func (x *Index) With(docs []Document) *Index {
	y := x.fork()
	y.add(docs)
	return y
}

// fork returns a copy of x. The two share their lists until the copy appends to one.
func (x *Index) fork() *Index {
	y := &Index{
		fields: x.fields, typical: slices.Clone(x.typical), terms: slices.Clone(x.terms),
		docs: slices.Clip(x.docs), groups: slices.Clip(x.groups), rarities: slices.Clip(x.rarities),
		byStem: maps.Clone(x.byStem), byWhole: maps.Clone(x.byWhole), byGram: maps.Clone(x.byGram),
	}
	for id := range y.terms {
		list := &y.terms[id].groups
		list.gaps = slices.Clip(list.gaps)
	}
	for g, ids := range y.byGram {
		y.byGram[g] = slices.Clip(ids)
	}
	return y
}
