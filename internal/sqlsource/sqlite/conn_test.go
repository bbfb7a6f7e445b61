package sqlite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/internal/sqlsource/sqlitetest"
)

// A fuse is a context that is cancelled once it has been asked so many times.
type fuse struct {
	context.Context
	left atomic.Int64
}

func (f *fuse) Err() error {
	if f.left.Add(-1) < 0 {
		return context.Canceled
	}
	return f.Context.Err()
}

func cancelAfter(ctx context.Context, checks int) context.Context {
	f := &fuse{Context: ctx}
	f.left.Store(int64(checks))
	return f
}

func TestCancellationAtEveryStepOfFollowingAMigration(t *testing.T) {
	path := sqlitetest.Create(t, "PRAGMA journal_mode = WAL")
	writer, db := sqlitetest.Write(t, path, guarded), open(t, path)
	for checks := 0; ; checks++ {
		wantRows(t, db, names, "rope,oar")
		must(t, writer.Exec(fmt.Sprintf("DROP VIEW IF EXISTS latest; CREATE VIEW latest AS SELECT %d", checks)))
		_, err := query(cancelAfter(t.Context(), checks), db, "SELECT * FROM latest")
		wantRows(t, db, "SELECT latest.*, id FROM latest, berths", fmt.Sprint(checks, ",1"))
		if err == nil {
			return
		} else if !errors.Is(err, context.Canceled) {
			t.Fatalf("after %d checks: %v", checks, err)
		}
	}
}

func openHiding(t *testing.T, path string) *DB {
	t.Helper()
	db, err := Open(path, engine.Policy{Tables: engine.Filter{Deny: []string{"vault"}}})
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

const vault = "CREATE TABLE vault (name); INSERT INTO vault VALUES ('SECRET');"

func TestHidingHoldsDuringMigrations(t *testing.T) {
	for _, mode := range []string{"WAL", "DELETE"} {
		path := sqlitetest.Create(t, "PRAGMA journal_mode = "+mode)
		writer, db := sqlitetest.Write(t, path, items+vault+"CREATE VIEW shown AS "+names), openHiding(t, path)
		ctx, stop := context.WithCancel(t.Context())
		var readers sync.WaitGroup
		read := make(chan struct{})
		for range 4 {
			readers.Go(func() {
				for i := 0; ctx.Err() == nil; i++ {
					call := cancelAfter(ctx, i*7%100)
					got, err := query(call, db, "SELECT name FROM shown")
					if strings.Contains(got, "SECRET") || got != "rope,oar" && !errors.Is(err, engine.ErrHidden) && call.Err() == nil {
						t.Errorf("%s: got %q, %v", mode, got, err)
					}
					select {
					case read <- struct{}{}:
					default:
					}
				}
			})
		}
		for i := range 40 {
			<-read
			if err := writer.Exec("BEGIN IMMEDIATE; DROP VIEW shown; CREATE VIEW shown AS SELECT name FROM " + []string{"vault", "items"}[i%2] + "; COMMIT"); err != nil {
				t.Error(err)
			}
		}
		stop()
		readers.Wait()
		wantRows(t, db, "SELECT name FROM shown", "rope,oar")
	}
}

// The lists come from SQLite, so that whatever a new version adds is tried too.
func TestEveryPragmaAndModule(t *testing.T) {
	path := sqlitetest.Create(t, guarded+vault)
	owner := &conn{Conn: sqlitetest.Write(t, path, "")}
	same, plain, hiding := watch(t, path), open(t, path), openHiding(t, path)
	must(t, owner.each("SELECT name FROM pragma_module_list", func(row *sqlite3.Stmt) {
		known := []string{"fts5", "fts5vocab", "generate_series", "geopoly", "rtree", "rtree_i32"}
		if name := row.ColumnText(0); !slices.Contains(known, name) && !strings.HasPrefix(name, "pragma_") {
			t.Errorf("the module %s is new: see whether it can write, or read what is hidden", name)
		}
	}))
	must(t, owner.each("SELECT name FROM pragma_pragma_list", func(row *sqlite3.Stmt) {
		name := row.ColumnText(0)
		for _, form := range []string{"PRAGMA %s", "PRAGMA %s = 1", "PRAGMA %s('vault')", "SELECT * FROM pragma_%s", "SELECT * FROM pragma_%s('vault')"} {
			sql := fmt.Sprintf(form, name)
			_, _ = query(t.Context(), plain, sql) // some only read, and the files show the rest
			if got, err := query(t.Context(), hiding, sql); err == nil {
				t.Errorf("%s gave %q", sql, got)
			}
		}
	}))
	if !same() {
		t.Error("the files changed")
	}
}
