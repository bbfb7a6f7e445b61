package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge/internal/expect"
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
		return db.pool.transact(ctx, begin, func(t *tx) error { return t.exec(ctx, statements...) })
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
		if err := db.pool.transactFor(ctx, beginWrite, sql, func(t *tx) error { return db.inspect(ctx, t, 0) }); !errors.Is(err, engine.ErrReadOnly) {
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
	if err := db.pool.transact(short, beginRead, func(t *tx) error { return t.exec(ctx, "SELECT pg_sleep(600)") }); err == nil {
		t.Error("the server's own time limit did not end a query that was never cancelled")
	}
}

// A countedConn counts its writes, each of which starts a round trip.
type countedConn struct {
	net.Conn
	writes *atomic.Int64
}

func (c countedConn) Write(p []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(p)
}

// openCounted returns a database with one connection, and the count of its round trips.
func openCounted(t *testing.T, url string) (*DB, *atomic.Int64) {
	db, err := Open(url+"?pool_max_conns=1&sslmode=disable", engine.Policy{})
	if err != nil {
		t.Fatal(err)
	}
	config, trips := db.pool.Config(), new(atomic.Int64)
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return countedConn{conn, trips}, err
	}
	db.pool.Close()
	if db.pool.Pool, err = pgxpool.NewWithConfig(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.pool.Close)
	return db, trips
}

func TestTheRoundTripsOfAQuery(t *testing.T) {
	server := testenv.Postgres(t)
	server.Do("postgres", "CREATE ROLE reader LOGIN PASSWORD 'secret'; CREATE TABLE items (id int); GRANT SELECT ON items TO reader")
	db, trips := openCounted(t, server.URL("reader", "secret", "postgres"))
	first := func(sql string, more bool) (value string, err error) {
		err = db.Query(t.Context(), engine.Statement{SQL: sql}, engine.RowFunc(func(row []engine.Value) bool {
			value = string(row[0].Bytes)
			return more
		}))
		return value, err
	}

	const leave = "SELECT pg_advisory_lock(7), set_config('application_name', 'left', false)"
	for _, c := range []struct {
		name, sql   string
		more, fails bool
	}{
		{"succeeds", leave, true, false},
		{"fails as it runs", leave + ", 1 / i FROM generate_series(1, 0, -1) i", true, true},
		{"cannot be parsed", leave + " FROM nowhere", true, true},
		{"has rows to spare", leave + " FROM generate_series(1, 3)", false, false},
	} {
		if _, err := first(c.sql, c.more); (err != nil) != c.fails {
			t.Errorf("a query that %s: %v", c.name, err)
		}
		left, err := first(`SELECT current_setting('application_name') || count(*) FROM pg_locks
			WHERE locktype = 'advisory' AND pid = pg_backend_pid()`, true)
		if left != "kedge0" || err != nil {
			t.Errorf("a query that %s left %q behind: %v", c.name, left, err)
		}
	}

	before := trips.Load()
	if _, err := first("SELECT 1", true); err != nil || trips.Load()-before != 2 {
		t.Errorf("a query took %d round trips, want 2: %v", trips.Load()-before, err)
	}

	// Parsing waits for locks, so the settings that are sent with it must hold already.
	owner, _ := openCounted(t, server.URL("postgres", testenv.PostgresPassword, "postgres"))
	err := owner.pool.transact(t.Context(), beginWrite, func(holder *tx) error {
		if err := holder.exec(t.Context(), "LOCK items"); err != nil {
			return err
		}
		_, err := first("SELECT * FROM items", true)
		return err
	})
	expect.Contains(t, fmt.Sprint(err), "locked by another program")
}
