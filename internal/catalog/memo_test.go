package catalog_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/mcp"
)

// names returns a function that gets the names of the tools that page lists,
// and how often they have been derived.
func names(t *testing.T, page func(cursor string) string) (get func() (string, error), derived *int) {
	derived = new(int)
	memo := catalog.NewMemo(mcp.HandlerFunc(func(_ context.Context, req *mcp.Request) (mcp.Object, error) {
		return mcp.ParseObject([]byte(page(req.Params.Text("cursor"))))
	}), func(tools []mcp.Object) (all string) {
		*derived++
		for _, tool := range tools {
			all += tool.Text("name")
		}
		return all
	})
	return func() (string, error) {
		all, _, err := memo.Get(t.Context(), &mcp.Request{Method: mcp.MethodCallTool})
		return all, err
	}, derived
}

func TestAListIsDerivedOnceUntilForgotten(t *testing.T) {
	var name string
	get, derived := names(t, func(string) string { return `{"tools":[{"name":"` + name + `"}]}` })
	for _, name = range []string{"a", "a", "b", "a", "b"} {
		if got, err := get(); got != name {
			t.Errorf("got %q, %v; want %q", got, err, name)
		}
	}
	if *derived != 2 {
		t.Errorf("two lists were derived %d times", *derived)
	}
	for i := range 301 {
		name = fmt.Sprint(i % 300)
		_, _ = get()
	}
	if *derived != 2+301 {
		t.Errorf("the oldest of 300 lists was kept")
	}
}

func TestPages(t *testing.T) {
	get, _ := names(t, func(cursor string) string {
		return map[string]string{
			"":  `{"tools":[{"name":"a"},7,{}],"nextCursor":"2"}`,
			"2": `{"tools":[{"name":"b"},{"name":"a"}],"nextCursor":"2"}`,
		}[cursor]
	})
	if got, err := get(); got != "ab" {
		t.Errorf("got %q, %v", got, err)
	}
	n := 0
	get, _ = names(t, func(string) string { n++; return fmt.Sprintf(`{"tools":[],"nextCursor":"%d"}`, n) })
	if _, err := get(); err == nil {
		t.Error("an endless list gave no error")
	}
}

func TestLookupsAreToldFromLists(t *testing.T) {
	var lookup bool
	memo := catalog.NewMemo(mcp.HandlerFunc(func(ctx context.Context, _ *mcp.Request) (mcp.Object, error) {
		lookup = catalog.IsLookup(ctx)
		return nil, nil
	}), func(tools []mcp.Object) int { return len(tools) })
	for method, want := range map[string]bool{mcp.MethodCallTool: true, mcp.MethodListTools: false} {
		if _, _, err := memo.Get(t.Context(), &mcp.Request{Method: method}); err != nil || lookup != want {
			t.Errorf("for %s: %v, %v", method, lookup, err)
		}
	}
}
