package sqlsource_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/sqlsource"
	"github.com/kedge-mcp/kedge/internal/sqlsource/sqlitetest"
	"github.com/kedge-mcp/kedge/internal/testenv"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

// behaviours hold for every engine.
var behaviours = []func(*testing.T, backend){
	describes, queries, staysReadOnly, survivesRunaways, sharesConnections, searches, searchesLargeTables,
	servesResources, announcesMigrations, offersPrompts,
	hides, hidesAfterMigrations, refusesSlipsInPolicy,
	runsNamedQueries, bindsClaims, refusesFaultyQueries, writes, asksBeforeWriting,
}

func behave(t *testing.T, create backend) {
	for _, behaviour := range behaviours {
		name := runtime.FuncForPC(reflect.ValueOf(behaviour).Pointer()).Name()
		t.Run(name[strings.LastIndexByte(name, '.')+1:], func(t *testing.T) { behaviour(t, create) })
	}
}

// A backend creates a database that holds shop and then script.
type backend func(t *testing.T, script string) *database

// A database is seen from the side of whoever owns it.
type database struct {
	t *testing.T
	// target only reads, and writeTarget is for PostgreSQL.
	target, writeTarget string
	run                 func(script string)
	// contents returns all that it stores.
	contents func() string
}

const shop = `
	CREATE TABLE customers ( -- People who buy
		id INTEGER PRIMARY KEY,
		name TEXT NOT NULL, -- As on the passport
		postcode VARCHAR(10), tenant TEXT, passport TEXT);
	CREATE INDEX by_passport ON customers (passport);
	CREATE TABLE invoices (id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers, status TEXT, total NUMERIC(10,2), due DATE);
	CREATE TABLE "Invoice lines" (invoice_id INTEGER REFERENCES invoices ON DELETE CASCADE, "order" TEXT, item TEXT, PRIMARY KEY (invoice_id, "order"));
	CREATE TABLE payroll (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, wage TEXT);
	CREATE VIEW owed AS SELECT c.name, sum(i.total) AS total FROM customers c JOIN invoices i ON i.customer_id = c.id GROUP BY c.name;
	INSERT INTO customers VALUES (1, 'Luís Gonçalves', '70174', 'north', 'SECRET-1'), (2, 'Βόλος, "Ltd"', '', 'south', 'SECRET-2'), (3, 'Anna', NULL, 'north', 'SECRET-2');
	INSERT INTO invoices VALUES (1, 1, 'open', 10.25, '2025-01-07'), (2, 1, 'paid', 5.5, '2025-02-01'), (3, 2, 'paid', 1.75, NULL), (4, 2, 'open', 2.25, NULL);
	INSERT INTO "Invoice lines" VALUES (1, 'a,b/c %41', 'halyard'), (1, 'd', 'oar'), (2, 'd', 'oar');
	INSERT INTO payroll VALUES (1, 1, 'SECRET-3');`

func TestSQLite(t *testing.T) {
	behave(t, func(t *testing.T, script string) *database {
		path := sqlitetest.Create(t, shop+script)
		return &database{
			t: t, target: path,
			run: func(script string) { must(t, sqlitetest.Write(t, path, script).Close()) },
			contents: func() string {
				data, err := os.ReadFile(path)
				must(t, err)
				return string(data)
			},
		}
	})
}

func postgresBackend(t *testing.T) (*testenv.PostgresServer, backend) {
	server := testenv.Postgres(t)
	server.Do("template1", `CREATE ROLE reader LOGIN PASSWORD 'reader-secret'; CREATE ROLE writer LOGIN PASSWORD 'writer-secret';
		REVOKE CREATE ON SCHEMA public FROM PUBLIC;
		ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader;
		ALTER DEFAULT PRIVILEGES GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO writer;`+shop+`
		COMMENT ON TABLE customers IS 'People who buy'; COMMENT ON COLUMN customers.name IS 'As on the passport';`)
	return server, func(t *testing.T, script string) *database {
		server.Do("postgres", "DROP DATABASE IF EXISTS shop WITH (FORCE); CREATE DATABASE shop;\n\\connect shop\n"+script)
		return &database{
			t: t, target: server.URL("reader", "reader-secret", "shop"), writeTarget: server.URL("writer", "writer-secret", "shop"),
			run:      func(script string) { server.Do("shop", script) },
			contents: func() string { return server.Dump("shop") },
		}
	}
}

