package display

import (
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	gap = "  "
	// maxPad bounds a column's padding, so that one long value does not lengthen every row.
	maxPad = 200
	// maxNames bounds the columns of a table made from objects. With more, they are not alike.
	maxNames = 50
)

// A table is a structured result that has rows.
type table struct {
	Columns []string            `json:"columns"`
	Rows    [][]json.RawMessage `json:"rows"`
	// rest is what the result says besides.
	rest mcp.Object
}

// tableOf returns value as a table if it has columns and rows, is a list of
// objects, or is an object with one such list in it. Otherwise it returns nil.
func tableOf(value json.RawMessage) *table {
	object, err := mcp.ParseObject(value)
	if err != nil {
		return tableOfObjects(value)
	}
	t := &table{rest: object.Without("columns", "rows")}
	if object.Get("rows") != nil && object.Decode(t) == nil && len(t.Columns) > 0 &&
		!slices.ContainsFunc(t.Rows, func(row []json.RawMessage) bool { return len(row) != len(t.Columns) }) {
		return t
	}
	var found *table
	for _, member := range object {
		if t := tableOfObjects(member.Value); t != nil {
			if found != nil {
				return nil
			}
			found, t.rest = t, object.Without(member.Name)
		}
	}
	return found
}

func tableOfObjects(list json.RawMessage) *table {
	var objects []mcp.Object
	if jsonx.Unmarshal(list, &objects) != nil {
		return nil
	}
	t := new(table)
	for _, object := range objects {
		row := make([]json.RawMessage, min(len(t.Columns)+len(object), maxNames))
		for _, member := range object {
			i := slices.Index(t.Columns, member.Name)
			if i < 0 {
				i, t.Columns = len(t.Columns), append(t.Columns, member.Name)
			}
			if i >= maxNames {
				return nil
			}
			row[i] = member.Value
		}
		t.Rows = append(t.Rows, row)
	}
	if len(t.Columns) == 0 {
		return nil
	}
	return t
}

// isCSV reports whether text starts with the header that t, which may be nil, has in CSV.
func (t *table) isCSV(text string) bool {
	header, err := csv.NewReader(strings.NewReader(text)).Read()
	return t != nil && err == nil && slices.Equal(header, t.Columns)
}

// A column is laid out for printing. Its first cell is its name.
type column struct {
	cells   []string
	width   int
	numeric bool
}

func (t *table) column(i int) column {
	c := column{cells: []string{Inline(t.Columns[i])}, numeric: len(t.Rows) > 0}
	for _, row := range t.Rows {
		var cell string
		switch {
		case i >= len(row) || row[i] == nil:
		case string(row[i]) == "null":
			cell = "NULL"
		default:
			cell = cellText(row[i])
			c.numeric = c.numeric && strings.IndexByte("-0123456789", row[i][0]) >= 0
		}
		c.cells = append(c.cells, cell)
	}
	for _, cell := range c.cells {
		c.width = max(c.width, uniseg.StringWidth(cell))
	}
	return c
}

func cellText(value json.RawMessage) string {
	if value[0] != '{' {
		return Value(value)
	}
	object, _ := mcp.ParseObject(value) // its container has been parsed
	pairs := make([]string, len(object))
	for i, member := range object {
		pairs[i] = Inline(member.Name) + "=" + Value(member.Value)
	}
	return strings.Join(pairs, ", ")
}

func (c *column) padded(cell string) string {
	padding := strings.Repeat(" ", max(0, min(c.width, maxPad)-uniseg.StringWidth(cell)))
	if c.numeric {
		return padding + cell
	}
	return cell + padding
}

// table cuts no value. What is too wide for the terminal is shown record by record.
func (p *Printer) table(t *table) {
	columns, width := make([]column, len(t.Columns)), -len(gap)
	for i := range columns {
		columns[i] = t.column(i)
		width += columns[i].width + len(gap)
	}
	if p.width > 0 && width > p.width && len(t.Rows) > 0 {
		p.records(columns)
	} else {
		p.grid(columns)
	}
	p.write("(", phrase.Count(len(t.Rows), "row"), ")\n")
	for _, member := range t.rest {
		if member.Name != "truncated" || string(member.Value) != "false" {
			p.write(Inline(member.Name), ": ", Value(member.Value), "\n")
		}
	}
}

func (p *Printer) grid(columns []column) {
	line := func(cell func(*column) string) {
		cells := make([]string, len(columns))
		for i := range columns {
			cells[i] = columns[i].padded(cell(&columns[i]))
		}
		p.write(strings.TrimRight(strings.Join(cells, gap), " "), "\n")
	}
	for row := range columns[0].cells {
		if line(func(c *column) string { return c.cells[row] }); row == 0 {
			line(func(c *column) string { return strings.Repeat("─", min(c.width, maxPad)) })
		}
	}
}

func (p *Printer) records(columns []column) {
	var names column
	for _, c := range columns {
		names.width = max(names.width, uniseg.StringWidth(c.cells[0]))
	}
	for row := 1; row < len(columns[0].cells); row++ {
		for _, c := range columns {
			p.write(names.padded(c.cells[0]), gap, c.cells[row], "\n")
		}
		p.write("\n")
	}
}
