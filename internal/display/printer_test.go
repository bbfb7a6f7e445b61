package display_test

import (
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/display"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestStructuredResults(t *testing.T) {
	for name, c := range map[string]struct{ structured, text, want string }{
		"wide characters line up": {
			structured: `{"columns":["city","n"],"rows":[["東京",9007199254740995],["a\nb",null]],"truncated":true}`,
			want: "city                 n\n" +
				"────  ────────────────\n" +
				"東京  9007199254740995\n" +
				`a\nb              NULL` + "\n(2 rows)\ntruncated: true\n",
		},
		"no rows":            {structured: `{"columns":["a"],"rows":[],"truncated":false}`, want: "a\n─\n(0 rows)\n"},
		"a list of objects":  {structured: `[{"a":"x"},{"b":{"c":1},"a":"y"}]`, want: "a  b\n─  ───\nx\ny  c=1\n(2 rows)\n"},
		"uneven rows":        {structured: `{"columns":["a"],"rows":[[]]}`, want: "{\n  \"columns\": [\n    \"a\"\n  ],\n  \"rows\": [\n    []\n  ]\n}\n"},
		"the copy is hidden": {structured: `{"b":1,"a":2}`, text: `{"a": 2, "b": 1}`, want: "{\n  \"b\": 1,\n  \"a\": 2\n}\n"},
		"so is one in CSV":   {structured: `{"columns":["a,b"],"rows":[[1]]}`, text: "\"a,b\"\n1", want: "a,b\n───\n  1\n(1 row)\n"},
		"words come first":   {structured: `{"result":"sunny"}`, text: "sunny", want: "sunny\n"},
		"words and a table":  {structured: `{"hits":[{"a":1}]}`, text: "Found one.", want: "a\n─\n1\n(1 row)\nFound one.\n"},
	} {
		result := mcp.ToolResult{Structured: []byte(c.structured)}
		if c.text != "" {
			result.Content = []mcp.Content{mcp.Text(c.text)}
		}
		var got strings.Builder
		p := display.NewPrinter(&got, 0)
		if p.ToolResult(&result); p.Flush() != nil || got.String() != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, &got, c.want)
		}
	}
}

func TestPlain(t *testing.T) {
	for text, want := range map[string]string{
		"a\tb\r\nc\n":          "a\tb\r\nc\n",
		"a\rb\b\x7f":           `a\u000db\u0008\u007f`,
		"\x9b2J":               "\ufffd2J",
		"👩\u200d🔧 می\u200cرود": "👩\u200d🔧 می\u200cرود",
	} {
		if got := display.Plain(text); got != want {
			t.Errorf("Plain(%q) = %q, want %q", text, got, want)
		}
	}
}