func (d *database) open(config sqlsource.Config) (*sqlsource.Source, error) {
	config.WriteDB = d.writeTarget
	s, err := sqlsource.Open(d.t.Context(), d.target, with(config))
	if err == nil {
		d.t.Cleanup(func() { must(d.t, s.Close()) })
	}
	return s, err
}

// serve runs the SQL that a refusal prints, as an operator would, for each login in turn.
func (d *database) serve(config sqlsource.Config) *user {
	d.t.Helper()
	s, err := d.open(config)
	for range 2 {
		if _, cure, given := strings.Cut(fmt.Sprint(err), "\n\n"); given {
			d.run(cure)
			s, err = d.open(config)
		}
	}
	must(d.t, err)
	return &user{t: d.t, Source: s}
}

func (u *user) read(uri string) (string, error) {
	params, err := mcp.NewObject(args{"uri": uri})
	must(u.t, err)
	object, err := u.Handle(u.t.Context(), &mcp.Request{Method: mcp.MethodReadResource, Params: params})
	if err != nil {
		return "", err
	}
	var result mcp.ResourceResult
	must(u.t, object.Decode(&result))
	return result.Contents[0].Text, nil
}

func (u *user) complete(variable, typed, table string) string {
	result := u.send(u.t.Context(), mcp.MethodComplete, args{
		"ref":      mcp.TemplateRef("db://shop/tables/{table}/rows/{key}"),
		"argument": args{"name": variable, "value": typed}, "context": args{"arguments": args{"table": table}},
	})
	return string(result.Object("completion").Get("values"))
}

func equal(t testing.TB, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%.1500s\nwant\n%.1500s", got, want)
	}
}

func describes(t *testing.T, create backend) {
	u := create(t, "").serve(sqlsource.Config{})
	expect.Contains(t, u.tools()[0].Description, "4 tables and 1 view (customers, invoices, ")
	succeeds(t, u.describe(), "customers(id, name, postcode, tenant, passport) -- People who buy\n",
		`"Invoice lines"(invoice_id -> invoices, "order", item)`, "owed(name, total) [view]")
	succeeds(t, u.describe("CUSTOMERS"), "table customers, 3 rows -- People who buy", "NOT NULL -- As on the passport", "key: id")

	related := u.call(t.Context(), "describe_tables", "keyword", "Invoices")
	succeeds(t, related, ", holds 'open', 'paid'\n", "references: (customer_id) -> customers(id)",
		`referenced by: "Invoice lines"(invoice_id) -> (id)`, `key: invoice_id, "order"`)
	if !strings.HasPrefix(related.Text(), "table invoices, 4 rows\n") || strings.Contains(related.Text(), "payroll") {
		t.Errorf("got %s", related.Text())
	}
	succeeds(t, u.call(t.Context(), "describe_tables", "keyword", "buy"), "table customers")
	fails(t, u.call(t.Context(), "describe_tables", "keyword", "payrol_l"), "Did you mean payroll")
}

func queries(t *testing.T, create backend) {
	u := create(t, "").serve(sqlsource.Config{MaxRows: 4})
	r := u.query(`WITH ranked AS (SELECT *, rank() OVER (ORDER BY id) AS n FROM customers)
		SELECT n, name, postcode, 9007199254740995 AS big FROM ranked ORDER BY id; -- @done`)
	equal(t, r.Text(), `n,name,postcode,big
1,Luís Gonçalves,"70174",9007199254740995
2,"Βόλος, ""Ltd""","",9007199254740995
3,Anna,,9007199254740995`)
	succeeds(t, r, `"rows":[[1,"Luís Gonçalves","70174",9007199254740995],`, `[3,"Anna",null,9007199254740995]],"truncated":false}`)
	succeeds(t, u.query("SELECT total, due FROM invoices WHERE id = 1"), "10.25,2025-01-07", `[[10.25,"2025-01-07"]]`)
	equal(t, u.query("SELECT due FROM invoices WHERE id = 3").Text(), "due\nNULL")
	equal(t, u.query("SELECT due FROM invoices WHERE id = 0").Text(), "due\n(no rows)")
	succeeds(t, u.query("SELECT * FROM invoices"), `"truncated":false`)
	for range 2 {
		r := u.query("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n")
		succeeds(t, r, "4\n\nStopped at the limit of 4 rows", `[4]],"truncated":true`)
	}
	fails(t, u.query("SELECT * FROM invoicez"), "Did you mean invoices")
	fails(t, u.query("SELECT c.post_code FROM customers c"), "Did you mean customers.postcode?")
	fails(t, u.query("SELECT totl FROM invoices"), "Did you mean invoices.total")
	fails(t, u.query("SELECT $1"), "parameter")
}

