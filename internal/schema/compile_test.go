package schema_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/schema"
)

func TestCompileKeepsTheDocument(t *testing.T) {
	s := compile(t, "{\n \"x-b\": 1.0, \"title\": \"\\u00e9 <\"}")
	if got, want := string(s.JSON()), `{"x-b":1.0,"title":"\u00e9 <"}`; got != want {
		t.Errorf("JSON = %s, want %s", got, want)
	}
}

func TestDialects(t *testing.T) {
	for _, text := range []string{
		`{"prefixItems":[{"type":"string"}]}`,
		`{"$schema":"http://json-schema.org/draft-07/schema#","items":[{"type":"string"}]}`,
		`{"$dynamicAnchor":"n","type":["array","string"],"items":{"$dynamicRef":"#n"}}`,
	} {
		s := compile(t, text)
		wantPrepared(t, s, false, `["a"]`, `["a"]`)
		expect.Error(t, s.Validate([]byte(`[1]`)), "[0]: got number, expected string")
	}
	s := compile(t, `{"properties":{"s":{"$ref":"https://json-schema.org/draft/2020-12/schema"}}}`)
	const args = `{"s":{"properties":{"a":{"type":"string"}}}}`
	wantPrepared(t, s, false, args, args)
}

func TestIdentifiedSchemasAreRepaired(t *testing.T) {
	s := compile(t, `{"$id":"https://example.com/a","properties":{"n":{"$ref":"b"}},"$defs":{"b":{"$id":"b","type":"integer"}}}`)
	wantPrepared(t, s, false, `{"n":"1"}`, `{"n":1}`)
}

// doubling returns $defs in which d0 applies the last definition 2^40 times.
func doubling(step string) string {
	var defs strings.Builder
	for i := range 40 {
		fmt.Fprintf(&defs, `"d%d":`+step+`,`, i, fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1))
	}
	return `"$defs":{` + defs.String() + `"d40":{}`
}

func TestCompileRefuses(t *testing.T) {
	file := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	bomb := doubling(`{"allOf":[%[2]s,%[2]s]}`)
	for text, want := range map[string]string{
		`{"type":"text"}`:                                       "metaschema",
		`{"a":1,"a":2}`:                                         "duplicate",
		`{"$ref":"file://` + file + `"}`:                        "not supported",
		`{"$schema":"file://` + file + `"}`:                     "not supported",
		`{"$ref":"other.json"}`:                                 "not supported",
		`{"$ref":"#"}`:                                          "in a circle",
		`{"maximum":1e999999}`:                                  "digits",
		`{"$ref":"#/$defs/d0",` + bomb + `}}`:                   "expand too far",
		`{"items":{"not":{"$ref":"#/$defs/d0"}},` + bomb + `}}`: "expand too far",
		`{"$ref":"inner",` + bomb + `,"x":{"$dynamicAnchor":"n","$ref":"#/$defs/d0"},` +
			`"inner":{"$id":"inner","$dynamicRef":"#n","$defs":{"n":{"$dynamicAnchor":"n"}}}}}`: "expand too far",
		strings.Repeat(`{"not":`, 200) + `{}` + strings.Repeat(`}`, 200): "too deeply",
		`{"anyOf":[` + strings.Repeat(`{},`, 5000) + `{}]}`:              "subschemas",
		`{"title":"` + strings.Repeat("x", 1<<20) + `"}`:                 "larger than",
	} {
		_, err := schema.Compile([]byte(text))
		expect.Error(t, err, want)
	}
}

func TestCostlyValuesAreRefused(t *testing.T) {
	s := compile(t, `{"$ref":"#/$defs/d0",`+doubling(`{"allOf":[{"items":%[2]s},{"items":%[2]s}]}`)+`}}`)
	if err := s.Validate([]byte(`[[[1]]]`)); err != nil {
		t.Error(err)
	}
	expect.Error(t, s.Validate([]byte(strings.Repeat("[", 40)+strings.Repeat("]", 40))), "too much work")
	expect.Error(t, compile(t, `{"minimum":0}`).Validate([]byte(`1e99999999`)), "digits")
}

func TestUnknownNamesInCompiledSchemas(t *testing.T) {
	const args = `{"a":{"x":1,"y":2},"b":1}`
	for text, unknown := range map[string]string{
		`{"properties":{"a":{}}}`:                                                                                      "b",
		`{"properties":{"a":{"properties":{"x":{}}},"b":{}}}`:                                                          "a.y",
		`{"anyOf":[{"properties":{"a":{}}},{"properties":{"c":{}}}]}`:                                                  "b",
		`{"type":"object","properties":{}}`:                                                                            "",
		`{"properties":{"a":{}},"additionalProperties":true}`:                                                          "",
		`{"properties":{"a":{}},"patternProperties":{"^b":{}}}`:                                                        "",
		`{"properties":{"a":{}},"required":["b"]}`:                                                                     "",
		`{"properties":{"a":{}},"if":{},"then":{"properties":{"b":{}}}}`:                                               "",
		`{"anyOf":[{"properties":{"a":{}}},{"type":"object"}]}`:                                                        "",
		`{"allOf":[{"properties":{"a":{"properties":{"x":{}}},"b":{}}},{"properties":{"a":{"properties":{"y":{}}}}}]}`: "",
	} {
		s := compile(t, text)
		if err := s.Validate([]byte(args)); err != nil {
			t.Errorf("%s: Validate = %v", text, err)
		}
		if unknown == "" {
			wantPrepared(t, s, false, args, args)
			continue
		}
		_, err := s.Prepare([]byte(args), false)
		expect.Error(t, err, unknown+": unknown name")
	}
}

func TestRepairsFollowReferencesAndUnions(t *testing.T) {
	s := compile(t, `{"properties":{
		"page":{"anyOf":[{"$ref":"#/$defs/page"},{"type":"null"}]},
		"either":{"type":["string","integer"]},
		"name":{"type":"string","default":null},
		"counts":{"additionalProperties":{"type":"integer"}}},
		"$defs":{"page":{"type":"object","properties":{"size":{"enum":[10,20]},"from":{"default":0}}}}}`)
	wantPrepared(t, s, false, `{"page":"{\"size\":\"10\"}","either":"7","name":null,"counts":{"a":"1"}}`,
		`{"page":{"size":10,"from":0},"either":"7","counts":{"a":1}}`)
	wantPrepared(t, s, false, `{"page":null,"either":1.0}`, `{"page":null,"either":1.0}`)
	_, err := s.Prepare([]byte(`{"page":{"size":15}}`), false)
	expect.Error(t, err, "page.size: got 15, expected one of: 10, 20")
}

func TestDefaultsNeverBreakValidArguments(t *testing.T) {
	s := compile(t, `{"properties":{"a":{"default":1},"b":{}},"oneOf":[{"required":["a"]},{"required":["b"]}]}`)
	wantPrepared(t, s, false, `{"b":2}`, `{"b":2}`)
	expect.Error(t, s.Validate([]byte(`{}`)), "fits no alternative (a: missing | b: missing)")
	expect.Error(t, s.Validate([]byte(`{"a":1,"b":2}`)), "fits more than one alternative")
}
