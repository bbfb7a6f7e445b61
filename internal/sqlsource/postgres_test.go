package sqlsource_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/sqlsource"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/internal/testenv"
)

func TestPostgreSQL(t *testing.T) {
	server, create := postgresBackend(t)
	behave(t, create)
	t.Run("types", func(t *testing.T) { keepsTypes(t, create) })
	t.Run("schemas", func(t *testing.T) { spansSchemas(t, create) })
	t.Run("ways round", func(t *testing.T) { blocksWaysRound(t, create) })
	t.Run("hiding", func(t *testing.T) { hidesInEveryRelation(t, create) })
	t.Run("logins", func(t *testing.T) { auditsLogins(t, server, create) })
	t.Run("failures", func(t *testing.T) { explainsFailures(t, server, create) })
}

func keepsTypes(t *testing.T, create backend) {
	u := create(t, `ALTER DATABASE shop SET DateStyle = 'German'; ALTER DATABASE shop SET bytea_output = 'escape';
		ALTER DATABASE shop SET extra_float_digits = -3; ALTER DATABASE shop SET TimeZone = 'UTC'`).serve(sqlsource.Config{})
	for expr, want := range map[string]string{
		"12345678901234567890.123456789012345678900": "12345678901234567890.123456789012345678900",
		"0.1::float8 + 0.2":                          "0.30000000000000004", "'NaN'::numeric": `"NaN"`, "'-inf'::float4": `"-Infinity"`, "1e300::float8": "1e+300",
		"true": "true", "'true'": `"true"`, "''": `""`, "NULL::int": "null", `'\x00ff'::bytea`: `{"hex":"00ff"}`, `''::bytea`: `{"hex":""}`,
		"date '2025-01-07'": `"2025-01-07"`, "timestamptz '2025-01-07 10:00:00.000001+02'": `"2025-01-07 08:00:00.000001+00"`,
		"ARRAY[1, 2]": `"{1,2}"`, `'{"a": 1.10}'::jsonb`: `"{\"a\": 1.10}"`, "@ -5": "5",
	} {
		succeeds(t, u.query("SELECT "+expr), `"rows":[[`+want+`]]`)
	}
	succeeds(t, u.query("SELECT set_config('bytea_output', 'escape', true), 'ab1234'::bytea"), `[["escape","ab1234"]]`)
	succeeds(t, u.query("EXPLAIN SELECT * FROM payroll"), "Seq Scan")
	succeeds(t, u.query("SELECT count(*) > 0 FROM information_schema.columns"), "[[true]]")
	fails(t, u.query("SELECT repeat('x', 40000000)"), "32 MiB")
	succeeds(t, u.query("SELECT 1"), "[[1]]")
}

func spansSchemas(t *testing.T, create backend) {
	u := create(t, `CREATE SCHEMA "Sales"; GRANT USAGE ON SCHEMA "Sales" TO reader; CREATE TYPE mood AS ENUM ('glad', 'it''s fine');
		CREATE TABLE "Sales"."user" (id uuid PRIMARY KEY, "Mood" mood, customer_id int REFERENCES customers, note text) PARTITION BY HASH (id);
		CREATE TABLE "Sales".part PARTITION OF "Sales"."user" FOR VALUES WITH (MODULUS 1, REMAINDER 0);
		INSERT INTO "Sales"."user" VALUES ('00000000-0000-0000-0000-000000000007', 'glad', 1, 'tiller');
		CREATE TABLE blobs (id bytea PRIMARY KEY, note text); INSERT INTO blobs VALUES ('\x00ff', 'mizzen');
		CREATE TABLE log AS SELECT 'entry ' || i AS line FROM generate_series(1, 10001) i;
		CREATE SCHEMA closed; CREATE TABLE closed.vault (x int); REVOKE SELECT ON payroll FROM reader; GRANT SELECT (id) ON payroll TO reader`).serve(sqlsource.Config{})
	overview := u.describe()
	succeeds(t, overview, `"Sales"."user"(id, "Mood", customer_id -> customers, note)`, "payroll(id)")
	lacks(t, overview.Text(), "part", "vault")
	succeeds(t, u.describe("sales.user", "public.customers"), `"Mood" mood, one of 'glad', 'it''s fine'`, `referenced by: "Sales"."user"(customer_id)`)
	succeeds(t, u.search("entry 10001"), `"key":{},"matches":{"line":"entry 10001"}}],"total":1,"truncated":false`)
	for _, word := range []string{"tiller", "mizzen"} {
		row, err := u.read(u.search(word).Content[1].URI)
		expect.Contains(t, fmt.Sprint(row, err), word)
	}
}

