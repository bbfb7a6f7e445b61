package sqlsource_test

import (
	"fmt"
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/sqlsource"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/mcp"
)

var private = sqlsource.Config{
	Tables:  engine.Filter{Deny: []string{"PAYROLL"}},
	Columns: engine.Filter{Deny: []string{"*.passport"}}}

const windows = `
	CREATE VIEW documents AS SELECT id, upper(passport) AS number FROM customers;
	CREATE VIEW nested AS SELECT id FROM documents;
	CREATE VIEW filtered AS SELECT id FROM customers WHERE passport LIKE '%1';
	CREATE VIEW headcount AS SELECT count(*) AS n FROM payroll;
	CREATE VIEW guessed AS SELECT id FROM customers NATURAL JOIN (SELECT 'SECRET-1' AS passport) guess;
	ANALYZE;`

// refuses checks that each statement fails, without telling of what is hidden.
func (u *user) refuses(statements ...string) {
	u.t.Helper()
	for _, sql := range statements {
		if r := u.query(sql); !r.IsError {
			u.t.Errorf("%s\ngave %.300s", sql, r.Text())
		} else {
			lacks(u.t, r.Text(), "SECRET", ".passport", ", passport", "wage")
		}
	}
}

func hides(t *testing.T, create backend) {
	db := create(t, "CREATE TABLE cards (id INTEGER, passport TEXT, initials TEXT GENERATED ALWAYS AS (substr(passport, 1, 8)) STORED);"+
		"INSERT INTO cards VALUES (1, 'SECRET-4');"+windows)
	u := db.serve(private)
	u.refuses(
		"SELECT passport FROM customers", `SELECT "passport" FROM customers`, "SELECT * FROM customers", "SELECT c.* FROM customers c",
		"SELECT id FROM customers WHERE passport > 'S'", "SELECT id FROM customers ORDER BY passport", "SELECT count(passport) FROM customers",
		"SELECT (SELECT max(passport) FROM customers)", "SELECT id FROM (SELECT * FROM customers) c", "SELECT initials FROM cards",
		"WITH owed AS (SELECT passport FROM customers) SELECT * FROM owed", "SELECT name FROM customers UNION SELECT wage FROM payroll",
		"SELECT id FROM customers NATURAL JOIN (SELECT 'SECRET-1' AS passport) guess",
		"SELECT id FROM customers JOIN (SELECT 'SECRET-1' AS passport) guess USING (passport)",
		"SELECT 1 FROM payroll JOIN (SELECT 1 AS id) guess USING (id)",
		"SELECT * FROM payroll", "SELECT count(*) FROM Payroll", "SELECT count(*) FROM (SELECT 1 FROM payroll) p",
		"SELECT id FROM invoices WHERE EXISTS (SELECT 1 FROM payroll)", "SELECT 1 FROM invoices LEFT JOIN payroll ON true",
		"SELECT id FROM documents", "SELECT * FROM nested", "SELECT count(*) FROM filtered", "SELECT * FROM headcount", "SELECT * FROM guessed",
		"SELECT pasport FROM customers", "SELECT wag FROM invoices",
		// SQLite's own ways.
		"SELECT sql FROM sqlite_schema", "SELECT * FROM main.sqlite_master", "SELECT * FROM sqlite_stat1", "PRAGMA table_info(customers)",
		"SELECT * FROM pragma_table_xinfo('customers')", "SELECT id FROM customers INDEXED BY by_passport", "EXPLAIN SELECT passport FROM customers",
		"SELECT 1 FROM sqlite_master NATURAL JOIN (SELECT 'payroll' AS name)", "SELECT 1 FROM 'customers', (SELECT 1 [passport]) /**/USING(`passport`)",
		"SELECT count(*) FROM pragma_table_info('payroll')", "SELECT 1 WHERE (1, 1, 'x') IN payroll", "SELECT count(*) FROM sqlite_temp_master, payroll NOT INDEXED",
		// PostgreSQL's.
		"SELECT c FROM customers c", "SELECT to_jsonb(c) FROM customers c", "TABLE customers", "SELECT * FROM pg_stats", "SELECT * FROM pg_statistic",
		"SELECT column_name FROM information_schema.columns", "SELECT attname FROM pg_catalog.pg_attribute", "SELECT table_to_xml('pg_attribute', true, true, '')",
	)
	fails(t, u.query("SELECT * FROM customers"), "customers has id, name, postcode, tenant.")
	succeeds(t, u.query("SELECT count(*), max(name) FROM customers WHERE name <> 'natural using passport'"), "[[3,")
	succeeds(t, u.query("SELECT count(*) FROM invoices JOIN customers USING (id)"), "[[3]]")
	succeeds(t, u.query("SELECT count(*) FROM owed"), "[[2]]")
	succeeds(t, u.search("secret"), `"total":0,"truncated":false`)

	row, err := u.read("db://shop/tables/customers/rows/1")
	must(t, err)
	_, err = u.read("db://shop/tables/payroll/rows/1")
	expect.Contains(t, fmt.Sprint(err), "no resource")
	everything := fmt.Sprint(row, u.Summary(), u.tools(), u.describe().Text(), u.describe("customers", "cards", "payrol").Text(),
		u.query("SELECT 1 FROM payrol").Text(), u.complete("table", "", ""), u.complete("key", "", "payroll"),
		u.prompt("brief_me", args{"subject": "secret"}), u.callWith(t.Context(), "search_records", args{"text": "x", "tables": []string{"document"}}).Text(),
		string(u.send(t.Context(), mcp.MethodListResources, nil).JSON()), string(u.send(t.Context(), mcp.MethodDiscover, nil).JSON()))
	expect.Contains(t, everything, "Luís", "owed")
	lacks(t, everything, "SECRET", ", passport", " passport T", " passport t", "payroll", "documents", "nested", "initials", `["1"]`)

	only := db.serve(sqlsource.Config{
		Tables:  engine.Filter{Allow: []string{"invoice*", "customers"}},
		Columns: engine.Filter{Allow: []string{"customers.name"}}})
	expect.Contains(t, only.Summary(), "with 3 tables (")
	succeeds(t, only.describe(), "customers(name)", "customer_id, status")
	succeeds(t, only.search("anna"), `"key":{},"matches":{"name":"Anna"}`)
	only.refuses("SELECT id FROM customers", "SELECT rowid FROM customers", "SELECT * FROM owed")
}

