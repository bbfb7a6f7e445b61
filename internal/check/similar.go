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
	// maxMapped bounds the tools of a [Map].
	maxMapped = 200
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

// A Map says how alike tools are. Those that are alike stand together.
type Map struct {
	Names, Descriptions []string
	// Similarity runs from 0 to 1, and is indexed as Names is.
	Similarity [][]float64
}

// Map returns that of all the tools or, of more than 200, of those that are most
// like another.
func (r *Report) Map() *Map {
	s := r.subject
	position := map[int]int{}
	var chosen []int
	for _, n := range s.closest() {
		for _, i := range []int{n.of, n.other} {
			if _, in := position[i]; !in && len(chosen) < maxMapped {
				position[i], chosen = len(chosen), append(chosen, i)
			}
		}
	}
	rows := inParallel(len(chosen), func(i int) []float64 {
		row := make([]float64, len(chosen))
		for _, hit := range s.index.Similar(chosen[i], len(s.tools)) {
			if j, in := position[hit.Doc]; in {
				row[j] = hit.Score
			}
		}
		return row
	})
	m, order := new(Map), cluster(rows)
	for _, i := range order {
		t, row := s.tools[chosen[i]], make([]float64, len(order))
		for k, j := range order {
			row[k] = rows[i][j]
		}
		m.Names, m.Descriptions = append(m.Names, s.Redact(t.name)), append(m.Descriptions, s.Redact(t.description))
		m.Similarity = append(m.Similarity, row)
	}
	return m
}

// cluster orders the rows of a matrix by joining, again and again, the two groups
// that are most alike on average, at the ends that are most alike.
func cluster(similarity [][]float64) []int {
	var groups [][]int
	for i := range similarity {
		groups = append(groups, []int{i})
	}
	for len(groups) > 1 {
		a, b := likeliest(groups, similarity)
		ends := func() float64 { return similarity[groups[a][len(groups[a])-1]][groups[b][0]] }
		for _, g := range []int{a, b, a} {
			before := ends()
			if slices.Reverse(groups[g]); ends() <= before {
				slices.Reverse(groups[g])
			}
		}
		groups[a] = append(groups[a], groups[b]...)
		groups = slices.Delete(groups, b, b+1)
	}
	return slices.Concat(groups...)
}

func likeliest(groups [][]int, similarity [][]float64) (a, b int) {
	best := -1.0
	for i := range groups {
		for j := i + 1; j < len(groups); j++ {
			var sum float64
			for _, x := range groups[i] {
				for _, y := range groups[j] {
					sum += similarity[x][y]
				}
			}
			if mean := sum / float64(len(groups[i])*len(groups[j])); mean > best {
				a, b, best = i, j, mean
			}
		}
	}
	return a, b
}
