package sqlite

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

// A layout is what is known of one version of the schema. Nothing changes it.
type layout struct {
	fingerprint fingerprint
	schema      *engine.Schema
	// shadow has the tables in which virtual ones keep their data.
	shadow map[string]bool
	// hiding is nil without a policy.
	hiding *hiding
}

// Schema implements [engine.DB].
func (db *DB) Schema(ctx context.Context) (*engine.Schema, error) {
	var l *layout
	err := db.read(ctx, func(c *conn) (err error) {
		l, err = db.layoutOf(c)
		return err
	})
	if err != nil {
		return nil, err
	}
	return l.schema, nil
}

// layoutOf returns the layout of the snapshot that c is reading.
func (db *DB) layoutOf(c *conn) (*layout, error) {
	db.mu.Lock()
	known := db.layout
	db.mu.Unlock()
	if known != nil && known.fingerprint == c.fingerprint {
		return known, nil
	}
	l := &layout{fingerprint: c.fingerprint, shadow: map[string]bool{}}
	tables, err := c.readTables(l.shadow)
	if err == nil && db.policy.Active() {
		tables, err = l.apply(c, db.policy, tables, known == nil)
	}
	if err != nil {
		return nil, err
	}
	l.schema = &engine.Schema{Tables: tables}
	db.mu.Lock()
	defer db.mu.Unlock()
	db.layout = l
	return l, nil
}

// apply sets l.hiding, and returns the tables that remain.
func (l *layout) apply(c *conn, policy engine.Policy, tables []*engine.Table, starting bool) (_ []*engine.Table, err error) {
	if err := policy.Check(tables, starting); err != nil {
		return nil, err
	}
	var mask engine.Mask
	if l.hiding, mask, err = c.hide(policy, tables, l.shadow); err == nil && starting {
		err = policy.CheckAllowed(tables, mask)
	}
	return mask.Apply(tables), err
}

// listTables leaves out SQLite's own tables, and those in which a virtual table
// keeps its data.
const listTables = `
	SELECT name, type = 'view', rootpage = 0, sql FROM sqlite_schema
	WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
	ORDER BY name COLLATE NOCASE`

func (c *conn) readTables(shadow map[string]bool) ([]*engine.Table, error) {
	err := c.each("PRAGMA main.table_list", func(row *sqlite3.Stmt) {
		if row.ColumnText(2) == "shadow" {
			shadow[row.ColumnText(1)] = true
		}
	})
	if err != nil {
		return nil, err
	}
	var tables []*engine.Table
	err = c.each(listTables, func(row *sqlite3.Stmt) {
		t := &engine.Table{Name: row.ColumnText(0), SQL: quote(row.ColumnText(0)), Kind: engine.Stored, Definition: row.ColumnText(3)}
		switch {
		case shadow[t.Name]:
			return
		case row.ColumnBool(1):
			t.Kind = engine.View
		case row.ColumnBool(2):
			t.Kind = engine.Virtual
		}
		tables = append(tables, t)
	})
	if err != nil {
		return nil, err
	}
	for _, t := range tables {
		// One broken view, or one missing module, must not hide the other tables.
		if err := c.readColumns(t); errors.Is(err, sqlite3.ERROR) {
			t.Problem = message(err)
		} else if err = errors.Join(err, c.readReferences(t)); err != nil {
			return nil, err
		}
		if t.Kind == engine.Stored {
			readComments(t)
			t.Definition = ""
		}
	}
	resolveReferences(tables)
	return tables, nil
}

