package sqlite

import (
	"testing"

	"github.com/kedge-mcp/kedge/internal/sqlsource/sqlitetest"
)

func TestSchemaIsReadOncePerChange(t *testing.T) {
	for _, script := range []string{items, walItems} {
		path := sqlitetest.Create(t, script)
		db, writer := open(t, path), sqlitetest.Write(t, path, "")
		first, err := db.Schema(t.Context())
		must(t, err)

		must(t, writer.Exec("DELETE FROM items"))
		if again, err := db.Schema(t.Context()); err != nil || again != first {
			t.Errorf("a change of rows gave a new schema (error %v)", err)
		}

		must(t, writer.Exec("CREATE VIRTUAL TABLE berths USING rtree(id, x0, x1); INSERT INTO berths VALUES (7, 0, 1)"))
		wantRows(t, db, "SELECT id FROM berths", "7")
		next, err := db.Schema(t.Context())
		must(t, err)
		if len(next.Tables) != 2 || next.Tables[0].Name != "berths" {
			t.Errorf("after the migration there are %d tables", len(next.Tables))
		}
	}
}

func TestQuotedNamesNameTheirColumn(t *testing.T) {
	db := open(t, sqlitetest.Create(t, items))
	for _, name := range append([]string{"key", "action", "end", "año", "名前", "2nd", "a b", `a"b`, "a.b", ""}, reserved...) {
		quoted := db.Quote(name)
		wantRows(t, db, "WITH "+quoted+"("+quoted+") AS (SELECT 7) SELECT "+quoted+" FROM "+quoted, "7")
	}
	if got := db.Quote("Customer_2"); got != "Customer_2" {
		t.Errorf("a plain name became %s", got)
	}
}
