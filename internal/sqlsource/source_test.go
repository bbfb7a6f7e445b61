package sqlsource_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/sqlsource"
	"github.com/kedge-mcp/kedge/internal/sqlsource/sqlitetest"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A user calls the tools of one source.
type user struct {
	t testing.TB
	*sqlsource.Source
	path   string
	caller *mcp.Caller
	// size is the length of the last result as it travels.
	size int
}

func serve(t testing.TB, script string, opts *sqlsource.Options) *user {
	t.Helper()
	return open(t, sqlitetest.Create(t, script), opts)
}

func with(config sqlsource.Config) *sqlsource.Options {
	return &sqlsource.Options{Config: config, Logger: slog.New(slog.DiscardHandler)}
}

func open(t testing.TB, path string, opts *sqlsource.Options) *user {
	t.Helper()
	s, err := sqlsource.Open(t.Context(), path, opts)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return &user{t: t, Source: s, path: path}
}

func demo(t testing.TB) *user {
	t.Helper()
	s, err := sqlsource.Demo(t.Context(), nil)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return &user{t: t, Source: s}
}

func (u *user) send(ctx context.Context, method string, params any) mcp.Object {
	u.t.Helper()
	object, err := mcp.NewObject(params)
	must(u.t, err)
	result, err := u.Handle(ctx, &mcp.Request{Method: method, Params: object, Caller: u.caller})
	must(u.t, err)
	return result
}

func (u *user) call(ctx context.Context, tool, argument string, value any) *mcp.ToolResult {
	u.t.Helper()
	return u.callWith(ctx, tool, args{argument: value})
}

type args = map[string]any

func (u *user) callWith(ctx context.Context, tool string, arguments args) *mcp.ToolResult {
	u.t.Helper()
	object := u.send(ctx, mcp.MethodCallTool, args{"name": tool, "arguments": arguments})
	var result mcp.ToolResult
	must(u.t, object.Decode(&result))
	u.size = len(object.JSON())
	return &result
}

func (u *user) query(sql string) *mcp.ToolResult {
	return u.call(u.t.Context(), "run_query", "sql", sql)
}

func (u *user) search(text string) *mcp.ToolResult {
	return u.call(u.t.Context(), "search_records", "text", text)
}

func (u *user) describe(tables ...string) *mcp.ToolResult {
	return u.call(u.t.Context(), "describe_tables", "tables", tables)
}

func (u *user) tools() []mcp.Tool {
	var list struct {
		Tools []mcp.Tool `json:"tools"`
	}
	must(u.t, u.send(u.t.Context(), mcp.MethodListTools, nil).Decode(&list))
	return list.Tools
}

// fits checks that the last result leaves room within limit for an envelope.
func (u *user) fits(limit int) {
	u.t.Helper()
	if u.size > limit-2000 {
		u.t.Errorf("a result of %d bytes, with a limit of %d", u.size, limit)
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("want no %q in:\n%.1500s", part, text)
		}
	}
}

// succeeds looks for parts in the text and in the structured result.
func succeeds(t testing.TB, r *mcp.ToolResult, parts ...string) {
	t.Helper()
	if r.IsError {
		t.Errorf("failed: %s", r.Text())
	}
	expect.Contains(t, r.Text()+"\n"+string(r.Structured), parts...)
}

func fails(t testing.TB, r *mcp.ToolResult, parts ...string) {
	t.Helper()
	if !r.IsError {
		t.Errorf("succeeded: %.500s", r.Text())
	}
	expect.Contains(t, r.Text(), parts...)
}

func structured[T any](t testing.TB, r *mcp.ToolResult) (v T) {
	t.Helper()
	if r.IsError {
		t.Fatal(r.Text())
	}
	must(t, jsonx.Unmarshal(r.Structured, &v))
	return v
}

func TestDemo(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("TMPDIR", dir)
	t.Setenv("SQLITE_TMPDIR", dir)
	u := demo(t)
	expect.Contains(t, u.Summary(), "fictional", "read-only", "5 tables and 1 view (", "accounts", "contacts", "products", "orders")
	succeeds(t, u.query("SELECT count(*), count(DISTINCT account), count(DISTINCT status) FROM order_totals"), "[[120,12,4]]")
	succeeds(t, u.query("SELECT count(DISTINCT product_id) FROM order_lines"), "[[12]]")
	for text, want := range map[string]string{"goncalves": "Gonçalves", "weissmuller": "Weißmüller", "bjorn": "Bjørn", "lucja": "Łucja", "βολος": "Βόλος"} {
		succeeds(t, u.search(text), want)
	}
	fails(t, u.query("DROP TABLE orders"), "read-only")
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("files left behind: %v, %v", left, err)
	}
}

