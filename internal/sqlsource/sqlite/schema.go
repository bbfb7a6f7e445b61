package sqlite

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

// Schema implements [engine.DB].
func (db *DB) Schema(ctx context.Context) (*engine.Schema, error) {
	var schema *engine.Schema
	err := db.read(ctx, func(c *conn) (err error) {
		db.mu.Lock()
		known, of := db.schema, db.fingerprint
		db.mu.Unlock()
		if known != nil && of == c.fingerprint {
			schema = known
			return nil
		}
		if schema, err = c.readSchema(); err != nil {
			return err
		}
		db.mu.Lock()
		db.schema, db.fingerprint = schema, c.fingerprint
		db.mu.Unlock()
		return nil
	})
	if err != nil {
		return nil, err
	}
	return schema, nil
}

// listTables leaves out SQLite's own tables, and those in which a virtual table
// keeps its data.
const listTables = `
	SELECT name, type = 'view', rootpage = 0, sql FROM sqlite_schema
	WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
	ORDER BY name COLLATE NOCASE`

func (c *conn) readSchema() (*engine.Schema, error) {
	shadow := map[string]bool{}
	err := c.each("PRAGMA main.table_list", func(row *sqlite3.Stmt) {
		shadow[row.ColumnText(1)] = row.ColumnText(2) == "shadow"
	})
	if err != nil {
		return nil, err
	}
	var tables []*engine.Table
	err = c.each(listTables, func(row *sqlite3.Stmt) {
		t := &engine.Table{Name: row.ColumnText(0), Kind: engine.Stored}
		switch {
		case shadow[t.Name]:
			return
		case row.ColumnBool(1):
			t.Kind, t.Definition = engine.View, row.ColumnText(3)
		case row.ColumnBool(2):
			t.Kind, t.Definition = engine.Virtual, row.ColumnText(3)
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
	}
	resolveReferences(tables)
	return &engine.Schema{Tables: tables}, nil
}

func (c *conn) readColumns(t *engine.Table) error {
	const name, declared, notNull, keyPosition, hidden = 1, 2, 3, 5, 6
	key := map[int]string{}
	err := c.each("PRAGMA table_xinfo("+sqlite3.QuoteIdentifier(t.Name)+")", func(row *sqlite3.Stmt) {
		if row.ColumnInt(hidden) == 1 { // 2 and 3 are generated columns
			return
		}
		column := engine.Column{Name: row.ColumnText(name), Type: row.ColumnText(declared), NotNull: row.ColumnBool(notNull)}
		column.Binary = strings.Contains(strings.ToUpper(column.Type), "BLOB")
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
