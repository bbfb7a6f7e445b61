package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	// Confusable is the similarity from which two tools are reported.
	Confusable = 0.75
	// maxShared bounds the words that are named for a pair, and maxExplained the
	// pairs whose words are worked out.
	maxShared, maxExplained = 6, 500
)

// A neighbour is another tool, by its position, and how alike the two are.
type neighbour struct {
	of, other  int
	similarity float64
}

func (s *subject) findNearest(i int) neighbour {
	for _, hit := range s.index.Similar(i, 1) {
		return neighbour{i, hit.Doc, hit.Score}
	}
	return neighbour{i, i, 0}
}

// closest returns each tool with its nearest, the most alike first.
func (s *subject) closest() []neighbour {
	return slices.SortedStableFunc(slices.Values(s.nearest), func(a, b neighbour) int { return cmp.Compare(b.similarity, a.similarity) })
}

// similarTools names each tool once, with its nearest, so that a family of n
// takes fewer than n lines. Tools with no description yet have a rule of their own.
func similarTools(s *subject) (places []Place) {
	unwritten := func(t *tool) bool { return t.description == "" || isPlaceholder(t.description) }
	for _, n := range s.closest() {
		a, b := s.tools[n.of], s.tools[n.other]
		mutual := s.nearest[n.other].other == n.of
		if n.similarity < Confusable || mutual && n.of < n.other || a.name == b.name || unwritten(a) || unwritten(b) {
			continue
		}
		detail := fmt.Sprintf("%.0f%% like %s", 100*n.similarity, b.name)
		if len(places) < maxExplained {
			_, shared := s.index.Similarity(n.of, n.other)
			detail += ", sharing " + strings.ToLower(strings.Join(shared[:min(len(shared), maxShared)], ", "))
		}
		places = append(places, Place{Tool: a.name, Detail: detail, cure: describe(a, "<what it does that its neighbours do not>")})
	}
	return places
}
