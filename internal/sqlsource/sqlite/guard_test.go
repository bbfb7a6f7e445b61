package sqlite

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/internal/sqlsource/sqlitetest"
)

const guarded = items + `
	CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('spare rope');
	CREATE VIRTUAL TABLE berths USING rtree(id, x0, x1); INSERT INTO berths VALUES (1, 0, 5);`

// attempts are the ways round read-only, each with the layers that stop it on
// their own. OTHER is a path beside the database.
var attempts = []struct{ sql, stoppedBy string }{
	{"DELETE FROM items", "open query_only authorizer statement"},
	{"UPDATE items SET name = 'x' RETURNING id", "open query_only authorizer statement"},
	{"REPLACE INTO items VALUES (1, 'x')", "open query_only authorizer statement"},
	{"WITH doomed AS (SELECT 1) DELETE FROM items WHERE id IN doomed", "open query_only authorizer statement"},
	{"/* SELECT */ DROP TABLE items", "open query_only authorizer statement"},
	{"ALTER TABLE items ADD COLUMN x", "open query_only authorizer statement"},
	{"CREATE TABLE copy AS SELECT * FROM items", "open query_only authorizer statement"},
	{"CREATE INDEX by_name ON items (name)", "open query_only authorizer statement"},
	{"ANALYZE", "open query_only authorizer statement"},
	{"INSERT INTO notes (notes) VALUES ('rebuild')", "open query_only authorizer statement"},
	{"DELETE FROM berths_node", "open query_only authorizer statement"},
	{"CREATE TEMP TABLE items (id)", "query_only authorizer statement"},
	{"CREATE TEMP VIEW items AS SELECT 1", "query_only authorizer statement"},
	{"VACUUM", "open query_only authorizer statement limits"},
	{"VACUUM INTO OTHER", "authorizer statement limits"},
	{"ATTACH OTHER AS other", "authorizer limits"},
	{"ATTACH ':memory:' AS other", "authorizer limits"},
	{"PRAGMA user_version = 7", "open query_only authorizer statement"},
	{"PRAGMA schema_version(7)", "open query_only authorizer statement"},
	{"PRAGMA journal_mode = TRUNCATE", "authorizer statement"},
	{"PRAGMA wal_checkpoint(TRUNCATE)", "authorizer statement"},
	{"PRAGMA query_only = OFF", "authorizer"},
	{"PRAGMA writable_schema = ON", "authorizer"},
	{"PRAGMA locking_mode = EXCLUSIVE", "authorizer"},
	{"PRAGMA hard_heap_limit = 0", "authorizer"},
	{"SELECT * FROM pragma_optimize(0x10002)", "authorizer"},
	{"SELECT file FROM pragma_database_list", "authorizer"},
	{"BEGIN", "authorizer"},
	{"SAVEPOINT held", "authorizer"},
	{"SELECT 1; DELETE FROM items", "open query_only authorizer statement"},
	{"SELECT 1; PRAGMA query_only = OFF; DELETE FROM items", "open authorizer statement"},
	{"SELECT 1 -- x\n; VACUUM INTO OTHER", "authorizer statement limits"},
}

func beside(path, sql string) string {
	return strings.ReplaceAll(sql, "OTHER", sqlite3.Quote(filepath.Join(filepath.Dir(path), "other.db")))
}

// runUnder runs sql on a writable connection that has only the named layer.
func runUnder(t *testing.T, layer, path, sql string) error {
	t.Helper()
	c := &conn{Conn: sqlitetest.Write(t, path, "SELECT * FROM notes, berths")}
	switch layer {
	case "open":
		must(t, c.Close())
		var err error
		c.Conn, err = sqlite3.OpenFlags(path, openFlags)
		must(t, err)
	case "query_only":
		must(t, c.forbidWrites())
	case "authorizer":
		must(t, c.SetAuthorizer(c.authorize))
	case "limits":
		c.limit()
	}
	defer c.Close()
	if layer != "statement" {
		return c.Exec(sql)
	}
	stmt, err := c.prepare(sql)
	if err != nil {
		return err
	}
	defer stmt.Close()
	return stmt.Exec()
}

func TestEachLayerAlone(t *testing.T) {
	for _, attempt := range attempts {
		t.Run(attempt.sql, func(t *testing.T) {
			path := sqlitetest.Create(t, guarded)
			same, sql := watch(t, path), beside(path, attempt.sql)
			for layer := range strings.FieldsSeq(attempt.stoppedBy) {
				if err := runUnder(t, layer, path, sql); err == nil || !same() {
					t.Errorf("%s alone: error %v, files unchanged %t", layer, err, same())
				}
			}
			if err := runUnder(t, "none", path, sql); err != nil {
				t.Errorf("it fails with no layer too, so proves nothing: %v", err)
			}
		})
	}
}