func blocksWaysRound(t *testing.T, create backend) {
	db := create(t, `CREATE SEQUENCE numbers;
		CREATE FUNCTION wipe() RETURNS int SECURITY DEFINER LANGUAGE sql AS 'DELETE FROM payroll RETURNING id';
		CREATE FUNCTION stash() RETURNS oid LANGUAGE sql AS 'SELECT lo_create(0)'`)
	before, u := db.contents(), db.serve(sqlsource.Config{})
	u.refuses(
		"COMMIT; DELETE FROM payroll", "SELECT 1; COMMIT; BEGIN READ WRITE; SELECT wipe(); COMMIT", "SET TRANSACTION READ WRITE",
		"WITH gone AS (DELETE FROM payroll RETURNING id) SELECT * FROM gone", "SELECT wipe()", "SELECT * FROM payroll FOR UPDATE",
		"SELECT set_config('transaction_read_only', 'off', true), wipe()", "SELECT set_config('role', 'postgres', false)",
		"SELECT setval('numbers', 5)", "SELECT nextval('numbers')", "SELECT 1 INTO TEMP copy", "EXPLAIN ANALYZE CREATE TEMP TABLE copy AS SELECT 1",
		"SELECT lo_create(0)", "SELECT lo_from_bytea(0, 'x')", "SELECT stash()", "SELECT pg_logical_emit_message(false, 'a', 'b')",
		"SELECT pg_read_file('PG_VERSION')", "SELECT pg_ls_dir('.')", "SELECT lo_import('PG_VERSION')", "COPY payroll TO STDOUT", "COPY payroll TO PROGRAM 'true'",
		"SELECT pg_terminate_backend(0)", "SELECT (0).PG_CANCEL_BACKEND", `SELECT U&"pg_cancel\005fbackend"(0)`, "SELECT pg_reload_conf()",
		"SELECT query_to_xml('SELECT pg_cancel' || '_backend(0)', true, true, '')", "SELECT query FROM pg_stat_activity",
		"DO $$ BEGIN END $$", "LOCK payroll IN ACCESS SHARE MODE", "LISTEN news", "PREPARE p AS SELECT 1", "SELECT 1\x00",
	)
	succeeds(t, u.query("SELECT set_config('search_path', 'pg_catalog', false), set_config('default_transaction_read_only', 'off', false), pg_advisory_lock(7)"))
	succeeds(t, u.query("SELECT count(*), (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory') FROM payroll"), "[[1,0]]")
	if db.contents() != before {
		t.Error("the database changed")
	}
}