func staysReadOnly(t *testing.T, create backend) {
	db := create(t, "")
	before, u := db.contents(), db.serve(sqlsource.Config{})
	for _, sql := range []string{
		"DROP TABLE payroll", "DELETE FROM payroll RETURNING id", "WITH x AS (SELECT 1) DELETE FROM payroll",
		"CREATE TEMP TABLE x (y int)", "COMMIT", "VACUUM", "ANALYZE",
	} {
		fails(t, u.query(sql), "read-only")
	}
	fails(t, u.query("SELECT 1; COMMIT; DELETE FROM payroll"), "one statement")
	succeeds(t, u.search("anna"), "Anna")
	if db.contents() != before {
		t.Error("the database changed")
	}
}

func survivesRunaways(t *testing.T, create backend) {
	db := create(t, "")
	fails(t, db.serve(sqlsource.Config{Timeout: 300 * time.Millisecond}).query(sqlitetest.Endless), "time limit of 300ms")

	u := db.serve(sqlsource.Config{Timeout: time.Hour})
	ctx, cancel := context.WithCancel(t.Context())
	var runaway sync.WaitGroup
	runaway.Go(func() {
		params, _ := mcp.NewObject(args{"name": "run_query", "arguments": args{"sql": "SELECT (" + sqlitetest.Endless + ") FROM payroll"}})
		if _, err := u.Handle(ctx, &mcp.Request{Method: mcp.MethodCallTool, Params: params}); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want a cancellation", err)
		}
	})
	for range 50 {
		succeeds(t, u.query("SELECT count(*) FROM payroll"), "[[1]]")
	}
	cancel()
	runaway.Wait()
	db.run("DROP TABLE payroll") // which waits for its readers, so shows that the engine stopped
}