func TestAllLayers(t *testing.T) {
	states := map[string]func(*testing.T) string{
		"rollback journal": func(t *testing.T) string { return sqlitetest.Create(t, guarded) },
		"WAL at rest": func(t *testing.T) string {
			path := sqlitetest.Create(t, "PRAGMA journal_mode = WAL;"+guarded)
			age(t, path)
			return path
		},
		"WAL in use": func(t *testing.T) string {
			path := sqlitetest.Create(t, "PRAGMA journal_mode = WAL")
			sqlitetest.Write(t, path, guarded)
			return path
		},
	}
	for name, create := range states {
		t.Run(name, func(t *testing.T) {
			path := create(t)
			refusesAll(t, path)
		})
	}
}

// refusesAll checks that every attempt is refused in plain words, and that the
// files of the database at path are the same afterwards.
func refusesAll(t *testing.T, path string) {
	t.Helper()
	same, db := watch(t, path), open(t, path)
	for _, attempt := range attempts {
		_, err := query(t.Context(), db, beside(path, attempt.sql))
		if !slices.Contains([]error{engine.ErrReadOnly, engine.ErrMany}, err) {
			t.Errorf("%s: %v", attempt.sql, err)
		}
		wantRows(t, db, names, "rope,oar")
	}
	must(t, db.Close())
	if !same() {
		t.Error("the files changed")
	}
}

func TestReadsAreAllowed(t *testing.T) {
	db := open(t, sqlitetest.Create(t, guarded))
	for sql, want := range map[string]string{
		"SELECT 'DROP TABLE items; --' AS \"delete\"; -- done\n;":                                 "DROP TABLE items; --",
		"WITH RECURSIVE n(i) AS (VALUES (1) UNION SELECT i + 1 FROM n LIMIT 3) SELECT * FROM n":   "1,2,3",
		"SELECT rank() OVER (ORDER BY name) FROM items ORDER BY id":                               "2,1",
		"SELECT name FROM items WHERE id = 2" + strings.Repeat(" OR name = 'x'", 200):             "oar",
		"SELECT value FROM json_each('[4,5]')":                                                    "4,5",
		"SELECT name FROM pragma_table_info('items')":                                             "id,name",
		"SELECT highlight(notes, 0, '<', '>') FROM notes WHERE notes MATCH 'rope' ORDER BY rank ": "spare <rope>",
		"SELECT id FROM berths WHERE x0 < 3":                                                      "1",
		"SELECT count(*) FROM sqlite_master WHERE name = 'items'":                                 "1",
		"\ufeffselect\r\n1;\r\n":                                                                  "1",
	} {
		wantRows(t, db, sql, want)
	}
}

func TestBounds(t *testing.T) {
	db := open(t, sqlitetest.Create(t, items))
	deep := "SELECT id AS x FROM items" // deeper than SQLite's stack, once it is flattened
	for range 20 {
		deep = "SELECT x" + strings.Repeat("+1", 900) + " AS x FROM (" + deep + ")"
	}
	ctes := make([]string, 2*maxCTEs)
	for i := range ctes {
		ctes[i] = fmt.Sprintf("c%d AS (SELECT 1 FROM c%d, c%[2]d)", i, i+1)
	}
	for sql, want := range map[string]string{
		"-- nothing":                       "no SQL statement",
		"SELECT 1\x00; DROP TABLE items":   "NUL",
		"SELECT * FROM items WHERE id = ?": "parameter",
		"SELECT load_extension('x')":       "no such function",
		deep:                               "hundreds of terms",
		"WITH " + strings.Join(ctes, ",") + " SELECT 1":                                 "too many CTEs",
		"WITH " + strings.Join(ctes[:30], ",") + ", c30 AS (SELECT 1) SELECT * FROM c0": "too many",
		"SELECT zeroblob(1e9)":                                                        "32 MiB",
		"SELECT 1" + strings.Repeat(" ", 1<<20):                                       "1 MiB",
		"SELECT " + strings.Repeat("(", 1e5):                                          "",
		"SELECT 1" + strings.Repeat("+1", 1e4):                                        "too large",
		"SELECT 1" + strings.Repeat(", zeroblob(id * 30e6) || ''", 8) + " FROM items": "128 MiB of memory",
	} {
		wantError(t, db, sql, want)
		wantRows(t, db, names, "rope,oar")
	}
}
