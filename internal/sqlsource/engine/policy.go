package engine

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/suggest"
)

// A Policy says which tables and columns may be read. In its patterns case
// counts for nothing, and * stands for any text.
type Policy struct {
	Tables Filter `yaml:"tables" for:"db,demo"`
	// Columns has patterns of the form table.column. Its Allow restricts only the
	// tables that it names.
	Columns Filter `yaml:"columns" for:"db,demo"`
}

// A Filter passes what Allow matches, or with no Allow everything, unless Deny
// matches it.
type Filter struct {
	Allow []string `yaml:"allow"`
	Deny  []string `yaml:"deny"`
}

// Active reports whether p could hide anything.
func (p Policy) Active() bool {
	return p.Tables.Allow != nil || len(p.Tables.Deny)+len(p.Columns.Allow)+len(p.Columns.Deny) > 0
}

// Validate returns what is wrong with p, whatever the database.
func (p Policy) Validate() error {
	for _, text := range slices.Concat(p.Columns.Allow, p.Columns.Deny) {
		if !strings.Contains(text, ".") {
			return fmt.Errorf("write the column %q as table.%[1]s, or as *.%[1]s for every table", text)
		}
	}
	return nil
}

// A pattern matches tables or, if it has a column, their columns.
type pattern struct {
	text          string
	table, column *regexp.Regexp
	// exact says that it ends in one name, which must therefore exist.
	exact bool
}

func patterns(texts []string, ofColumns bool) []pattern {
	compile := func(text string) *regexp.Regexp {
		return regexp.MustCompile(`(?is)^` + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(text, "")), `\*`, ".*") + `$`)
	}
	all := make([]pattern, len(texts))
	for i, text := range texts {
		all[i] = pattern{text: text, table: compile(text), exact: !strings.Contains(text, "*")}
		if dot := strings.LastIndexByte(text, '.'); ofColumns {
			all[i].table, all[i].column = compile(text[:dot]), compile(text[dot+1:])
			all[i].exact = !strings.Contains(text[dot:], "*") || !strings.Contains(text[:dot], "*")
		}
	}
	return all
}

// about returns the patterns that concern t.
func about(t *Table, all []pattern) (some []pattern) {
	for _, p := range all {
		if p.table.MatchString(t.Name) || t.FullName != "" && p.table.MatchString(t.FullName) {
			some = append(some, p)
		}
	}
	return some
}

func (c Column) in(all []pattern) bool {
	return slices.ContainsFunc(all, func(p pattern) bool { return p.column.MatchString(c.Name) })
}

// Check returns a [Refusal] if p names what tables lack: a slip, or a migration
// that renames a column, would otherwise expose it. The loss of an allowed table
// exposes nothing, so counts only when starting.
func (p Policy) Check(tables []*Table, starting bool) error {
	all := slices.Concat(patterns(p.Tables.Deny, false), patterns(p.Columns.Deny, true), patterns(p.Columns.Allow, true))
	if starting {
		all = append(all, patterns(p.Tables.Allow, false)...)
	}
	for _, one := range all {
		matches := func(t *Table) bool {
			some := about(t, []pattern{one})
			return some != nil && (one.column == nil || slices.ContainsFunc(t.Columns, func(c Column) bool { return c.in(some) }))
		}
		if one.exact && !slices.ContainsFunc(tables, matches) {
			return &Refusal{fmt.Sprintf("the allow or deny entry %q matches nothing in the database; %s", one.text, one.advice(tables))}
		}
	}
	return nil
}

func (p pattern) advice(tables []*Table) string {
	var names []string
	for _, t := range tables {
		if p.column == nil {
			names = append(names, t.Name)
			continue
		}
		for _, c := range t.Columns {
			names = append(names, t.Name+"."+c.Name)
		}
	}
	if near := suggest.Nearest(p.text, names); len(near) > 0 {
		return "did you mean " + near[0] + "?"
	}
	return "correct it or remove it"
}

// A Place is a column, or with no Column a whole table.
type Place struct{ Table, Column string }

// A Mask is the set of places that are hidden.
type Mask map[Place]bool

// Mask returns what p itself hides of tables. An engine adds what else would
// show the same data, such as views.
func (p Policy) Mask(tables []*Table) Mask {
	allowTables, denyTables := patterns(p.Tables.Allow, false), patterns(p.Tables.Deny, false)
	allowColumns, denyColumns := patterns(p.Columns.Allow, true), patterns(p.Columns.Deny, true)
	m := Mask{}
	for _, t := range tables {
		if p.Tables.Allow != nil && about(t, allowTables) == nil || about(t, denyTables) != nil {
			m.Hide(t, "")
			continue
		}
		allow, deny := about(t, allowColumns), about(t, denyColumns)
		for _, c := range t.Columns {
			if allow != nil && !c.in(allow) || c.in(deny) {
				m.Hide(t, c.Name)
			}
		}
	}
	return m
}

// CheckAllowed returns a [Refusal] if m, as an engine has extended it, hides a
// table that p allows by name, which would otherwise go missing without a word.
func (p Policy) CheckAllowed(tables []*Table, m Mask) error {
	named := slices.DeleteFunc(patterns(p.Tables.Allow, false), func(one pattern) bool { return !one.exact })
	own := p.Mask(tables)
	for _, t := range tables {
		if whole := (Place{Table: t.Name}); m[whole] && !own[whole] && about(t, named) != nil {
			return &Refusal{fmt.Sprintf("tables.allow names the %s %s, which is hidden with the tables or columns that it reads; "+
				"allow those too, or remove the entry", t.Kind, t.Name)}
		}
	}
	return nil
}

// Hide adds a column of t, or with none all of t. Generated columns go with any
// other, since they may be computed from it, and the table goes with its last.
func (m Mask) Hide(t *Table, column string) {
	for _, c := range t.Columns {
		if column == "" || c.Name == column || c.Generated {
			m[Place{t.Name, c.Name}] = true
		}
	}
	if len(m.Shown(t)) == 0 {
		m[Place{Table: t.Name}] = true
	}
}

// Shown returns the columns of t that are not hidden.
func (m Mask) Shown(t *Table) []Column {
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return m[Place{t.Name, c.Name}] })
}

// Touches reports whether any of t is hidden.
func (m Mask) Touches(t *Table) bool {
	return m[Place{Table: t.Name}] || len(m.Shown(t)) < len(t.Columns)
}

// Apply returns tables with no trace of what is hidden.
func (m Mask) Apply(tables []*Table) []*Table {
	covers := func(table string, columns []string) bool {
		return m[Place{Table: table}] || slices.ContainsFunc(columns, func(c string) bool { return m[Place{table, c}] })
	}
	var shown []*Table
	for _, whole := range tables {
		if covers(whole.Name, nil) {
			continue
		}
		t := *whole
		t.Columns = m.Shown(whole)
		t.References = slices.DeleteFunc(slices.Clone(t.References), func(r Reference) bool { return covers(t.Name, r.From) || covers(r.Table, r.To) })
		if covers(t.Name, t.Key) {
			t.Key = nil
		}
		shown = append(shown, &t)
	}
	return shown
}
