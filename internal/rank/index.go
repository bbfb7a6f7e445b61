// Package rank orders documents by the words that they share with a query.
//
// A score is the sum of BM25 over each field. A word matches by its stem, for a
// little more if the whole word agrees, and for less if it is only spelled much
// like another, which covers compounds, slips and the endings of languages other
// than English. A query that covers a document's whole title earns a bonus.
package rank

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// A Field is a part that every document has. The first is its title.
type Field struct {
	Name string
	// Weight is the factor on this field's part of a score. It must be positive.
	Weight float64
}

// A Document holds the text of each [Field], in their order.
type Document []string

// The parameters of BM25.
const (
	saturation = 1.0  // k1: how slowly the repeats of a word stop counting
	lengthBias = 0.75 // b: how much less a word counts in a long field
)

// spillover is how far a word's being common in one field makes it so in the
// others. Without it, every word would be rare in a field that few documents fill.
const spillover = 0.5

// An Index ranks a fixed set of documents, which it knows by their positions.
// It is safe for concurrent use.
type Index struct {
	fields []Field
	// typical is the mean number of terms in each field, where it is filled.
	typical []float64
	docs    []document
	terms   []term
	// A word counts as two terms: its stem, and the whole of it, folded.
	byStem, byWhole map[string]int32
	// byGram lists the stems that have each run of letters.
	byGram map[gram][]int32
}

type document struct {
	text Document
	// postings are its terms, in their order.
	postings []posting
	length   float64 // as a vector of its topical terms
}

type term struct {
	stem string
	// topical says that this is a stem, and not that of a filler.
	topical  bool
	grams    int
	rarity   []float32 // in each field
	postings []posting // the documents that have it
}

// A weight is a term with a number.
type weight struct {
	of    int32
	value float32
}

// A posting is what a term is worth in a document.
type posting struct {
	of    int32 // whichever of the two does not hold the posting
	value float32
	// share is how much of the title the term is, by rarity.
	share float32
}

// New indexes docs, each of which has a text for every field. It keeps them, so
// they must not change.
func New(fields []Field, docs []Document) *Index {
	b := builder{byWord: map[string][2]int32{}, Index: &Index{
		fields: fields, typical: make([]float64, len(fields)), docs: make([]document, len(docs)),
		byStem: map[string]int32{}, byWhole: map[string]int32{}, byGram: map[gram][]int32{},
	}}
	read := make([][][]int32, len(docs)) // by document and field
	for i, text := range docs {
		b.docs[i].text = text
		for f := range fields {
			read[i] = append(read[i], b.read(text[f]))
		}
	}
	b.measure(read)
	for i := range docs {
		b.weigh(i, read[i])
	}
	return b.Index
}

// Len returns the number of documents.
func (x *Index) Len() int { return len(x.docs) }

// value returns what a term is worth that appears count times among the size
// terms of a field.
func (x *Index) value(id int32, field, count, size int) float32 {
	n, length := float64(count), 1-lengthBias+lengthBias*float64(size)/x.typical[field]
	return x.terms[id].rarity[field] * float32(x.fields[field].Weight*n*(saturation+1)/(n+saturation*length))
}

// rarity is the inverse document frequency of what n documents have.
func (x *Index) rarity(n float64) float32 {
	return float32(math.Log(1 + (float64(len(x.docs))-n+0.5)/(n+0.5)))
}

type builder struct {
	*Index
	stemmer
	byWord map[string][2]int32 // as written, since stemming is slow
}

// read returns the terms of text, sorted.
func (b *builder) read(text string) (ids []int32) {
	for word := range words(text) {
		pair, ok := b.byWord[word]
		if !ok {
			pair = b.intern(word)
			b.byWord[word] = pair
		}
		ids = append(ids, pair[:]...)
	}
	slices.Sort(ids)
	return ids
}

func (b *builder) intern(word string) [2]int32 {
	whole, stem := b.stem(word)
	if _, ok := b.byWhole[whole]; !ok {
		b.byWhole[whole], b.terms = int32(len(b.terms)), append(b.terms, term{})
	}
	if _, ok := b.byStem[stem]; !ok {
		id, grams := int32(len(b.terms)), gramsOf(stem)
		b.byStem[stem], b.terms = id, append(b.terms, term{stem: stem, grams: len(grams)})
		for _, g := range grams {
			b.byGram[g] = append(b.byGram[g], id)
		}
	}
	t := &b.terms[b.byStem[stem]]
	t.topical = t.topical || !fillers[whole]
	return [2]int32{b.byStem[stem], b.byWhole[whole]}
}

// measure finds the typical size of each field, and how rare each term is in it.
func (b *builder) measure(read [][][]int32) {
	holders := make([][]float64, len(b.fields))
	for f := range b.fields {
		holders[f] = make([]float64, len(b.terms))
		var size, filled int
		for _, doc := range read {
			size, filled = size+len(doc[f]), filled+min(len(doc[f]), 1)
			for id := range counts(doc[f]) {
				holders[f][id]++
			}
		}
		b.typical[f] = float64(size) / float64(max(filled, 1))
	}
	for id := range b.terms {
		b.terms[id].rarity = make([]float32, len(b.fields))
		for f, field := range b.fields {
			n := holders[f][id]
			for other := range b.fields {
				n = max(n, holders[other][id]*spillover*min(1, b.fields[other].Weight/field.Weight))
			}
			b.terms[id].rarity[f] = b.rarity(n)
		}
	}
}

func (b *builder) weigh(i int, fields [][]int32) {
	var parts []posting
	var title float32
	for f, ids := range fields {
		for id, count := range counts(ids) {
			p := posting{of: id, value: b.value(id, f, count, len(ids))}
			if f == 0 && b.terms[id].topical {
				p.share = b.terms[id].rarity[f]
			}
			parts, title = append(parts, p), title+p.share
		}
	}
	slices.SortFunc(parts, func(a, b posting) int { return cmp.Compare(a.of, b.of) })
	doc := &b.docs[i]
	for _, p := range parts {
		if n := len(doc.postings); n == 0 || doc.postings[n-1].of != p.of {
			doc.postings = append(doc.postings, posting{of: p.of})
		}
		sum := &doc.postings[len(doc.postings)-1]
		sum.value, sum.share = sum.value+p.value, sum.share+p.share/cmp.Or(title, 1)
	}
	for _, p := range doc.postings {
		t := &b.terms[p.of]
		if t.postings = append(t.postings, posting{int32(i), p.value, p.share}); t.topical {
			doc.length = math.Hypot(doc.length, float64(p.value))
		}
	}
}

// counts yields each of the sorted ids with the number of times that it appears.
func counts(ids []int32) iter.Seq2[int32, int] {
	return func(yield func(int32, int) bool) {
		for start, end := 0, 0; start < len(ids); start = end {
			for end < len(ids) && ids[end] == ids[start] {
				end++
			}
			if !yield(ids[start], end-start) {
				return
			}
		}
	}
}
