package catalog_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/mcp"
)

func parse(t *testing.T, text string) *catalog.Catalog {
	t.Helper()
	c, err := catalog.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func diff(t *testing.T, before, after string) string {
	t.Helper()
	var lines []string
	for _, c := range catalog.Diff(parse(t, before), parse(t, after)) {
		lines = append(lines, fmt.Sprint(c.Grade, " ", c.Detail()))
	}
	return strings.Join(lines, "; ")
}

// What narrows a schema breaks an input, and undoing it breaks an output.
func TestNarrowing(t *testing.T) {
	for wide, narrow := range map[string]string{
		`{"type":"number"}`:            `{"type":"integer"}`,
		`{"type":["string","null"]}`:   `{"type":"string"}`,
		`{"enum":["a","b"]}`:           `{"enum":["b"]}`,
		`{"maximum":9007199254740995}`: `{"maximum":9007199254740994}`,
		`{"minLength":1}`:              `{"minLength":2}`,
		`{}`:                           `{"pattern":"^a"}`,
		`true`:                         `false`,
		`{"items":{}}`:                 `{"items":{"type":"string"}}`,
		`{"type":"object"}`:            `{"type":"object","additionalProperties":false}`,
		`{"properties":{"a":{}}}`:      `{"properties":{"a":{}},"required":["a"]}`,
		`{"$ref":"#/$defs/wide"}`:      `{"$ref":"#/$defs/narrow"}`,
		`{"anyOf":[{"type":"null"},{"type":"string"}]}`:   `{"type":"string"}`,
		`{"oneOf":[{"const":1},{"const":2},{"const":3}]}`: `{"oneOf":[{"const":3},{"const":1}]}`,
	} {
		for member, grades := range map[string][2]string{"inputSchema": {"breaking", "compatible"}, "outputSchema": {"compatible", "breaking"}} {
			tool := func(schema string) string {
				const defs = `{"wide":{"properties":{"next":{"$ref":"#/$defs/wide"}}},"narrow":{"maxProperties":1,"properties":{"next":{"$ref":"#/$defs/narrow"}}}}`
				return fmt.Sprintf(`[{"name":"t",%q:{"$defs":%s,"properties":{"p":%s}}}]`, member, defs, schema)
			}
			for i, got := range []string{diff(t, tool(wide), tool(narrow)), diff(t, tool(narrow), tool(wide))} {
				if !strings.HasPrefix(got, grades[i]) || strings.Contains(got, "differently") {
					t.Errorf("%s between %s and %s: got %q, want %s", member, wide, narrow, got, grades[i])
				}
			}
		}
	}
}

func TestGrades(t *testing.T) {
	input := func(schema string) string { return `[{"name":"t","inputSchema":` + schema + `}]` }
	prompt := func(arguments string) string {
		return `{"tools":[],"prompts":[{"name":"p","arguments":` + arguments + `}]}`
	}
	for _, c := range [][3]string{
		{`[{"name":"a"}]`, `[{"name":"b"}]`, "breaking removed; compatible added"},
		{`[{"name":"t","description":"A."}]`, `[{"description":"B.","name":"t"}]`, `wording description was "A.", now "B."`},
		{`[{"name":"t","annotations":{"readOnlyHint":true}}]`, `[{"name":"t"}]`, "breaking annotations: readOnlyHint is no longer true"},
		{`[{"name":"t"}]`, `[{"name":"t","annotations":{"destructiveHint":false}}]`, "compatible annotations: destructiveHint is now false"},
		{`[{"name":"t","outputSchema":{}}]`, `[{"name":"t"}]`, "breaking output schema is no longer {}"},
		{`[{"name":"t"}]`, `[{"name":"t","execution":{},"_meta":{"kedge/examples":["x"]}}]`, ""},
		{input(`{"properties":{"limit":{}}}`), input(`{"properties":{"max":{}}}`), "breaking input.limit: removed; compatible input.max: added"},
		{input(`{}`), input(`{"properties":{"a":{}},"required":["a"]}`), "breaking input.a: added, and required"},
		{input(`{"items":{"title":"A"}}`), input(`{"items":{"title":"B"}}`), `wording input[]: title was "A", now "B"`},
		{input(`{"required":["a","b"]}`), input(`{"required":["b","a"]}`), "compatible written differently"},
		{input(`{"$ref":"#/$defs/a","$defs":{"a":{"type":"string"}}}`), input(`{"$ref":"#/$defs/a","$defs":{"a":{"type":"null"}}}`), `breaking input: type was "string", now "null"`},
		{prompt(`[{"name":"a"}]`), prompt(`[{"name":"a","required":true}]`), "breaking arguments.a: now required"},
		{prompt(`[]`), `{"jsonrpc":"2.0","id":1,"result":{"tools":[]}}`, ""},
	} {
		if got := diff(t, c[0], c[1]); got != c[2] {
			t.Errorf("%s to %s:\ngot  %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
}

func TestASchemaThatMultipliesIsGivenUpOn(t *testing.T) {
	tool := func(leaf string) string {
		defs := `"d40":` + leaf
		for i := range 40 {
			defs += fmt.Sprintf(`,"d%d":{"properties":{"a":{"$ref":"#/$defs/d%d"},"b":{"$ref":"#/$defs/d%[2]d"}}}`, i, i+1)
		}
		return `[{"name":"t","inputSchema":{"$ref":"#/$defs/d0","$defs":{` + defs + `}}}]`
	}
	if got := diff(t, tool(`{}`), tool(`{"title":"x"}`)); !strings.HasPrefix(got, "breaking input: changed, and is too intricate") {
		t.Errorf("got %.200s", got)
	}
}

func TestTheLockFileIsSortedAndExact(t *testing.T) {
	const want = `{
  "kedgeLock": 1,
  "tools": [
    {
      "name": "a"
    },
    {
      "name": "b",
      "description": "<é>",
      "future": 9007199254740995
    }
  ]
}
`
	got := string(parse(t, `{"resources":[{"uri":"a:b"}],"tools":[{"future":9007199254740995,"name":"b","description":"<\u00e9>"},{"name":"a"}]}`).Lock())
	if again := string(parse(t, got).Lock()); got != want || again != want {
		t.Errorf("got\n%s\nand then\n%s", got, again)
	}
}

func TestUnusableFiles(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "line 1 is not JSON",
		"{\n<<<<<<< HEAD":                 "line 2 is not JSON",
		`{"kedgeLock":2,"tools":[]}`:      "upgrade kedge",
		`{"mcpServers":{}}`:               `no "tools"`,
		`{"tools":{}}`:                    "not a list",
		`{"tools":[],"nextCursor":"abc"}`: "only one page",
	} {
		if _, err := catalog.Parse([]byte(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestFetchFollowsCursorsUntilOneRepeats(t *testing.T) {
	pages := map[string]string{
		``:    `{"tools":[{"name":"a"}],"nextCursor":""}`,
		`""`:  `{"nextCursor":"x"}`,
		`"x"`: `{"tools":[{"name":"b"}],"nextCursor":""}`,
	}
	got, err := catalog.Tools.Fetch(t.Context(), mcp.HandlerFunc(func(_ context.Context, req *mcp.Request) (mcp.Object, error) {
		return mcp.ParseObject([]byte(pages[string(req.Params.Get("cursor"))]))
	}), mcp.Request{})
	if want := `{"tools":[{"name":"a"},{"name":"b"}]}`; err != nil || string(got.JSON()) != want {
		t.Errorf("got %s, %v; want %s", got.JSON(), err, want)
	}
}

func TestFetchIsBounded(t *testing.T) {
	fetch := func(pages int, last []byte) error {
		_, err := catalog.Tools.Fetch(t.Context(), mcp.HandlerFunc(func(context.Context, *mcp.Request) (mcp.Object, error) {
			if pages--; pages == 0 {
				return mcp.Object{{Name: "tools", Value: last}}, nil
			}
			return mcp.Object{{Name: "tools", Value: []byte("[{}]")}, {Name: "nextCursor", Value: fmt.Appendf(nil, `"%d"`, pages)}}, nil
		}), mcp.Request{})
		return err
	}
	expect.Equal(t, fetch(10_000, []byte("[]")), nil)
	expect.Error(t, fetch(10_001, []byte("[]")), "tools/list has more than 10000 pages")
	// The last page would fit alone, and is refused unread.
	expect.Error(t, fetch(100, make([]byte, 64<<20-100)), "tools/list has more than 64 MiB")
}
