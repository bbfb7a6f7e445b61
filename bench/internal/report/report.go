// Package report writes figures as Markdown.
package report

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// A Table has a name in the first column of each row, and figures in the rest.
type Table struct {
	Title   string
	Columns []string
	rows    [][]string
	begun   bool
}

// Add adds a row.
func (t *Table) Add(cells ...string) { t.rows = append(t.rows, cells) }

// Print writes the rows added since it last did, the first of them under the heading.
func (t *Table) Print(w io.Writer) {
	if len(t.rows) > 0 && !t.begun {
		t.begun = true
		fmt.Fprintf(w, "\n### %s\n\n| %s |\n|---|%s\n", t.Title, strings.Join(t.Columns, " | "), strings.Repeat("--:|", len(t.Columns)-1))
	}
	for _, row := range t.rows {
		fmt.Fprintf(w, "| %s |\n", strings.Join(row, " | "))
	}
	t.rows = nil
}

// Median returns the median of one figure over rounds.
func Median[T any](rounds []T, figure func(T) float64) float64 {
	values := make([]float64, len(rounds))
	for i, round := range rounds {
		values[i] = figure(round)
	}
	return NewEstimate(values).Median
}

// Seconds formats a time.
func Seconds(s float64) string { return scaled(s*1e6, "µs", "ms", "s") }

// Bytes formats a size, in powers of 1,000.
func Bytes(n float64) string { return scaled(n, "B", "KB", "MB", "GB") }

// Times formats a ratio.
func Times(ratio float64) string { return fmt.Sprintf("%.2fx", ratio) }

// Percent formats a fraction.
func Percent(fraction float64) string { return fmt.Sprintf("%.0f%%", 100*fraction) }

// Count formats a whole number that is not negative.
func Count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Count(n/1000), n%1000)
}

func scaled(n float64, units ...string) string {
	for math.Abs(n) >= 999.5 && len(units) > 1 {
		n, units = n/1000, units[1:]
	}
	return fmt.Sprintf("%.3g %s", n, units[0])
}
