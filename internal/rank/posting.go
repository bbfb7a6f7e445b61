package rank

import (
	"cmp"
	"encoding/binary"
	"iter"
)

// A group is the terms that appear equally often in one field of one document.
// But for their rarity they are worth the same, and a field has only a few groups.
// So all that a term need store of a document is the number of a group.
type group struct {
	doc, field int32
	worth      float32
}

// A groupList holds rising numbers of groups, as varints of the gaps between them.
// Most take a byte or two.
type groupList struct {
	gaps []byte
	last int32
}

func (l *groupList) add(n int32) {
	l.gaps, l.last = binary.AppendUvarint(l.gaps, uint64(n-l.last)), n
}

// A posting is what a term is worth in a document.
type posting struct {
	of    int32 // whichever of the two was not asked about
	value float32
	// share is how much of the title the term is, by rarity.
	share float32
}

// postings yields a posting for each document that has a term, in their order.
func (x *Index) postings(id int32) iter.Seq[posting] {
	return func(yield func(posting) bool) {
		t, rarity, groups := &x.terms[id], x.rarityIn(id), x.groups
		p := posting{of: -1}
		for gaps, n := t.groups.gaps, uint64(0); len(gaps) > 0; {
			gap, size := binary.Uvarint(gaps)
			gaps, n = gaps[size:], n+gap
			g := groups[n]
			if g.doc != p.of {
				if p.of >= 0 && !yield(p) {
					return
				}
				p = posting{of: g.doc}
			}
			if p.value += rarity[g.field] * g.worth; g.field == 0 && t.topical {
				p.share = rarity[0] / cmp.Or(x.docs[g.doc].title, 1)
			}
		}
		yield(p) // every term is in some document
	}
}