func TestToolsAreReadOnlyAndNameTheTables(t *testing.T) {
	u := demo(t)
	var names []string
	for _, tool := range u.tools() {
		names = append(names, tool.Name)
		expect.Contains(t, tool.Description, "accounts", "orders")
		if a := tool.Annotations; !a.ReadOnly || *a.Destructive || *a.OpenWorld {
			t.Errorf("%s has annotations %+v", tool.Name, a)
		}
	}
	if len(names) != 3 {
		t.Errorf("tools: %v", names)
	}
	expect.Contains(t, u.send(t.Context(), mcp.MethodDiscover, nil).Text("instructions"), "accounts", "orders")
}

func TestSchemaChangesWhileServing(t *testing.T) {
	u := serve(t, "CREATE TABLE boats (name)", nil)
	writer := sqlitetest.Write(t, u.path, "ALTER TABLE boats RENAME TO yachts; INSERT INTO yachts VALUES ('Tern')")
	fails(t, u.query("SELECT * FROM boats"), "no such table: boats", "yachts")

	must(t, writer.Exec("CREATE TABLE berths (name)"))
	expect.Contains(t, u.tools()[0].Description, "berths")
	must(t, writer.Exec("CREATE TABLE crews (name)"))
	expect.Contains(t, u.send(t.Context(), mcp.MethodDiscover, nil).Text("instructions"), "crews")
	must(t, writer.Exec("ALTER TABLE yachts ADD COLUMN port DEFAULT 'Brest'"))
	succeeds(t, u.search("brest"), `"port":"Brest"`)
	succeeds(t, u.describe("yachts"), "port")
}

func TestToolsAreListedWhileTheFileIsGone(t *testing.T) {
	u := serve(t, "CREATE TABLE boats (name)", &sqlsource.Options{Logger: slog.New(slog.DiscardHandler)})
	must(t, os.Remove(u.path))
	expect.Contains(t, u.tools()[0].Description, "boats")
	for _, r := range []*mcp.ToolResult{u.describe(), u.search("x"), u.query("SELECT 1")} {
		fails(t, r, "shop.db does not exist")
		if strings.Contains(r.Text(), filepath.Dir(u.path)) {
			t.Errorf("a caller learnt the directory: %s", r.Text())
		}
	}
}

func TestConcurrentCallsDuringMigrations(t *testing.T) {
	u := serve(t, "PRAGMA journal_mode = WAL; CREATE TABLE boats (name); INSERT INTO boats VALUES ('Tern')", nil)
	writer := sqlitetest.Write(t, u.path, "CREATE TABLE crews (name)")
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() {
			u := *u
			for range 10 {
				succeeds(t, u.query("SELECT name FROM boats"), "Tern")
				succeeds(t, u.search("tern"), "Tern")
			}
		})
	}
	for range 10 {
		must(t, writer.Exec("CREATE TABLE scratch (x); DROP TABLE scratch"))
	}
	calls.Wait()
}

func TestOpenRefuses(t *testing.T) {
	path := filepath.Join(t.TempDir(), "nope.db")
	if _, err := sqlsource.Open(t.Context(), path, nil); err == nil || !strings.Contains(err.Error(), path+": nope.db does not exist") {
		t.Errorf("a missing file: %v", err)
	}
	for _, opts := range []sqlsource.Options{*with(sqlsource.Config{MaxRows: -1}), {MaxBytes: 100}, *with(sqlsource.Config{Timeout: -1})} {
		if _, err := sqlsource.Demo(t.Context(), &opts); err == nil {
			t.Errorf("%+v was accepted", opts)
		}
	}
}

func BenchmarkDemoStart(b *testing.B) {
	for b.Loop() {
		s, err := sqlsource.Demo(b.Context(), nil)
		must(b, err)
		must(b, s.Close())
	}
}
