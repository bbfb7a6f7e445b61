package sqlsource

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

const (
	// sampleTime is what one description may spend on its tables' rows.
	sampleTime = 3 * time.Second
	// An enumeration has at most this many values, each at most this long.
	maxValues      = 12
	maxValueLength = 40
	// maxDeclared bounds the values shown of a type that is an enumeration.
	maxDeclared = 50
)

// A sample is what a table's first rows say of it.
type sample struct {
	// size is worded to follow the table's name.
	size string
	// whole says that these were all its rows.
	whole bool
	// values has the columns in which a few values repeat.
	values map[string][]string
}

// sample says nothing of a table that it cannot read in time.
func (s *Source) sample(ctx context.Context, c *catalog, t *engine.Table) sample {
	if t.Kind == engine.View || t.Kind == engine.Foreign || t.Problem != "" {
		return sample{}
	}
	var tallies []tally
	selected := []string{"1"}
	for _, column := range t.Columns {
		if column.Holds == engine.Text {
			tallies = append(tallies, tally{column: column.Name})
			selected = append(selected, fmt.Sprintf("CASE WHEN length(%s) > %d THEN substr(%[1]s, 1, %[2]d) || '…' ELSE %[1]s END", c.quote(column.Name), maxValueLength))
		}
	}
	rows := 0
	sql := fmt.Sprintf("SELECT %s FROM %s LIMIT %d", strings.Join(selected, ", "), t.SQL, largeTable+1)
	err := s.db.Query(ctx, engine.Statement{SQL: sql, Generated: true}, engine.RowFunc(func(row []engine.Value) bool {
		for i := range tallies {
			tallies[i].add(row[i+1])
		}
		rows++
		return true
	}))
	if err != nil {
		return sample{}
	}
	data := sample{size: ", " + phrase.Count(rows, "row"), whole: rows <= largeTable, values: map[string][]string{}}
	for _, t := range tallies {
		if len(t.values) > 0 && t.rows >= 2*len(t.values) {
			data.values[t.column] = slices.Sorted(slices.Values(t.values))
		}
	}
	if !data.whole {
		data.size = ", over " + phrase.Count(largeTable, "row")
		if n, err := s.db.Estimate(ctx, t); err == nil && n > largeTable {
			data.size = ", about " + phrase.Count(int(n), "row")
		}
	}
	return data
}

// A tally collects the distinct values of a column, for as long as they are few and short.
type tally struct {
	column string
	values []string
	rows   int
	varied bool
}

func (t *tally) add(v engine.Value) {
	if t.varied || v.Kind == engine.Null {
		return
	}
	t.rows++
	if t.varied = v.Kind != engine.Text || len(v.Bytes) > maxValueLength; !t.varied && !slices.Contains(t.values, string(v.Bytes)) {
		t.values, t.varied = append(t.values, string(v.Bytes)), len(t.values) == maxValues
	}
	if t.varied {
		t.values = nil
	}
}

// enumeration lists the values of column as SQL writes them, if they are few.
func (s sample) enumeration(column engine.Column) string {
	literal := func(value string) string { return "'" + strings.ReplaceAll(value, "'", "''") + "'" }
	switch seen := s.values[column.Name]; {
	case len(column.Values) > 0:
		return ", one of " + mention(column.Values, maxDeclared, literal)
	case seen != nil && s.whole:
		return ", holds " + mention(seen, maxValues, literal)
	case seen != nil:
		return ", first rows hold " + mention(seen, maxValues, literal)
	}
	return ""
}