func hidesInEveryRelation(t *testing.T, create backend) {
	db := create(t, `CREATE VIEW whole AS SELECT id, to_jsonb(c) AS all FROM customers c;
		CREATE MATERIALIZED VIEW kept AS SELECT passport AS number FROM customers;
		CREATE FUNCTION peek() RETURNS text SECURITY DEFINER LANGUAGE sql AS 'SELECT max(passport) FROM customers';
		CREATE MATERIALIZED VIEW peeked AS SELECT peek();
		CREATE TABLE heirs (since date) INHERITS (customers); INSERT INTO heirs (id, name, passport) VALUES (9, 'Heir', 'SECRET-9');
		CREATE VIEW statistics AS SELECT stavalues1::text FROM pg_statistic;
		GRANT SELECT ON customers TO PUBLIC; ANALYZE`)
	config := sqlsource.Config{Columns: engine.Filter{Deny: []string{"public.customers.passport"}}}
	_, err := db.open(config)
	expect.Contains(t, fmt.Sprint(err), "REVOKE SELECT ON customers FROM reader, PUBLIC;", "GRANT SELECT (id, name, postcode, tenant) ON customers TO reader;")
	u := db.serve(config)
	u.refuses("SELECT * FROM whole", "SELECT * FROM kept", "SELECT peek()", "SELECT * FROM peeked", "SELECT passport FROM heirs", "SELECT * FROM statistics")
	succeeds(t, u.query("SELECT name FROM heirs"), "Heir")

	var log bytes.Buffer
	u = open(t, db.target, &sqlsource.Options{Config: config, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	db.run("GRANT SELECT ON customers TO reader")
	fails(t, u.query("SELECT passport FROM customers"), "not safe to serve")
	expect.Contains(t, log.String(), "REVOKE SELECT ON customers FROM reader;")
}

func auditsLogins(t *testing.T, server *testenv.PostgresServer, create backend) {
	db := create(t, "CREATE ROLE editors; GRANT UPDATE (status) ON invoices TO editors; CREATE SEQUENCE numbers")
	for want, grant := range map[string]string{
		"is a superuser":                       "ALTER ROLE risky SUPERUSER",
		"can create roles":                     "ALTER ROLE risky CREATEROLE",
		"belongs to pg_read_server_files":      "GRANT pg_read_server_files TO risky",
		"can change invoices":                  "GRANT editors TO risky",
		"can change payroll":                   "GRANT TRUNCATE ON payroll TO PUBLIC",
		"can change numbers":                   "GRANT USAGE ON numbers TO risky",
		"can call pg_read_file(text)":          "GRANT EXECUTE ON FUNCTION pg_read_file(text) TO risky",
		"can create tables in the schema publ": "GRANT CREATE ON SCHEMA public TO PUBLIC",
	} {
		db.run("CREATE ROLE risky LOGIN NOINHERIT PASSWORD 'risky-secret';" + grant)
		db.target = server.URL("risky", "risky-secret", "shop")
		_, err := db.open(sqlsource.Config{})
		expect.Contains(t, fmt.Sprint(err), "not safe", want)
		lacks(t, fmt.Sprint(err), "risky-secret")

		_, cure, _ := strings.Cut(fmt.Sprint(err), "\n\n")
		if db.run(cure); strings.Contains(cure, "CREATE ROLE") {
			succeeds(t, open(t, server.URL("kedge_reader", "choose-a-password", "shop"), nil).query("SELECT count(*) FROM invoices"), "[[4]]")
			db.run("DROP OWNED BY kedge_reader; DROP ROLE kedge_reader")
		} else {
			succeeds(t, open(t, db.target, nil).query("SELECT 1"))
		}
		db.run("DROP OWNED BY risky; DROP ROLE risky")
	}
}

func explainsFailures(t *testing.T, server *testenv.PostgresServer, create backend) {
	db := create(t, "")
	for target, want := range map[string]string{
		server.URL("reader", "hunter2", "shop"):                       "check the user and the password",
		server.URL("reader", "reader-secret", "shoq"):                 "does not exist",
		server.URL("reader", "x@hunter2", "shop"):                     "write @ as %40",
		server.URL("reader", "12/hunter2", "shop"):                    "write @ as %40",
		server.URL("reader", "hunter2%zz", "shop"):                    "write @ as %40",
		"postgres://reader@" + server.Addr + "/shop?password=hunter2": "check the user and the password",
		"postgres://reader:hunter2@" + testenv.FixedAddr(t) + "/shop": "connection refused",
		"mysql://reader:hunter2@" + server.Addr + "/shop":             "starts with postgres://",
		`"` + server.URL("reader", "hunter2", "shop") + `"`:           "starts with postgres://",
		"URL=" + server.URL("reader", "hunter2", "shop"):              "starts with postgres://",
		"postgres:/reader:hunter2@" + server.Addr + "/shop":           "starts with postgres://",
		"reader:hunter2@" + server.Addr + "/shop":                     "starts with postgres://",
		"Server=127.0.0.1;Uid=reader;Pwd=hunter2":                     "starts with postgres://",
		"postgres://reader@" + server.Addr + "/shop&password=hunter2": "URL is not valid",
		"host=127.0.0.1 password=hunter2":                             "starts with postgres://",
	} {
		_, err := sqlsource.Open(t.Context(), target, nil)
		id, _ := sqlsource.Identify(target)
		expect.Contains(t, fmt.Sprint(err), want)
		lacks(t, fmt.Sprint(err, id), "hunter2", "reader-secret")
	}

	u := db.serve(one(nil, &sqlsource.Write{}, "UPDATE payroll SET id = id + 1"))
	succeeds(t, u.tool(nil))
	server.Stop()
	server.Start()
	succeeds(t, u.query("SELECT id FROM payroll"), "[[2]]")
	succeeds(t, u.tool(nil))

	server.Stop()
	fails(t, u.query("SELECT 1"), "cannot connect to PostgreSQL (connection refused); it may be down or restarting")
	lacks(t, u.search("anna").Text(), server.Addr)
	expect.Contains(t, u.tools()[0].Description, "customers")
	server.Start()
	succeeds(t, u.search("anna"), "Anna")
}
