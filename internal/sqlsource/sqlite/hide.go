package sqlite

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

// A hiding is a policy applied to one schema, with names in lower case as
// SQLite compares them.
type hiding struct {
	// columns lists what is hidden of each table. "" stands for all of it.
	columns map[string][]string
	// triggers may read anything, since no caller sees what they read.
	triggers map[string]bool
}

// internalTables tell of other tables: their definitions, statistics or pages.
var internalTables = regexp.MustCompile(`^(sqlite_|pragma_|(dbstat|bytecode|tables_used)$)`)

func (h *hiding) hides(table, column string) bool {
	hidden := h.columns[table]
	return slices.Contains(hidden, "") || slices.Contains(hidden, column) || internalTables.MatchString(table)
}

// forbids is the authorizer's part. SQLite asks it about each column that a
// statement names, or that * or a view names for it.
func (h *hiding) forbids(action sqlite3.AuthorizerActionCode, table, column, within string) bool {
	switch within = strings.ToLower(within); {
	case action == sqlite3.AUTH_PRAGMA:
		return true
	case h.triggers[within]:
		return false
	}
	return h.hides(within, "") || action == sqlite3.AUTH_READ && h.hides(strings.ToLower(table), strings.ToLower(column))
}

var errUnseen = fmt.Errorf("%w; where some are not, join with ON in place of NATURAL or USING, and leave out INDEXED BY and EXPLAIN", engine.ErrHidden)

// screen refuses the constructs that reach a column without SQLite asking the
// authorizer.
func (h *hiding) screen(sql string) error {
	keywords, names := words(sql)
	if keywords["explain"] || keywords["using"] && h.named(names) {
		return errUnseen
	}
	for name := range names {
		if (keywords["natural"] || keywords["indexed"]) && (h.columns[name] != nil || h.hides(name, "")) {
			return errUnseen
		}
	}
	return nil
}

// named reports whether names has a hidden table, or a table and a hidden column of it.
func (h *hiding) named(names map[string]bool) bool {
	for table := range names {
		if h.hides(table, "") || slices.ContainsFunc(h.columns[table], func(column string) bool { return names[column] }) {
			return true
		}
	}
	return false
}

// restate keeps a failed constraint from naming what is hidden. H may be nil.
func (h *hiding) restate(err error) error {
	if h == nil || !errors.Is(err, sqlite3.CONSTRAINT) {
		return err
	}
	_, names := words(err.Error())
	for table, columns := range h.columns {
		// The message of a CHECK has its columns without their table.
		if slices.ContainsFunc(columns, func(column string) bool { return names[cmp.Or(column, table)] }) &&
			(names[table] || errors.Is(err, sqlite3.CONSTRAINT_CHECK)) {
			return errors.New("nothing was changed: a constraint failed on a table or column that is not available here")
		}
	}
	return err
}

// token matches what SQLite reads as a comment, a quoted text or name, a byte-order
// mark or a word.
var token = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?(?:\*/|$)|(?:'[^']*')+|(?:"[^"]*")+|(?:` + "`[^`]*`" + `)+|\[[^\]]*\]|` +
	`\x{feff}|[\w$[:^ascii:]]+`)

// words returns, in lower case, the unquoted words of sql and all that could be names.
func words(sql string) (keywords, names map[string]bool) {
	keywords, names = map[string]bool{}, map[string]bool{}
	for _, word := range token.FindAllString(sql, -1) {
		word = strings.ToLower(word)
		keywords[word], names[unquote(word)] = true, true
	}
	return keywords, names
}

func unquote(word string) string {
	switch mark := word[:1]; mark {
	case "[":
		return word[1 : len(word)-1]
	case `"`, "'", "`":
		return strings.ReplaceAll(word[1:len(word)-1], mark+mark, mark)
	}
	return word
}

// hide applies policy to tables.
func (c *conn) hide(policy engine.Policy, tables []*engine.Table, shadow map[string]bool) (*hiding, engine.Mask, error) {
	mask := policy.Mask(tables)
	h := &hiding{triggers: map[string]bool{}}
	if c.writes { // a caller's own SQL could pose as a trigger, by the name of a CTE
		err := c.each("SELECT name FROM sqlite_schema WHERE type = 'trigger'", func(row *sqlite3.Stmt) {
			h.triggers[strings.ToLower(row.ColumnText(0))] = true
		})
		if err != nil {
			return nil, nil, err
		}
	}
	for size := -1; size < len(mask); {
		size, h.columns = len(mask), map[string][]string{}
		for name := range shadow {
			h.columns[strings.ToLower(name)] = []string{""}
		}
		for place := range mask {
			table := strings.ToLower(place.Table)
			h.columns[table] = append(h.columns[table], strings.ToLower(place.Column))
		}
		for _, t := range tables {
			if exposes, err := c.exposes(t, h); err != nil {
				return nil, nil, err
			} else if exposes {
				mask.Hide(t, "")
			}
		}
	}
	return h, mask, nil
}

// exposes reports whether t would show what is hidden.
func (c *conn) exposes(t *engine.Table, h *hiding) (bool, error) {
	switch {
	case t.Kind == engine.Stored:
		return false, nil
	case t.Kind == engine.Virtual:
		// A full-text index answers for all its columns at once, and may take them from another table.
		_, names := words(t.Definition)
		return h.named(names), nil
	case h.screen(t.Definition) != nil:
		return true, nil
	}
	stmt, err := c.prepareHiding("SELECT 1 FROM "+t.SQL, h)
	switch {
	case err == nil:
		return false, finish(stmt)
	case errors.Is(err, engine.ErrHidden), errors.Is(err, sqlite3.ERROR), errors.Is(err, sqlite3.AUTH):
		return true, nil
	}
	return false, err
}

// compile prepares sql if it reads nothing that is hidden.
func (db *DB) compile(c *conn, sql string) (*sqlite3.Stmt, error) {
	if !db.policy.Active() {
		return c.prepare(sql)
	}
	l, err := db.layoutOf(c)
	if err != nil {
		return nil, err
	}
	return c.prepareHiding(sql, l.hiding)
}

// prepareHiding hides only while it compiles: a virtual table reads its own
// shadow tables as it runs. The snapshot keeps SQLite from compiling again.
func (c *conn) prepareHiding(sql string, h *hiding) (*sqlite3.Stmt, error) {
	if err := h.screen(sql[:min(len(sql), maxSQL)]); err != nil {
		return nil, err
	}
	c.hiding, c.refused = h, false
	stmt, err := c.prepare(sql)
	if c.hiding = nil; err != nil && c.refused {
		return nil, engine.ErrHidden // SQLite's own words would name it
	}
	return stmt, err
}
