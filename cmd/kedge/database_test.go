package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/testenv"
	"github.com/kedge-mcp/kedge/internal/testissuer"
)

// TestPostgreSQL serves the kedge.yaml of docs/database.md.
func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	db := testenv.Postgres(t)
	db.Do("postgres", `CREATE TABLE accounts (id int PRIMARY KEY, name text, owner text, tax_number text);
		CREATE TABLE orders (id int PRIMARY KEY, account_id int REFERENCES accounts, status text); CREATE TABLE payroll (wage int);
		INSERT INTO accounts VALUES (1, 'Tern', 'ada', 'T1'), (2, 'Skua', 'bob', 'T2'); INSERT INTO orders VALUES (7, 1, 'open'), (8, 2, 'open');
		CREATE ROLE reader LOGIN PASSWORD 'hunter2'; CREATE ROLE writer LOGIN PASSWORD 'hunter2'; REVOKE CREATE ON SCHEMA public FROM PUBLIC;
		GRANT SELECT ON orders TO reader, writer; GRANT SELECT (id, name, owner) ON accounts TO reader, writer; GRANT UPDATE ON orders TO writer`)
	reader := db.URL("reader", "hunter2", "postgres")

	plain := testenv.Serve(t, command(t, t.TempDir(), "--db", reader, "--listen", "127.0.0.1:0", "--log-level", "debug"))
	query(plain.URL, newSession(t, plain.URL), "SELECT count(*) FROM orders").expect(t, http.StatusOK, "[[2]]")
	refusal, err := command(t, t.TempDir(), "--db", db.URL("nobody", "hunter2", "postgres"), "--stdio").CombinedOutput()
	if err == nil || !strings.Contains(string(refusal), "password authentication failed") {
		t.Errorf("with a wrong login: %v: %s", err, refusal)
	}

	manual, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "database.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, config, _ := strings.Cut(string(manual), "```yaml")
	config, _, _ = strings.Cut(config, "```")
	web := httptest.NewUnstartedServer(nil)
	issuer := testissuer.New("http://" + web.Listener.Addr().String())
	web.Config.Handler = issuer
	web.Start()
	defer web.Close()
	cmd := command(t, t.TempDir(), "--config", writeFile(t, []byte(config)), "--listen", "127.0.0.1:0", "--issuer", issuer.URL, "--audience", "sales")
	cmd.Env = append(cmd.Env, "READER_URL="+reader, "WRITER_URL="+db.URL("writer", "hunter2", "postgres"))
	s := testenv.Serve(t, cmd)
	call := func(user, params string) reply {
		token := "Bearer " + issuer.Sign(issuer.Claims("sales", user, ""))
		session := send(http.MethodPost, s.URL, initialize, "Authorization", token).expect(t, http.StatusOK).header.Get(sessionHeader)
		return send(http.MethodPost, s.URL, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":`+params+`}`, "Authorization", token, sessionHeader, session)
	}
	call("ada", `{"name":"my_orders"}`).expect(t, http.StatusOK, `"rows":[[7,"Tern","open"]]`)
	call("bob", `{"name":"cancel_order","arguments":{"id":7}}`).expect(t, http.StatusOK, "Changed 0 rows")
	call("ada", `{"name":"cancel_order","arguments":{"id":7}}`).expect(t, http.StatusOK, "Changed 1 row")
	call("ada", `{"name":"run_query","arguments":{"sql":"SELECT 1"}}`).expect(t, http.StatusOK, `"error"`)

	if printed := plain.Output() + string(refusal) + s.Output(); strings.Contains(printed, "hunter2") {
		t.Errorf("the password is in:\n%s", printed)
	}
}
