package sqlsource_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/sqlsource"
	"github.com/kedge-mcp/kedge/internal/sqlsource/sqlitetest"
	"github.com/kedge-mcp/kedge/mcp"
)

type rows struct {
	Rows      [][]json.RawMessage `json:"rows"`
	Truncated bool                `json:"truncated"`
	Note      string              `json:"note"`
}

func TestValuesStayExact(t *testing.T) {
	u := serve(t, `CREATE TABLE t (zip TEXT, day DATE, at DATETIME, flag BOOLEAN, n INTEGER);
		INSERT INTO t VALUES ('70174', '2026-02-30', '2009-01-01 00:00:00', 1, 'n/a')`, nil)
	for expr, want := range map[string]string{
		"zip": `"70174"`, "day": `"2026-02-30"`, "at": `"2009-01-01 00:00:00"`, "flag": `1`, "n": `"n/a"`,
		"9007199254740995": `9007199254740995`, "-9223372036854775807 - 1": `-9223372036854775808`,
		"0.1 + 0.2": `0.30000000000000004`, "2.0": `2.0`, "1e300": `1e+300`, "5e-324": `5e-324`, "-9e999": `"-Infinity"`,
		"NULL": `null`, "''": `""`, "'a' || char(0) || '<é>'": `"a\u0000<é>"`, "'[1]'": `"[1]"`,
		"x'00ff'": `{"hex":"00ff"}`, "x''": `{"hex":""}`, "CAST(x'47e7' AS TEXT)": "{\"text\":\"G\ufffd\",\"hex\":\"47e7\"}",
	} {
		r := u.query("SELECT " + expr + " AS v, 1.5 AS v FROM t")
		want = `{"columns":["v","v"],"rows":[[` + want + `,1.5]],"truncated":false}`
		if string(r.Structured) != want {
			t.Errorf("%s\ngot  %s\nwant %s", expr, r.Structured, want)
		}
	}
	succeeds(t, u.query("SELECT zip FROM t WHERE 0"), `{"columns":["zip"],"rows":[],"truncated":false}`)
}

func TestRowCap(t *testing.T) {
	u := serve(t, "", nil)
	for n, truncated := range map[int]bool{1000: false, 1001: true, 1e9: true} {
		got := structured[rows](t, u.query(fmt.Sprintf("SELECT value FROM generate_series(1, %d)", n)))
		if len(got.Rows) != 1000 || got.Truncated != truncated || strings.Contains(got.Note, "1000 rows") != truncated {
			t.Errorf("of %d rows: %d came, truncated %t, note %q", n, len(got.Rows), got.Truncated, got.Note)
		}
	}
}

func TestByteCap(t *testing.T) {
	u := serve(t, "", nil)
	for _, value := range []string{
		`printf('%.900c', 'x')`, `printf('%.900c', '"')`, `printf('%.900c', '\')`, `printf('%.900c', char(1))`,
		`printf('%.900c', char(8232))`, `printf('%.900c', '<')`, `zeroblob(900)`, `printf('%.900c', 'x') || CAST(x'ff' AS TEXT)`,
		"1" + strings.Repeat(", ''", 300),
	} {
		got := structured[rows](t, u.query("SELECT "+value+" FROM generate_series(1, 999)"))
		u.fits(sqlsource.DefaultMaxBytes)
		if !got.Truncated || u.size < 430_000 {
			t.Errorf("%.40s: %d bytes, truncated %t", value, u.size, got.Truncated)
		}
		expect.Contains(t, got.Note, "450000 bytes", fmt.Sprintf("first %d ", len(got.Rows)))
	}
}

func TestValuesTooLargeForAReply(t *testing.T) {
	u := serve(t, "", nil)
	r := u.query(`SELECT value, 'x' || printf('%.*c', 200000, 'é'), zeroblob(1e6) FROM generate_series(1, 3)`)
	succeeds(t, r, `[3,{"start":"xéé`, `é","bytes":400001},{"start":{"hex":"0000`, `"bytes":1000000}]`, `"truncated":true`, "substr()")

	succeeds(t, u.query("SELECT printf('%.*c', 200000, 'x')"), strings.Repeat("x", 200_000), `"truncated":false`)
	succeeds(t, u.query("SELECT length('"+strings.Repeat("x", 600_000)+"')"), "[[600000]]")
	u.fits(sqlsource.DefaultMaxBytes)
	fails(t, u.query("SELECT 1"+strings.Repeat(", zeroblob(999)", 1999)), "select fewer columns")
	fails(t, u.query("SELECT '"+strings.Repeat("x", 600_000)), "unrecognized token")
	fails(t, u.query("SELECT "+strings.Repeat("x", 600_000)), "no such column")
	u.fits(5000)
}

