package check

import "slices"

// maxMapped bounds the tools of a [Map].
const maxMapped = 200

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
