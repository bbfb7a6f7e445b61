package rank_test

import (
	"slices"
	"testing"

	"github.com/kedge-mcp/kedge/internal/rank"
)

func TestWithAddsDocumentsToACopy(t *testing.T) {
	base := rank.New([]rank.Field{{Name: "title", Weight: 2}, {Name: "text", Weight: 1}},
		[]rank.Document{{"", "anchor chain"}, {"", "anchor rope"}, {"", "anchor light"}, {"", "sail cloth"}})
	one := base.With([]rank.Document{{"", "anchor chain"}, {"Windlass", "for the bow"}})
	other := base.With([]rank.Document{{"", "flag"}, {"", "anchor anchor"}})
	for _, c := range []struct {
		index *rank.Index
		query string
		want  []int
	}{
		{base, "windlass", nil}, {base, "anchor", []int{0, 1, 2}},
		{one, "windlas", []int{5}}, {one, "anchor", []int{0, 1, 2, 4}},
		{other, "windlass", nil}, {other, "anchor", []int{5, 0, 1, 2}},
	} {
		var got []int
		for _, hit := range c.index.Search(c.query, 10) {
			got = append(got, hit.Doc)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%q among %d documents found %v, want %v", c.query, c.index.Len(), got, c.want)
		}
	}
	if hits := one.Search("chain", 10); len(hits) != 2 || hits[0].Score != hits[1].Score {
		t.Errorf("an added copy of a document scores differently: %v", hits)
	}
}
