package schema_test

import (
	"reflect"
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/schema"
)

func TestHeaderParams(t *testing.T) {
	got, err := schema.HeaderParams([]byte(`{"properties":{
		"a":{"properties":{"b":{"type":["integer","null"],"x-mcp-header":"Deep"}}},
		"c":{"anyOf":[{"type":"string"},{"type":"null"}],"x-mcp-header":"Region"},
		"x-mcp-header":{"default":{"x-mcp-header":"data"}}}}`))
	want := []schema.HeaderParam{{Header: "Deep", Path: []string{"a", "b"}}, {Header: "Region", Path: []string{"c"}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestInvalidHeaderParams(t *testing.T) {
	const fine = `{"type":"string","x-mcp-header":"H"}`
	for property, want := range map[string]string{
		`{"type":"string","x-mcp-header":""}`:              "HTTP token",
		`{"type":"string","x-mcp-header":"a\n"}`:           "HTTP token",
		`{"type":"string","x-mcp-h\u0065ader":7}`:          "HTTP token",
		`{"type":"number","x-mcp-header":"H"}`:             "only a string",
		`{"type":"null","x-mcp-header":"H"}`:               "only a string",
		`{"x-mcp-header":"H"}`:                             "only a string",
		fine + `,"q":{"type":"string","x-mcp-header":"h"}`: "used twice",
		`{"items":{"properties":{"a":` + fine + `}}}`:      "properties alone",
		`{"oneOf":[` + fine + `]}`:                         "properties alone",
		`{"$defs":{"a":` + fine + `}}`:                     "properties alone",
	} {
		_, err := schema.HeaderParams([]byte(`{"properties":{"p":` + property + `}}`))
		expect.Error(t, err, want)
	}
	_, err := schema.HeaderParams([]byte(fine))
	expect.Error(t, err, "properties alone")
}

func TestHeaderValue(t *testing.T) {
	p := schema.HeaderParam{Header: "H", Path: []string{"a", "0"}}
	for _, c := range []struct{ value, text, alike, unlike string }{
		{`"\u00e9 "`, "é ", "é ", "é"},
		{`"42"`, "42", "42", "42.0"},
		{`4.2e1`, "42", "42.0", "43"},
		{`-7`, "-7", "-7", " -7"},
		{`9007199254740991`, "9007199254740991", "9007199254740991", "9007199254740991.4"},
		{`false`, "false", "false", "False"},
	} {
		args := []byte(`{"0":1,"a":{"0":` + c.value + `}}`)
		if got, ok := p.Value(args); !ok || got != c.text || !p.Matches(args, c.alike) || p.Matches(args, c.unlike) {
			t.Errorf("%s: Value = %q, %v; Matches = %v and %v", c.value, got, ok, p.Matches(args, c.alike), p.Matches(args, c.unlike))
		}
	}
	for _, args := range []string{``, `null`, `{}`, `{"a":["x"]}`, `{"a":{"0":null}}`, `{"a":{"0":[]}}`} {
		if got, ok := p.Value([]byte(args)); ok || p.Matches([]byte(args), "") {
			t.Errorf("%s: Value = %q, %v; want none", args, got, ok)
		}
	}
}

func TestHeaderIntegersStayInTheSafeRange(t *testing.T) {
	s, err := schema.ForInput(holder[int64](`header:"Id"`))
	if err != nil {
		t.Fatal(err)
	}
	expect.Error(t, s.Validate([]byte(`{"f":9007199254740992}`)), "to 9007199254740991")
}
