package rank

import (
	"bytes"
	"cmp"
	"slices"
	"sync"
)

// A builder adds documents to an index. It reads each once, and keeps nothing of it
// that grows with the number of its words.
type builder struct {
	*Index
	stemmer
	byWord map[string][2]int32 // as written, since stemming is slow

	// These describe the documents that are being added.
	unweighed     []frequency // by group
	titles        [][]int32   // each one's terms, sorted
	holders       []int32     // by term and field, how many have it
	total, filled []int       // by field, its terms and the documents that have any

	// These describe the field that is being read.
	seen    []int32 // its different terms
	counts  []int32 // by term
	byCount map[int32]int32
}

// A frequency is that of the terms of a group, among the size terms of their field.
type frequency struct{ count, size int32 }

// add indexes docs. What x knows already of terms and fields stands.
func (x *Index) add(docs []Document) {
	n := len(x.fields)
	b := builder{
		Index: x, byWord: map[string][2]int32{}, byCount: map[int32]int32{}, total: make([]int, n), filled: make([]int, n),
		holders: make([]int32, len(x.terms)*n), counts: make([]int32, len(x.terms)),
	}
	x.docs = slices.Grow(x.docs, len(docs))
	for _, text := range docs {
		for f := range n {
			b.file(f, b.read(text[f]))
		}
		x.docs = append(x.docs, document{text: text})
	}
	b.measure()
	b.weigh()
	x.matrix = sync.OnceValue(x.unpack)
}

// read counts the terms of text, and returns how many there are in all.
func (b *builder) read(text string) (size int32) {
	for word := range words(text) {
		pair, ok := b.byWord[word]
		if !ok {
			pair = b.intern(word)
			b.byWord[word] = pair
		}
		for _, id := range pair {
			if b.counts[id]++; b.counts[id] == 1 {
				b.seen = append(b.seen, id)
			}
			size++
		}
	}
	return size
}

func (b *builder) intern(word string) [2]int32 {
	whole, stem := b.stem(word)
	if _, ok := b.byWhole[whole]; !ok {
		b.byWhole[whole] = b.newTerm(term{})
	}
	if _, ok := b.byStem[stem]; !ok {
		grams := gramsOf(stem)
		id := b.newTerm(term{stem: stem, grams: int16(len(grams))})
		b.byStem[stem] = id
		for _, g := range grams {
			b.byGram[g] = append(b.byGram[g], id)
		}
	}
	t := &b.terms[b.byStem[stem]]
	t.topical = t.topical || !fillers[whole]
	return [2]int32{b.byStem[stem], b.byWhole[whole]}
}

func (b *builder) newTerm(t term) int32 {
	b.terms, b.counts = append(b.terms, t), append(b.counts, 0)
	b.holders = append(b.holders, make([]int32, len(b.fields))...)
	return int32(len(b.terms) - 1)
}

// file puts the terms that were just read, from a field of the next document, in groups.
func (b *builder) file(field int, size int32) {
	doc := int32(len(b.docs))
	for _, id := range b.seen {
		count, t := b.counts[id], &b.terms[id]
		n, ok := b.byCount[count]
		if !ok {
			n, b.byCount[count] = int32(len(b.groups)), int32(len(b.groups))
			b.groups, b.unweighed = append(b.groups, group{doc: doc, field: int32(field)}), append(b.unweighed, frequency{count, size})
		}
		if t.docs == 0 || b.groups[t.groups.last].doc != doc {
			t.docs++
		}
		t.groups.add(n)
		b.holders[int(id)*len(b.fields)+field]++
		b.counts[id] = 0
	}
	if field == 0 {
		b.titles = append(b.titles, slices.Sorted(slices.Values(b.seen)))
	}
	b.total[field] += int(size)
	b.filled[field] += min(int(size), 1)
	b.seen = b.seen[:0]
	clear(b.byCount)
}

// measure finds the typical size of each field, and how rare each new term is in it.
func (b *builder) measure() {
	for f := range b.fields {
		b.typical[f] = cmp.Or(b.typical[f], float64(b.total[f])/float64(max(b.filled[f], 1)))
	}
	fresh := b.holders[len(b.rarities):]
	b.rarities = slices.Grow(b.rarities, len(fresh))
	for holders := range slices.Chunk(fresh, len(b.fields)) {
		for f, field := range b.fields {
			n := float64(holders[f])
			for other := range b.fields {
				n = max(n, float64(holders[other])*spillover*min(1, b.fields[other].Weight/field.Weight))
			}
			b.rarities = append(b.rarities, b.rarity(n))
		}
	}
}

// weigh fills in what had to wait for the measures.
func (b *builder) weigh() {
	groups := b.groups[len(b.groups)-len(b.unweighed):]
	for i, f := range b.unweighed {
		groups[i].worth = b.worth(int(groups[i].field), int(f.count), int(f.size))
	}
	docs := b.docs[len(b.docs)-len(b.titles):]
	for i, ids := range b.titles {
		for _, id := range ids {
			if b.terms[id].topical {
				docs[i].title += b.rarityIn(id)[0]
			}
		}
	}
}

// trim gives back the room that lists had for growing. A word and its stem are
// neighbours, and share one list if the word is the stem's only form.
func (x *Index) trim() {
	var previous []byte
	for id := range x.terms {
		list := &x.terms[id].groups
		if !bytes.Equal(list.gaps, previous) {
			previous = slices.Clip(bytes.Clone(list.gaps))
		}
		list.gaps = previous
	}
}
