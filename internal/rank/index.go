// Package rank orders documents by the words that they share with a query.
//
// A score is the sum of BM25 over each field. A word matches by its stem, for a
// little more if the whole word agrees, and for less if it is only spelled much
// like another, which covers compounds, slips and the endings of languages other
// than English. A query that covers a document's whole title earns a bonus.
package rank

import "math"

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
	groups  []group
	terms   []term
	// rarities has a number for each term and field: see [Index.rarityIn].
	rarities []float32
	// A word counts as two terms: its stem, and the whole of it, folded.
	byStem, byWhole map[string]int32
	// byGram lists the stems that have each run of letters.
	byGram map[gram][]int32
	// matrix is worked out on first use, since a search does not need it and it is
	// several times the size of all the rest.
	matrix func() matrix
}

type document struct {
	text Document
	// title is the sum of the rarities of the topical terms in its title.
	title float32
}

type term struct {
	stem   string
	groups groupList
	// docs counts the documents that have it.
	docs  int32
	grams int16
	// topical says that this is a stem, and not that of a filler.
	topical bool
}

// A weight is a term with a number.
type weight struct {
	of    int32
	value float32
}

// New indexes docs, each of which has a text for every field. It keeps them, so
// they must not change.
func New(fields []Field, docs []Document) *Index {
	x := &Index{
		fields: fields, typical: make([]float64, len(fields)),
		byStem: map[string]int32{}, byWhole: map[string]int32{}, byGram: map[gram][]int32{},
	}
	x.add(docs)
	x.trim()
	return x
}

// Len returns the number of documents.
func (x *Index) Len() int { return len(x.docs) }

// worth returns what a term is worth, less its rarity, that appears count times
// among the size terms of a field.
func (x *Index) worth(field, count, size int) float32 {
	n, length := float64(count), 1-lengthBias+lengthBias*float64(size)/x.typical[field]
	return float32(x.fields[field].Weight * n * (saturation + 1) / (n + saturation*length))
}

// rarity is the inverse document frequency of what n documents have.
func (x *Index) rarity(n float64) float32 {
	return float32(math.Log(1 + (float64(len(x.docs))-n+0.5)/(n+0.5)))
}

// rarityIn returns how rare a term is in each field.
func (x *Index) rarityIn(id int32) []float32 {
	return x.rarities[int(id)*len(x.fields):][:len(x.fields)]
}
