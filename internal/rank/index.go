// Package rank orders documents by the words that they share with a query.
//
// The score is BM25F over stems. A word also matches, for less, the words that
// are spelled much like it, which covers compounds, slips and the endings of
// languages other than English.
package rank

import (
	"math"
	"slices"
)

// A Field is a part that every document has, such as its title.
type Field struct {
	Name string
	// Weight is how many words of weight 1 a word of this field is worth.
	Weight float64
}

// A Document holds the text of each [Field], in their order.
type Document []string

// The parameters of BM25.
var (
	saturation = 1.2  // k1: how slowly the repeats of a word stop counting
	lengthBias = 0.75 // b: how much less a word counts in a long field
)

// An Index ranks a fixed set of documents, which it knows by their positions.
// It is safe for concurrent use.
type Index struct {
	fields []Field
	docs   []document
	terms  []term
	byStem map[string]int32
	// byGram lists the terms that have each run of letters.
	byGram map[gram][]int32
}

type document struct {
	text Document
	// worth is what one word adds, in each field.
	worth []float32
	// weights are the terms that it has, in their order.
	weights []weight
	length  float64 // of weights, as a vector
}

// A term is the words that have one stem.
type term struct {
	stem    string
	filler  bool
	grams   int
	rarity  float32
	weights []weight // the documents that have it
}

// A weight is what a term is worth in a document. Of is whichever of the two
// does not hold the weight.
type weight struct {
	of    int32
	value float32
}

// New indexes docs. It keeps them, so they must not change.
func New(fields []Field, docs []Document) *Index {
	b := builder{
		Index:  &Index{fields: fields, docs: make([]document, len(docs)), byStem: map[string]int32{}, byGram: map[gram][]int32{}},
		byWord: map[string]int32{},
	}
	found := make([][][]int32, len(docs))
	for i, text := range docs {
		b.docs[i] = document{text: text, worth: make([]float32, len(fields))}
		for _, field := range text {
			found[i] = append(found[i], b.read(field))
		}
	}
	for f := range fields {
		b.weighField(f, found)
	}
	counts := make([]float32, len(b.terms))
	for i := range docs {
		b.count(i, found[i], counts)
	}
	b.weighTerms()
	return b.Index
}

// Len returns the number of documents.
func (x *Index) Len() int { return len(x.docs) }

type builder struct {
	*Index
	stemmer
	byWord map[string]int32 // as written, since stemming is slow
}

// read returns the terms of text.
func (b *builder) read(text string) (ids []int32) {
	for word := range words(text) {
		id, ok := b.byWord[word]
		if !ok {
			id = b.intern(word)
			b.byWord[word] = id
		}
		ids = append(ids, id)
	}
	return ids
}

func (b *builder) intern(word string) int32 {
	folded, stem := b.stem(word)
	id, ok := b.byStem[stem]
	if !ok {
		id = int32(len(b.terms))
		grams := gramsOf(stem)
		b.byStem[stem], b.terms = id, append(b.terms, term{stem: stem, filler: fillers[folded], grams: len(grams)})
		for _, g := range grams {
			b.byGram[g] = append(b.byGram[g], id)
		}
	}
	return id
}

// weighField sets what a word of field f is worth in each document.
func (b *builder) weighField(f int, found [][][]int32) {
	var total, filled float64
	for _, doc := range found {
		if f < len(doc) && len(doc[f]) > 0 {
			total, filled = total+float64(len(doc[f])), filled+1
		}
	}
	for i, doc := range found {
		if f < len(doc) && len(doc[f]) > 0 {
			relative := float64(len(doc[f])) * filled / total
			b.docs[i].worth[f] = float32(b.fields[f].Weight / (1 - lengthBias + lengthBias*relative))
		}
	}
}

// count weighs the terms of one document, but for their rarity. It leaves counts zero.
func (b *builder) count(i int, fields [][]int32, counts []float32) {
	doc := &b.docs[i]
	for f, ids := range fields {
		for _, id := range ids {
			counts[id] += doc.worth[f]
		}
	}
	ids := slices.Concat(fields...)
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		value := counts[id] * float32(saturation+1) / (counts[id] + float32(saturation))
		counts[id] = 0
		doc.weights = append(doc.weights, weight{id, value})
		b.terms[id].weights = append(b.terms[id].weights, weight{int32(i), value})
	}
}

func (b *builder) weighTerms() {
	for id := range b.terms {
		t := &b.terms[id]
		n := float64(len(t.weights))
		t.rarity = float32(math.Log(1 + (float64(len(b.docs))-n+0.5)/(n+0.5)))
	}
	for i := range b.docs {
		doc := &b.docs[i]
		for _, w := range doc.weights {
			value := b.terms[w.of].coordinate(w)
			doc.length += value * value
		}
		doc.length = math.Sqrt(doc.length)
	}
}