func (c *conn) readColumns(t *engine.Table) error {
	const name, declared, notNull, keyPosition, hidden = 1, 2, 3, 5, 6
	key := map[int]string{}
	err := c.each("PRAGMA table_xinfo("+sqlite3.QuoteIdentifier(t.Name)+")", func(row *sqlite3.Stmt) {
		if row.ColumnInt(hidden) == 1 { // 2 and 3 are generated columns
			return
		}
		column := engine.Column{Name: row.ColumnText(name), Type: row.ColumnText(declared), NotNull: row.ColumnBool(notNull)}
		column.Holds, column.Generated = holds(column.Type), row.ColumnInt(hidden) != 0
		t.Columns = append(t.Columns, column)
		if position := row.ColumnInt(keyPosition); position > 0 {
			key[position-1] = column.Name
		}
	})
	for i := range len(key) {
		t.Key = append(t.Key, key[i])
	}
	if t.Key == nil && t.Kind != engine.View {
		t.Key = rowID(t.Columns)
	}
	return err
}

var textType = regexp.MustCompile(`(?i)^$|CHAR|CLOB|TEXT|STRING|ENUM`)

func holds(declared string) engine.Kind {
	switch {
	case strings.Contains(strings.ToUpper(declared), "BLOB"):
		return engine.Blob
	case textType.MatchString(declared):
		return engine.Text
	}
	return engine.Null
}

// readComments takes each -- comment that ends a line of t's definition as that
// of the last column on the line, or on the first line as the table's.
func readComments(t *engine.Table) {
	for i, line := range strings.Split(t.Definition, "\n") {
		if !strings.Contains(line, "--") {
			continue
		}
		words := token.FindAllString(line, -1)
		comment, ok := strings.CutPrefix(words[len(words)-1], "--")
		column := slices.IndexFunc(t.Columns, func(c engine.Column) bool { return c.Name == lastDefined(line) })
		switch {
		case ok && i == 0 && strings.HasSuffix(strings.TrimSpace(strings.TrimSuffix(line, "--"+comment)), "("):
			t.Comment = strings.TrimSpace(comment)
		case ok && column >= 0:
			t.Columns[column].Comment = strings.TrimSpace(comment)
		}
	}
}

// lastDefined returns the name that begins the last definition on a line.
func lastDefined(line string) (name string) {
	depth, done, begins := 0, 0, true
	for _, at := range token.FindAllStringIndex(line, -1) {
		for _, mark := range line[done:at[0]] {
			switch mark {
			case '(':
				depth++
			case ')':
				depth--
			case ',':
				begins = begins || depth == 0
			}
		}
		if word := line[at[0]:at[1]]; begins && !strings.HasPrefix(word, "--") {
			name, begins = unquote(word), false
		}
		done = at[1]
	}
	return name
}

// rowID returns the first of the row id's names that no column has taken.
func rowID(columns []engine.Column) []string {
	for _, name := range []string{"rowid", "_rowid_", "oid"} {
		if !slices.ContainsFunc(columns, func(c engine.Column) bool { return strings.EqualFold(c.Name, name) }) {
			return []string{name}
		}
	}
	return nil
}

func (c *conn) readReferences(t *engine.Table) error {
	const position, table, from, to = 1, 2, 3, 4
	err := c.each("PRAGMA foreign_key_list("+sqlite3.QuoteIdentifier(t.Name)+")", func(row *sqlite3.Stmt) {
		if row.ColumnInt(position) == 0 {
			t.References = append(t.References, engine.Reference{Table: row.ColumnText(table)})
		}
		ref := &t.References[len(t.References)-1]
		ref.From = append(ref.From, row.ColumnText(from))
		if row.ColumnType(to) != sqlite3.NULL {
			ref.To = append(ref.To, row.ColumnText(to))
		}
	})
	slices.Reverse(t.References) // into the order of their declaration
	return err
}

// resolveReferences completes foreign keys, which may spell their table in
// another case and leave its primary key unsaid.
func resolveReferences(tables []*engine.Table) {
	byName := make(map[string]*engine.Table, len(tables))
	for _, t := range tables {
		byName[strings.ToLower(t.Name)] = t
	}
	for _, t := range tables {
		for i := range t.References {
			ref := &t.References[i]
			if target := byName[strings.ToLower(ref.Table)]; target != nil {
				ref.Table = target.Name
				if ref.To == nil {
					ref.To = target.Key
				}
			}
		}
	}
}