func TestTimeCap(t *testing.T) {
	u := serve(t, "", with(sqlsource.Config{Timeout: 300 * time.Millisecond}))
	succeeds(t, u.query("SELECT 7 UNION ALL SELECT * FROM ("+sqlitetest.Endless+")"), `[[7]],"truncated":true`, "time limit of 300ms")
	fails(t, u.query(sqlitetest.Endless), "time limit of 300ms")
}

func TestWrongNames(t *testing.T) {
	u := demo(t)
	for sql, want := range map[string]string{
		"SELECT * FROM acounts":                   "no such table: acounts\nDid you mean accounts",
		"SELECT * FROM main.OrderLines":           "Did you mean order_lines",
		"SELECT * FROM zebras":                    "The database has 5 tables",
		"SELECT c.LastName FROM contacts c":       "no such column: c.LastName\nDid you mean contacts.last_name, contacts.first_name?",
		`SELECT "nmae" FROM products`:             "Did you mean products.name",
		"SELECT sku FROM accounts":                "accounts has id, name, industry, city, postcode, country. Other tables have products.sku",
		`SELECT 1 FROM orders WHERE status = "x"`: "single-quotes",
		"SELECT TOP 5 * FROM orders":              `near "5": syntax error`,
	} {
		fails(t, u.query(sql), want)
	}
}

func TestSchemaThatOnlyItsOwnProgramUnderstands(t *testing.T) {
	u := serve(t, `CREATE TABLE t (a TEXT COLLATE RTRIM, b); CREATE INDEX i ON t (a); INSERT INTO t VALUES ('rope', 1);
		CREATE VIEW v AS SELECT b FROM t WHERE a = "rope";
		PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, 'RTRIM', 'LOCALIZED')`, nil)
	fails(t, u.query("SELECT count(*) FROM t"), "LOCALIZED", "NOT INDEXED")
	succeeds(t, u.query("SELECT count(*) FROM t NOT INDEXED"), "[[1]]")
	succeeds(t, u.query("SELECT b FROM t WHERE a COLLATE NOCASE = 'ROPE'"), "[[1]]")
	succeeds(t, u.search("rope"), `"total":1,"truncated":false`)
	fails(t, u.query("SELECT * FROM v"), "The view v cannot be read")
}

func benchmarkCall(b *testing.B, u *user, tool, arguments string) {
	params, err := mcp.ParseObject([]byte(`{"name":"` + tool + `","arguments":` + arguments + `}`))
	must(b, err)
	b.ReportAllocs()
	for b.Loop() {
		if result, err := u.Handle(b.Context(), &mcp.Request{Method: mcp.MethodCallTool, Params: params}); err != nil || result.Get("isError") != nil {
			b.Fatal(string(result.JSON()), err)
		}
	}
}

func BenchmarkMillionRows(b *testing.B) {
	u := serve(b, `CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT, city TEXT, balance REAL);
		INSERT INTO people SELECT value, 'Person Nº ' || value, 'Town ' || (value % 997), value / 8.0 FROM generate_series(1, 1000000)`, nil)
	b.Run("key", func(b *testing.B) { benchmarkCall(b, u, "run_query", `{"sql":"SELECT * FROM people WHERE id = 4711"}`) })
	b.Run("100 rows", func(b *testing.B) { benchmarkCall(b, u, "run_query", `{"sql":"SELECT * FROM people LIMIT 100"}`) })
	b.Run("capped", func(b *testing.B) { benchmarkCall(b, u, "run_query", `{"sql":"SELECT * FROM people"}`) })
	for strings.Contains(u.search("person").Text(), "incomplete") {
		time.Sleep(100 * time.Millisecond)
	}
	for name, text := range map[string]string{"one row": "person 987654", "a thousand rows": "town 996", "every row": "person"} {
		b.Run("search/"+name, func(b *testing.B) { benchmarkCall(b, u, "search_records", `{"text":"`+text+`"}`) })
	}
}