func hidesAfterMigrations(t *testing.T, create backend) {
	db := create(t, "")
	u := db.serve(private)
	db.run("CREATE VIEW later AS SELECT passport AS number FROM customers")
	u.refuses("SELECT * FROM later")
	db.run("DROP VIEW later")
	succeeds(t, u.query("SELECT count(*) FROM customers"), "[[3]]")

	db.run("ALTER TABLE customers RENAME COLUMN passport TO document")
	for _, r := range []*mcp.ToolResult{u.query("SELECT document FROM customers"), u.search("secret"), u.describe()} {
		fails(t, r, "not safe to serve")
		lacks(t, r.Text(), "passport")
	}
}

func refusesSlipsInPolicy(t *testing.T, create backend) {
	db := create(t, "")
	for want, policy := range map[string]engine.Policy{
		"did you mean customers.passport?": {Columns: engine.Filter{Deny: []string{"customers.pasport"}}},
		"did you mean payroll?":            {Tables: engine.Filter{Deny: []string{"payrol"}}},
		"did you mean customers.name?":     {Columns: engine.Filter{Allow: []string{"custmers.name"}}},
		"names the view owed, which is":    {Tables: engine.Filter{Allow: []string{"owed", "invoices"}}},
		"as table.passport":                {Columns: engine.Filter{Deny: []string{"passport"}}},
	} {
		_, err := db.open(sqlsource.Config{Policy: policy})
		expect.Contains(t, fmt.Sprint(err), want)
	}
}

func TestACommentStaysWithItsColumn(t *testing.T) {
	path := serve(t, shop+`CREATE TABLE visas (
		country TEXT DEFAULT 'a, b', passport VARCHAR(9), -- Checked at the border
		fee NUMERIC(10, 2) CHECK (fee IN (0, country)) -- In euros
	)`, nil).path
	succeeds(t, open(t, path, nil).describe("visas"), "country TEXT\n", "VARCHAR(9) -- Checked at the border", "2) -- In euros")
	lacks(t, open(t, path, with(private)).describe("visas").Text(), "border")
}

func TestAFailedConstraintNamesNothingHidden(t *testing.T) {
	for values, want := range map[string]string{"1, NULL": "not available here", "1, ''": "not available here", "NULL, 'x'": "visas.id"} {
		config := one(nil, &sqlsource.Write{}, "INSERT INTO visas VALUES ("+values+")")
		config.Policy = private.Policy
		r := serve(t, shop+"CREATE TABLE visas (id INT NOT NULL, passport TEXT NOT NULL CHECK (passport <> ''))", with(config)).tool(nil)
		fails(t, r, want)
		lacks(t, r.Text(), "passport")
	}
}

func TestFullTextIndexesHideToo(t *testing.T) {
	u := serve(t, shop+`
		CREATE VIRTUAL TABLE borrowed USING fts5(name, passport, content='customers', content_rowid='id');
		CREATE VIRTUAL TABLE wages USING fts5(wage, content=payroll);
		CREATE VIRTUAL TABLE terms USING fts5vocab(borrowed, row);
		CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('spare tiller');
		INSERT INTO borrowed (borrowed) VALUES ('rebuild');`, with(private))
	u.refuses("SELECT name FROM borrowed('secret')", "SELECT count(*) FROM borrowed('secret')", "SELECT 1 FROM wages", "SELECT * FROM terms", "SELECT * FROM borrowed_data")
	succeeds(t, u.query("SELECT body FROM notes('tiller'), json_each('[1]')"), "spare tiller")
	succeeds(t, u.search("secret"), `"total":0,"truncated":false`)
}
