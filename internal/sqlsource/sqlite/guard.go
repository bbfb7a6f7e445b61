package sqlite

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

// This file holds the layers that keep a connection from writing. SQLite applies
// them all: none looks for keywords.

// openFlags protects the database's own file, and nothing else: ATTACH and
// VACUUM INTO still work on such a connection.
const openFlags = sqlite3.OPEN_READONLY | sqlite3.OPEN_URI

const (
	maxSQL  = 1 << 20
	maxHeap = 128 << 20
	// Parsing CTEs takes time in the square of their number, and cannot be
	// interrupted. SQLite's own limit counts only those that are used.
	maxCTEs = 2000
)

// cteBody matches the start of every CTE's body, and little else.
var cteBody = regexp.MustCompile(`(?i)\b(?:as|materialized)[\s\v\x{feff}]*(?:\(|/\*|--)`)

var errEmpty = errors.New("there is no SQL statement to run")

func (c *conn) guard() error {
	c.limit()
	if c.writes {
		return c.SetAuthorizer(c.authorize)
	}
	return errors.Join(c.forbidWrites(), c.SetAuthorizer(c.authorize))
}

func (c *conn) limit() {
	c.Limit(sqlite3.LIMIT_ATTACHED, 0)
	c.Limit(sqlite3.LIMIT_LENGTH, engine.MaxValue)
	c.HardHeapLimit(maxHeap)
}

// forbidWrites also covers temporary tables, which openFlags allows.
func (c *conn) forbidWrites() error { return c.Exec("PRAGMA query_only = ON") }

// authorize refuses whatever it does not know to be a read.
func (c *conn) authorize(action sqlite3.AuthorizerActionCode, name, argument, _, within string) sqlite3.AuthorizerReturnCode {
	switch {
	case c.hiding != nil && c.hiding.forbids(action, name, argument, within):
		c.refused = true
	case action == sqlite3.AUTH_SELECT, action == sqlite3.AUTH_READ,
		action == sqlite3.AUTH_FUNCTION, action == sqlite3.AUTH_RECURSIVE,
		action == sqlite3.AUTH_PRAGMA && pragmaReads(name, argument),
		c.writes && (action == sqlite3.AUTH_INSERT || action == sqlite3.AUTH_UPDATE || action == sqlite3.AUTH_DELETE),
		c.trusted:
		return sqlite3.AUTH_OK
	}
	return sqlite3.AUTH_DENY
}

func pragmaReads(name, argument string) bool {
	switch strings.ToLower(name) {
	case "table_list", "table_info", "table_xinfo", "index_list", "index_info", "index_xinfo", "foreign_key_list":
		return true
	case "schema_version", "data_version":
		return argument == ""
	}
	return false
}

// prepare compiles a caller's SQL, if it is one statement that does not write.
func (c *conn) prepare(sql string) (*sqlite3.Stmt, error) {
	switch {
	case len(sql) > maxSQL:
		return nil, errors.New("the SQL is longer than the limit of 1 MiB")
	case len(sql) > maxCTEs && len(cteBody.FindAllStringIndex(sql, maxCTEs+1)) > maxCTEs:
		return nil, fmt.Errorf("too many CTEs: the limit is %d; put rows in one VALUES list", maxCTEs)
	case strings.Contains(sql, "\x00"):
		return nil, errors.New("the SQL holds a NUL character, where SQLite would stop reading; write char(0) instead")
	}
	stmt, tail, err := c.Prepare(sql)
	switch {
	case err != nil:
		return nil, err
	case stmt == nil:
		return nil, errEmpty
	case !c.blank(tail):
		err = engine.ErrMany
	case !stmt.ReadOnly() && !c.writes:
		err = engine.ErrReadOnly
	default:
		return stmt, nil
	}
	_ = finish(stmt)
	return nil, err
}

// blank reports whether sql is only spaces, comments and semicolons.
func (c *conn) blank(sql string) bool {
	if sql == "" {
		return true
	}
	stmt, _, err := c.Prepare(sql)
	_ = stmt.Close()
	return stmt == nil && err == nil
}
