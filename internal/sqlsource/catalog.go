package sqlsource

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/internal/suggest"
)

// maxName bounds a name that is mentioned in passing.
const maxName = 64

// A catalog is a schema arranged for the tools. Nothing changes it.
type catalog struct {
	*engine.Schema
	quote func(string) string
	// referrers are the foreign keys that point at each table.
	referrers map[string][]referrer
	// ranked puts the main tables first: those with most relations, then columns.
	ranked []*engine.Table
}

type referrer struct {
	table *engine.Table
	engine.Reference
}

func newCatalog(schema *engine.Schema, quote func(string) string) *catalog {
	c := &catalog{Schema: schema, quote: quote, referrers: map[string][]referrer{}, ranked: slices.Clone(schema.Tables)}
	for _, t := range schema.Tables {
		for _, ref := range t.References {
			c.referrers[ref.Table] = append(c.referrers[ref.Table], referrer{t, ref})
		}
	}
	// A table that others point at is a thing; one that only points is a link.
	weight := func(t *engine.Table) int { return 2*len(c.referrers[t.Name]) + min(len(t.References), 2) }
	slices.SortStableFunc(c.ranked, func(a, b *engine.Table) int {
		return cmp.Or(weight(b)-weight(a), len(b.Columns)-len(a.Columns))
	})
	return c
}

// headline counts the tables and views, and names the main n.
func (c *catalog) headline(n int) string {
	if len(c.Tables) == 0 {
		return "no tables"
	}
	views := 0
	for _, t := range c.Tables {
		if t.Kind == engine.View {
			views++
		}
	}
	counts := count(len(c.Tables)-views, "table")
	if views > 0 {
		counts += " and " + count(views, "view")
	}
	return counts + " (" + c.mention(tableNames(c.ranked), n) + ")"
}

// name returns a name fit to be mentioned in a sentence.
func (c *catalog) name(name string) string { return printable(c.quote(shorten(name, maxName))) }

// mention lists the first n names on one line, and counts the rest.
func (c *catalog) mention(names []string, n int) string {
	var shown []string
	for _, name := range names[:min(n, len(names))] {
		shown = append(shown, c.name(name))
	}
	list := strings.Join(shown, ", ")
	if len(names) > n {
		list += fmt.Sprintf(" and %d more", len(names)-n)
	}
	return list
}

// list returns names as SQL lists them.
func (c *catalog) list(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = c.quote(name)
	}
	return strings.Join(quoted, ", ")
}

// find returns the table with that name, quoted or not, or nil.
func (c *catalog) find(name string) *engine.Table {
	var alike *engine.Table
	for _, t := range c.Tables {
		if t.Name == name {
			return t
		}
		if strings.EqualFold(t.Name, name) || strings.EqualFold(`"`+strings.ReplaceAll(t.Name, `"`, `""`)+`"`, name) {
			alike = t
		}
	}
	return alike
}

// tableHint says what a wrong table name may have meant.
func (c *catalog) tableHint(name string) string {
	if near := suggest.Nearest(name, tableNames(c.Tables)); len(near) > 0 {
		return "Did you mean " + c.mention(near, hintTables) + "?"
	}
	return "The database has " + c.headline(hintTables) + "."
}

// columnHint says what a wrong column name in sql may have meant. It looks in
// the tables that sql mentions before the others.
func (c *catalog) columnHint(name, sql string) string {
	sql = strings.ToLower(sql)
	mentioned := slices.DeleteFunc(slices.Clone(c.ranked), func(t *engine.Table) bool {
		_, whole := findWord([]byte(sql), []byte(strings.ToLower(t.Name)))
		return whole < wholeWord
	})
	if near := c.nearColumns(name, mentioned); near != "" {
		return "Did you mean " + near + "?"
	}
	var hints []string
	for _, t := range mentioned[:min(3, len(mentioned))] {
		if t.Problem != "" {
			return fmt.Sprintf("The %s %s cannot be read, for a fault in its own definition.", t.Kind, c.quote(t.Name))
		}
		hints = append(hints, c.quote(t.Name)+" has "+c.mention(columnNames(t), 30)+".")
	}
	if near := c.nearColumns(name, c.ranked); near != "" {
		hints = append(hints, "Other tables have "+near+".")
	}
	if hints == nil {
		return "describe_tables lists the columns."
	}
	return strings.Join(hints, " ")
}

// nearColumns lists, as table.column, the columns of tables that are most like name.
func (c *catalog) nearColumns(name string, tables []*engine.Table) string {
	var names []string
	owners := map[string][]string{}
	for _, t := range tables {
		for _, column := range t.Columns {
			if owners[column.Name] == nil {
				names = append(names, column.Name)
			}
			owners[column.Name] = append(owners[column.Name], t.Name)
		}
	}
	var near []string
	for _, column := range suggest.Nearest(name, names) {
		for _, table := range owners[column][:min(3, len(owners[column]))] {
			near = append(near, c.quote(table)+"."+c.quote(column))
		}
	}
	return strings.Join(near, ", ")
}

func tableNames(tables []*engine.Table) []string {
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.Name
	}
	return names
}

func columnNames(t *engine.Table) []string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return names
}
