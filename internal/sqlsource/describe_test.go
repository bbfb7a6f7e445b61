package sqlsource_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/sqlsource"
	"github.com/kedge-mcp/kedge/mcp"
)

// odd has a little of everything that a schema can hold.
const odd = `
	CREATE TABLE "Order" (id INTEGER PRIMARY KEY AUTOINCREMENT, "ship to" TEXT NOT NULL, "a""b;--", loud AS (upper("ship to")));
	CREATE TABLE "línea.items" (n INT, "order" INT REFERENCES "ORDER", "null" TEXT, PRIMARY KEY ("order", n)) WITHOUT ROWID;
	CREATE TABLE log (rowid TEXT, photo BLOB, a, b, FOREIGN KEY (a, b) REFERENCES "línea.items");
	CREATE VIEW places AS SELECT "ship to" AS place FROM "Order";
	CREATE VIEW broken AS SELECT * FROM gone;
	CREATE VIRTUAL TABLE notes USING fts5(body);
	CREATE VIRTUAL TABLE berths USING rtree(id, x0, x1);
	INSERT INTO "Order" VALUES (4, 'Brest', 'quoted');
	INSERT INTO "línea.items" VALUES (2, 4, 'halyard');
	INSERT INTO log (rowid, photo) VALUES ('shadowed', x'00');
	INSERT INTO notes VALUES ('spare tiller');
	PRAGMA writable_schema = ON;
	INSERT INTO sqlite_schema VALUES ('table', 'old', 'old', 0, 'CREATE VIRTUAL TABLE old USING fts3(body)');`

func TestOverview(t *testing.T) {
	const want = `SQLite tables, as name(columns). -> marks a foreign key. Name tables to get types and keys.
"línea.items"(n, "order" -> "Order", "null")
"Order"(id, "ship to", "a""b;--", loud)
log(rowid, photo, a -> "línea.items", b -> "línea.items")
berths(id, x0, x1) [virtual table]
notes(body) [virtual table]
places(place) [view]
broken [view, unreadable: no such table: main.gone]
old [virtual table, unreadable: no such module: fts3]`
	if got := serve(t, odd, nil).describe().Text(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	succeeds(t, serve(t, "", nil).describe(), "no tables")
}

func TestDetail(t *testing.T) {
	const want = `table "línea.items", 1 row
  n INT NOT NULL
  "order" INT NOT NULL
  "null" TEXT
key: "order", n
references: ("order") -> "Order"(id)
referenced by: log(a, b) -> ("order", n)

No table "notse". Did you mean notes?

view places
  place TEXT
definition: CREATE VIEW places AS SELECT "ship to" AS place FROM "Order"`
	u := serve(t, odd, nil)
	if got := u.describe("LÍNEA.ITEMS", "notse", `"places"`, "places").Text(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	fails(t, u.describe("Orders"), `Did you mean "Order"?`)
}

func TestManyTables(t *testing.T) {
	var script strings.Builder
	script.WriteString("BEGIN; CREATE TABLE zone (id INTEGER PRIMARY KEY);")
	for i := range 400 {
		fmt.Fprintf(&script, "CREATE TABLE measurements_of_the_sensor_numbered_%03d (taken_at, reading, zone_id REFERENCES zone);", i)
	}
	script.WriteString("COMMIT")

	u := serve(t, script.String(), nil)
	succeeds(t, u.describe(), "zone(id)", "without their columns", "numbered_399")
	expect.Contains(t, u.Summary(), "401 tables (zone, ", "and 396 more")

	small, err := sqlsource.Open(t.Context(), u.path, &sqlsource.Options{MaxBytes: 16_000})
	must(t, err)
	defer small.Close()
	u.Source = small
	for _, tables := range [][]string{nil, {"zone"}} {
		succeeds(t, u.describe(tables...), "Cut off at the limit of 16000 bytes")
		u.fits(16_000)
	}
}

func TestTooManyTablesToName(t *testing.T) {
	var script strings.Builder
	script.WriteString("BEGIN; CREATE TABLE zzz (id INTEGER PRIMARY KEY, tariff_category TEXT);")
	for i := range 500 {
		fmt.Fprintf(&script, "CREATE TABLE sensor_number_%04d_in_the_north_warehouse_of_the_harbour (taken_at, reading, unit);", i)
	}
	u := serve(t, script.String()+"COMMIT", nil)
	succeeds(t, u.describe(), "not named here. Find them by keyword")
	u.fits(36_000)
	succeeds(t, u.call(t.Context(), "describe_tables", "keyword", "Categories"), "table zzz, 0 rows")
	u.fits(2500)
	succeeds(t, u.call(t.Context(), "describe_tables", "keyword", "sensor 0234"), "table sensor_number_0234", "These match too")
	u.fits(37_000)
}

func TestAPageOfTablesFitsAReply(t *testing.T) {
	var script, columns strings.Builder
	for i := range 10 {
		fmt.Fprintf(&columns, ", the_billing_address_that_the_customer_gave_on_line_%d", i)
	}
	for i := range 1000 {
		fmt.Fprintf(&script, "CREATE TABLE sensor_number_%04d_in_the_north_warehouse_of_the_harbour (id%s);", i, &columns)
	}
	u := serve(t, "BEGIN;"+script.String()+"COMMIT", nil)
	u.size = len(u.send(t.Context(), mcp.MethodListResources, nil).JSON())
	u.fits(sqlsource.DefaultMaxBytes)
}

func TestSummaryIsOneLine(t *testing.T) {
	u := serve(t, "CREATE TABLE \"a\n\x1b[2J"+strings.Repeat("b", 5000)+"\" (x)", nil)
	if got := u.Summary(); strings.ContainsAny(got, "\n\x1b") || len(got) > 200 {
		t.Errorf("got %q", got)
	}
}