func sharesConnections(t *testing.T, create backend) {
	u := create(t, "").serve(sqlsource.Config{Timeout: time.Hour})
	greedy := &mcp.Caller{Subject: "greedy"}
	run := func(ctx context.Context, sql string) string {
		params, _ := mcp.NewObject(args{"name": "run_query", "arguments": args{"sql": sql}})
		result, err := u.Handle(ctx, &mcp.Request{Method: mcp.MethodCallTool, Params: params, Caller: greedy})
		return fmt.Sprint(string(result.JSON()), err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var runaways sync.WaitGroup
	defer runaways.Wait()
	defer cancel()
	for range 40 {
		runaways.Go(func() { run(ctx, sqlitetest.Endless) })
	}
	testenv.Eventually(t, "the caller has its share", func() bool {
		wait, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		defer cancel()
		return strings.Contains(run(wait, "SELECT 1"), "database connections, of which this caller has")
	})
	u.caller = &mcp.Caller{Subject: "other"}
	succeeds(t, u.query("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000) SELECT count(*) FROM n"), "[[10000]]")
}

func searches(t *testing.T, create backend) {
	u := create(t, "").serve(sqlsource.Config{})
	r := u.search("GONCALVES luis")
	succeeds(t, r, `{"hits":[{"table":"customers","key":{"id":1},"matches":{"name":"Luís Gonçalves"}}],"total":1,"truncated":false}`)
	equal(t, r.Content[1].Type+" "+r.Content[1].URI, "resource_link db://shop/tables/customers/rows/1")
	succeeds(t, u.search(`βολος "ltd"`), `"key":{"id":2}`)
	succeeds(t, u.search("10.25"), `"table":"invoices"`)
	succeeds(t, u.search("0.25"), `"total":0`)
	succeeds(t, u.search("a_na"), `"total":0`)

	in := func(tables ...string) *mcp.ToolResult {
		return u.callWith(t.Context(), "search_records", args{"text": "goncalves", "tables": tables})
	}
	succeeds(t, in("invoices"), `"total":0`)
	succeeds(t, in("owed", "Owed"), `"table":"owed"`, `"total":1`)
	fails(t, in("custmers"), "Did you mean customers")
}

func searchesLargeTables(t *testing.T, create backend) {
	db := create(t, `CREATE TABLE parts (bin TEXT, n INTEGER, name TEXT, PRIMARY KEY (bin, n));
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 12000) INSERT INTO parts SELECT 'B' || (i % 3), i, 'Shackle Nº' || i FROM n;`)
	u := db.serve(sqlsource.Config{})
	current := func(text string) (r *mcp.ToolResult) {
		testenv.Eventually(t, "the index is current", func() bool {
			r = u.search(text)
			return !strings.Contains(r.Text(), "The index of")
		})
		return r
	}
	succeeds(t, current("shackle no11999"), `{"table":"parts","key":{"bin":"B2","n":11999},"matches":{"name":"Shackle Nº11999"}}],"total":1,"truncated":false`)
	succeeds(t, current("shackle"), "best 20 of 12000")
	succeeds(t, u.describe("parts"), "about 12000 rows", "first rows hold 'B0', 'B1', 'B2'")

	db.run("UPDATE parts SET name = 'Cleat' WHERE n = 11999; UPDATE customers SET name = 'Cleat & Co' WHERE id = 3")
	r := u.search("cleat")
	if succeeds(t, r, "Cleat & Co"); !strings.Contains(r.Text(), `"name":"Cleat"`) {
		expect.Contains(t, r.Text(), "The index of parts is behind")
	}
	succeeds(t, u.search("shackle no11999"), `"hits":[]`)
	succeeds(t, current("cleat"), `"total":2`)

	db.run("ALTER TABLE parts ADD COLUMN maker TEXT; UPDATE parts SET maker = 'Tern' WHERE n = 5")
	succeeds(t, current("tern"), `"maker":"Tern"`)
}

func servesResources(t *testing.T, create backend) {
	u := create(t, "").serve(sqlsource.Config{})
	expect.Contains(t, string(u.send(t.Context(), mcp.MethodListResources, nil).JSON()), `"db://shop/schema"`, `"db://shop/tables/Invoice%20lines"`)
	for uri, want := range map[string]string{
		"db://shop/schema":                            "invoices(id, customer_id -> customers",
		"db://shop/tables/Invoice%20lines":            `table "Invoice lines", 3 rows`,
		"db://shop/tables/invoices/rows/1":            `{"id":1,"customer_id":1,"status":"open","total":10.25,"due":"2025-01-07"}`,
		"db://shop/tables/Invoice%20lines/rows/2%2Cd": `{"invoice_id":2,"order":"d","item":"oar"}`,
		u.search("halyard").Content[1].URI:            `"order":"a,b/c %41"`,
	} {
		got, err := u.read(uri)
		expect.Contains(t, fmt.Sprint(got, err), want)
	}
	for _, path := range []string{"invoices/rows/99", "invoices/rows/1%20OR%201", "invoices/rows/%00", "owed/rows/1", "Invoice%20lines/rows/1", "gone/rows/1", "gone"} {
		_, err := u.read("db://shop/tables/" + path)
		expect.Contains(t, fmt.Sprint(err), "no resource")
	}
	equal(t, u.complete("table", "PAY", ""), `["payroll"]`)
	equal(t, u.complete("key", "", "customers"), `["1","2","3"]`)
	equal(t, u.complete("key", "1,a", "Invoice lines"), `["1,a%2Cb/c %2541"]`)
	equal(t, u.complete("key", "'", "customers"), `[]`)
}

func announcesMigrations(t *testing.T, create backend) {
	db := create(t, "")
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	listener, err := kedgetest.Connect(t, db.serve(sqlsource.Config{}), nil).
		Listen(ctx, mcp.Subscription{Tools: true, Resources: true, URIs: []string{"db://shop/schema", "db://shop/tables/invoices"}})
	must(t, err)
	defer listener.Close()
	db.run("BEGIN; ALTER TABLE invoices ADD COLUMN note TEXT; CREATE TABLE refunds (id INTEGER); COMMIT")
	for heard := map[client.Change]bool{}; len(heard) < 4; {
		change, err := listener.Next(ctx)
		if err != nil {
			t.Fatalf("after %v: %v", heard, err)
		}
		heard[change] = true
	}
}

func (u *user) prompt(name string, arguments args) string {
	return string(u.send(u.t.Context(), mcp.MethodGetPrompt, args{"name": name, "arguments": arguments}).Get("messages"))
}

func offersPrompts(t *testing.T, create backend) {
	u := create(t, "").serve(sqlsource.Config{})
	expect.Contains(t, u.prompt("answer_question", args{"question": "Who owes most?"}), "Who owes most?", "invoices(id, ")
	expect.Contains(t, u.prompt("brief_me", args{"subject": "goncalves"}), "Luís Gonçalves", "invoices(id, ")
	expect.Contains(t, u.prompt("check_table", args{"table": "invoices"}), "duplicates", "table invoices, 4 rows")
}
