package sqlite

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/internal/sqlsource/sqlitetest"
)

func TestRunawayQueries(t *testing.T) {
	path := sqlitetest.Create(t, items)
	db := open(t, path)
	ctx, cancel := context.WithCancel(t.Context())
	var running, stopped sync.WaitGroup
	for range 3 {
		running.Add(1)
		stopped.Go(func() {
			// The first row shows that the query is in the engine, holding its lock.
			err := db.Query(ctx, engine.Statement{SQL: "SELECT 1 UNION ALL SELECT * FROM (" + sqlitetest.Endless + ")"}, engine.RowFunc(func([]engine.Value) bool {
				running.Done()
				return true
			}))
			if !errors.Is(err, context.Canceled) {
				t.Errorf("got %v, want a cancellation", err)
			}
		})
	}
	running.Wait()
	wantRows(t, db, names, "rope,oar")
	cancel()
	stopped.Wait()

	// A write needs every reader gone, so succeeds only if the engine stopped.
	sqlitetest.Write(t, path, "DELETE FROM items WHERE id = 2")
	wantRows(t, db, names, "rope")
}

func TestCallerLeavesJobThatIgnoresInterrupt(t *testing.T) {
	db := open(t, sqlitetest.Create(t, items))
	ctx, cancel := context.WithCancel(t.Context())
	stuck := make(chan struct{})
	defer close(stuck)
	err := db.read(ctx, func(*conn) error {
		cancel()
		<-stuck
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
	wantRows(t, db, names, "rope,oar")
}

func TestShareOfConnectionsBusy(t *testing.T) {
	db := open(t, sqlitetest.Create(t, items))
	for range maxConns / 2 {
		must(t, db.slots.Enter(t.Context()))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := query(ctx, db, names); err == nil || !strings.Contains(err.Error(), "one of 32 database connections, of which this caller has 16") {
		t.Errorf("got %v", err)
	}
}

func TestClosed(t *testing.T) {
	db, err := FromScript(t.Context(), items, engine.Policy{})
	must(t, err)
	wantRows(t, db, names, "rope,oar")
	wantError(t, db, "DELETE FROM items", "read-only")
	must(t, db.Close())
	wantError(t, db, names, "closed")
}

func TestTemporaryFilesAreBounded(t *testing.T) {
	vfs.Register(t.Name(), readerVFS{vfs.Find("os"), 1 << 20})
	defer vfs.Unregister(t.Name())
	c, err := sqlite3.OpenFlags("file:"+sqlitetest.Create(t, items)+"?vfs="+t.Name(), openFlags)
	must(t, err)
	defer c.Close()
	err = c.Exec("SELECT printf('%.*c', 10000, 'x') || value FROM generate_series(1, 1000) ORDER BY 1")
	if err = explain(t.Context(), "", err); err == nil || !strings.Contains(err.Error(), "temporary space") {
		t.Errorf("got %v", err)
	}
}
