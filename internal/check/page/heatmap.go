package page

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kedge-mcp/kedge/internal/check"
)

// The layout of the heat map, in pixels.
const (
	mapWidth           = 1040
	minRow, maxRow     = 14, 36
	nameLength         = 52
	characterWidth     = 7
	descriptionLength  = 300
	maxPairsWithTitles = 1000
)

// shades are the similarities from which a cell takes the next colour.
var shades = []float64{0.1, 0.2, 0.35, 0.5, check.Confusable}

// A heatMap is half of a matrix, turned so that its diagonal runs down beside the
// names. Each name is then written once, and level, however many there are.
type heatMap struct {
	Width, Height int
	// Left is where the names end and the cells begin.
	Left    int
	Rows    []row
	Outline string
	// Shades has one path for each colour. Pairs are the cells that also have a title.
	Shades []string
	Pairs  []pair
	Legend []string
}

type row struct {
	Name, Title string
	Y           int
	Confusable  bool
}

type pair struct{ Path, Title string }

func newHeatMap(m *check.Map) *heatMap {
	n := len(m.Names)
	if n < 2 {
		return nil
	}
	height := min(max(600/n, minRow), maxRow) &^ 1
	h := &heatMap{Height: n * height}
	for i, name := range m.Names {
		short := clip(name, nameLength)
		h.Left = max(h.Left, characterWidth*utf8.RuneCountInString(short)+12)
		h.Rows = append(h.Rows, row{
			short, clip(name+": "+m.Descriptions[i], descriptionLength), i*height + height/2, slices.Max(m.Similarity[i]) >= check.Confusable,
		})
	}
	dy := float64(height) / 2
	dx := min(dy*1.25, float64(mapWidth-h.Left)/float64(n))
	h.Width = h.Left + int(dx*float64(n)) + 2
	h.Outline = fmt.Sprintf("M0 0L%.1f %d 0 %dz", dx*float64(n), h.Height/2, h.Height)
	h.addCells(m, dx, dy)
	for _, shade := range shades {
		h.Legend = append(h.Legend, fmt.Sprintf("%.0f%%", 100*shade))
	}
	return h
}

// addCells draws each pair as a diamond, half of which is dx wide and dy high.
func (h *heatMap) addCells(m *check.Map, dx, dy float64) {
	paths := make([]strings.Builder, len(shades))
	sides := fmt.Sprintf("l%.2f %g %.2[1]f %[3]g %.2[4]f %[3]gz", dx, dy, -dy, -dx)
	// Near pairs come first, and so are those that get a title.
	for apart := 1; apart < len(m.Names); apart++ {
		for a := range len(m.Names) - apart {
			similarity := m.Similarity[a][a+apart]
			shade, exact := slices.BinarySearch(shades, similarity)
			if !exact {
				shade--
			}
			if shade < 0 {
				continue
			}
			cell := fmt.Sprintf("M%.1f %g", float64(apart-1)*dx, float64(2*a+apart+1)*dy) + sides
			if paths[shade].WriteString(cell); len(h.Pairs) < maxPairsWithTitles {
				h.Pairs = append(h.Pairs, pair{cell, fmt.Sprintf("%s and %s: %.0f%%", h.Rows[a].Name, h.Rows[a+apart].Name, 100*similarity)})
			}
		}
	}
	for i := range paths {
		h.Shades = append(h.Shades, paths[i].String())
	}
}
