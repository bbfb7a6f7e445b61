package postgres

import (
	"context"
	"errors"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/internal/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// TestEachLayerAlone runs as a superuser, so no privilege stands in the way.
func TestEachLayerAlone(t *testing.T) {
	server := testenv.Postgres(t)
	server.Do("postgres", "CREATE TABLE items (id serial); INSERT INTO items DEFAULT VALUES")
	before := server.Dump("postgres")
	db, err := Open(server.URL("postgres", testenv.PostgresPassword, "postgres"), engine.Policy{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	ctx := t.Context()
	run := func(begin string, statements ...string) error {
		return db.pool.transact(ctx, begin, func(t tx) error { return t.exec(ctx, statements...) })
	}

	if _, err := db.Schema(ctx); !errors.As(err, new(*engine.Refusal)) {
		t.Errorf("the audit: %v", err)
	}
	if err := run(beginWrite, "SELECT 1; COMMIT; DELETE FROM items"); !errors.Is(err, engine.ErrMany) {
		t.Errorf("the extended protocol: %v", err)
	}
	for _, sql := range []string{
		"DROP TABLE items", "WITH gone AS (DELETE FROM items RETURNING id) SELECT * FROM gone", "SELECT setval('items_id_seq', 9)",
		"SELECT set_config('transaction_read_only', 'off', true)", "SET TRANSACTION READ WRITE",
	} {
		if err := run(beginRead, sql); err == nil {
			t.Errorf("the read-only transaction let through %s", sql)
		}
	}
	for _, sql := range []string{"COMMIT", "DO $$ BEGIN END $$", "COPY items TO STDOUT", "SET work_mem = '1GB'", "DELETE FROM items"} {
		if err := db.pool.transact(ctx, beginWrite, func(t tx) error { return db.inspect(ctx, t, sql, 0) }); !errors.Is(err, engine.ErrReadOnly) {
			t.Errorf("the need for a result, with %s: %v", sql, err)
		}
	}
	if err := run(beginWrite, "DELETE FROM items", "SELECT lo_create(0)", "PREPARE kept AS SELECT 1"); err != nil {
		t.Errorf("the rollback: %v", err)
	}
	if err := run(beginRead, "EXECUTE kept"); err == nil {
		t.Error("the reset left a prepared statement")
	}
	if server.Dump("postgres") != before {
		t.Error("the database changed")
	}

	short, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	if err := db.pool.transact(short, beginRead, func(t tx) error { return t.exec(ctx, "SELECT pg_sleep(600)") }); err == nil {
		t.Error("the server's own time limit did not end a query that was never cancelled")
	}
}
