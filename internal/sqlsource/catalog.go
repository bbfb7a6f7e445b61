package sqlsource

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/internal/suggest"
)

// maxName bounds a name that is mentioned in passing.
const maxName = 64

// A catalog is a schema arranged for the tools. Nothing changes it.
type catalog struct {
	*engine.Schema
	quote  func(string) string
	byName map[string]*engine.Table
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
	c := &catalog{Schema: schema, quote: quote, byName: map[string]*engine.Table{}, referrers: map[string][]referrer{}, ranked: slices.Clone(schema.Tables)}
	for _, t := range schema.Tables {
		c.byName[t.Name] = t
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
		if t.Kind == engine.View || t.Kind == engine.Materialized {
			views++
		}
	}
	counts := phrase.Count(len(c.Tables)-views, "table")
	if views > 0 {
		counts += " and " + phrase.Count(views, "view")
	}
	return counts + " (" + mention(tableNames(c.ranked), n, c.spell) + ")"
}

// spell returns a table's name as SQL spells it. A foreign key may name one that is gone.
func (c *catalog) spell(name string) string {
	if t := c.byName[name]; t != nil {
		return t.SQL
	}
	return c.quote(name)
}

// mention lists the first n names on one line, and counts the rest.
func mention(names []string, n int, spell func(string) string) string {
	var shown []string
	for _, name := range names[:min(n, len(names))] {
		shown = append(shown, printable(phrase.Clip(spell(name), maxName)))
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
	if t := c.byName[name]; t != nil {
		return t
	}
	for _, t := range c.Tables {
		spellings := []string{t.Name, t.SQL, cmp.Or(t.FullName, t.Name), `"` + strings.ReplaceAll(t.Name, `"`, `""`) + `"`}
		if slices.ContainsFunc(spellings, func(s string) bool { return strings.EqualFold(s, name) }) {
			return t
		}
	}
	return nil
}

// tableHint says what a wrong table name may have meant.
func (c *catalog) tableHint(name string) string {
	if near := suggest.Nearest(name, tableNames(c.Tables)); len(near) > 0 {
		return "Did you mean " + mention(near, hintTables, c.spell) + "?"
	}
	return "The database has " + c.headline(hintTables) + "."
}

// columnHint says what a wrong column name in sql may have meant. It looks in
// the tables that sql mentions before the others.
func (c *catalog) columnHint(name, sql string) string {
	mentioned := c.mentionedIn(sql)
	if near := c.nearColumns(name, mentioned); near != "" {
		return "Did you mean " + near + "?"
	}
	if i := slices.IndexFunc(mentioned, func(t *engine.Table) bool { return t.Problem != "" }); i >= 0 {
		return fmt.Sprintf("The %s %s cannot be read, for a fault in its own definition.", mentioned[i].Kind, mentioned[i].SQL)
	}
	hints := c.columnLists(mentioned)
	if near := c.nearColumns(name, c.ranked); near != "" {
		hints = append(hints, "Other tables have "+near+".")
	}
	if hints == nil {
		return "describe_tables lists the columns."
	}
	return strings.Join(hints, " ")
}

func (c *catalog) mentionedIn(sql string) []*engine.Table {
	text := []byte(strings.ToLower(sql))
	return slices.DeleteFunc(slices.Clone(c.ranked), func(t *engine.Table) bool {
		_, quality := findWord(text, []byte(strings.ToLower(t.Name)))
		return quality < wholeWord
	})
}

// columnLists gives the columns of the first few tables, a sentence each.
func (c *catalog) columnLists(tables []*engine.Table) (sentences []string) {
	for _, t := range tables[:min(3, len(tables))] {
		sentences = append(sentences, t.SQL+" has "+mention(columnNames(t), 30, c.quote)+".")
	}
	return sentences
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
			near = append(near, c.spell(table)+"."+c.quote(column))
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
