package portable_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge/internal/portable"
	"github.com/kedge-mcp/kedge/internal/schema"
)

// with returns an input schema whose one property is p.
func with(p string, more ...string) string {
	return `{"type":"object","properties":{"p":` + p + `}` + strings.Join(more, "") + `}`
}

const (
	required = `,"required":["p"]`
	draft7   = `,"$schema":"http://json-schema.org/draft-07/schema#"`
)

var repairs = []struct{ name, schema, want, problems string }{
	{"portable already", with(`{ "type": "string", "const": {"$ref": 1.50} }`), "", ""},
	{"keywords as names", `{"type":"object","properties":{"$ref":{},"type":{},"exclusiveMinimum":{},"definitions":{},"id":{}}}`, "", ""},
	{"integer bounds", with(`{"type":"integer","exclusiveMinimum":9007199254740992,"exclusiveMaximum":90071992547409950}`),
		with(`{"type":"integer","minimum":9007199254740993,"maximum":90071992547409949}`),
		"exclusive-bound /properties/p/exclusiveMinimum, exclusive-bound /properties/p/exclusiveMaximum"},
	{"number bound", with(`{"description":"Price","type":"number","exclusiveMinimum":0.10}`),
		with(`{"description":"Price. Greater than 0.10.","type":"number","minimum":0.10}`), "exclusive-bound /properties/p/exclusiveMinimum"},
	{"tighter inclusive bound", with(`{"exclusiveMaximum":9,"maximum":5}`), with(`{"maximum":5}`), "exclusive-bound /properties/p/exclusiveMaximum"},
	{"boolean bound", with(`{"type":"integer","minimum":0,"exclusiveMinimum":true}`),
		with(`{"type":"integer","minimum":1}`), "boolean-bound /properties/p/exclusiveMinimum"},
	{"optional null", with(`{"type":["string","null"],"default":null}`), with(`{"type":"string"}`), "type-array /properties/p/type"},
	{"required null", with(`{"type":["string","null"]}`, required),
		with(`{"anyOf":[{"type":"string"},{"type":"null"}]}`, required), "type-array /properties/p/type"},
	{"null that means something", with(`{"type":["string","null"],"description":"Null clears it"}`),
		with(`{"description":"Null clears it","anyOf":[{"type":"string"},{"type":"null"}]}`), "type-array /properties/p/type"},
	{"several types", with(`{"type":["array","string"],"items":{},"minLength":1}`),
		with(`{"anyOf":[{"type":"array","items":{}},{"type":"string","minLength":1}]}`), "type-array /properties/p/type"},
	{"reference", with(`{"$ref":"#/$defs/a~1b%20c","description":"Mine"}`, `,"$defs":{"a/b c":{"type":"string","description":"Theirs"}}`),
		with(`{"description":"Mine","type":"string"}`), "ref /properties/p/$ref"},
	{"anchor", with(`{"$ref":"#a"}`, `,"$defs":{"x":{"$anchor":"a","type":"string"}}`), with(`{"type":"string"}`), "ref /properties/p/$ref"},
	{"reference within an $id", with(`{"$id":"inner","$ref":"#/$defs/a","$defs":{"a":{"type":"string"}}}`, `,"$defs":{"a":{"type":"number"}}`),
		with(`{"type":"string"}`), "ref /properties/p/$ref"},
	{"reference to elsewhere", with(`{"$ref":"other.json","title":"T"}`), with(`{"title":"T"}`), "ref /properties/p/$ref"},
	{"siblings in draft 7", with(`{"$ref":"#/definitions/a","maxLength":1}`, draft7, `,"definitions":{"a":{"type":"string"}}`),
		with(`{"type":"string"}`, draft7), "ref /properties/p/$ref"},
	{"union beside a reference in draft 7", `{"anyOf":[{}],"$ref":"#/definitions/a","definitions":{"a":` + with(`{}`) + `}` + draft7 + `}`,
		`{` + draft7[1:] + `,"type":"object","properties":{"p":{}}}`, "ref /$ref, top-level-union /anyOf"},
	{"recursion", with(`{"$ref":"#"}`),
		with(with(with(with(`{"type":"object","properties":{},"description":"Has the same shape as the enclosing value of its kind."}`)))), "ref /properties/p/$ref"},
	{"unused definition", with(`{}`, `,"$defs":{"a":{"exclusiveMinimum":0}}`), with(`{}`), "exclusive-bound /$defs/a/exclusiveMinimum"},
	{"enum", with(`{"description":"A state","enum":["a","at",2.0]}`),
		with(`{"description":"A state. One of: a, at, 2.0.","enum":["a","at",2.0]}`), "unnamed-enum /properties/p"},
	{"enum named already", with(`{"description":"'asc' or desc","enum":["asc","desc"]}`), "", ""},
	{"enum of items", with(`{"type":"array","items":{"enum":["x"]}}`),
		with(`{"type":"array","items":{"enum":["x"]},"description":"Each is one of: x."}`), "unnamed-enum /properties/p"},
	{"allOf", `{"allOf":[{"properties":{"z":{"type":"string"}},"required":["z"]},{"properties":{"a":{},"z":{"minLength":1}},"required":["a"]}],"type":"object"}`,
		`{"type":"object","properties":{"z":{"type":"string","minLength":1},"a":{}},"required":["z","a"]}`, "top-level-union /allOf"},
	{"tagged union", `{"type":"object","oneOf":[
		{"properties":{"op":{"const":"get"},"id":{"type":"integer"}},"required":["op","id"],"additionalProperties":false},
		{"properties":{"op":{"const":"all"}},"required":["op"],"additionalProperties":false}]}`,
		`{"type":"object","properties":{"op":{"type":"string","enum":["get","all"],"description":"One of: get, all."},"id":{"type":"integer"}},` +
			`"required":["op"],"additionalProperties":false,"description":"Give op and id, or op."}`, "top-level-union /oneOf"},
	{"open union", `{"type":"object","anyOf":[{"properties":{"p":{"type":"integer","description":"N"}}},{}]}`,
		with(`{"anyOf":[{"type":"integer","description":"N"},{}],"description":"N"}`), "top-level-union /anyOf"},
	{"no items", with(`{"type":"array"}`), with(`{"type":"array","items":{}}`), "no-items /properties/p"},
	{"no properties", `{"type":"object"}`, `{"type":"object","properties":{}}`, "no-properties "},
	{"true", with(`true`, `,"additionalProperties":true`), with(`{}`, `,"additionalProperties":true`), "true-schema /properties/p"},
	{"not", with(`{"not":{"exclusiveMinimum":0}}`), with(`{}`), "exclusive-bound /properties/p/not/exclusiveMinimum"},
	{"oneOf that would overlap", with(`{"oneOf":[{"maximum":0},{"exclusiveMinimum":0}]}`),
		with(`{"anyOf":[{"maximum":0},{"minimum":0,"description":"Greater than 0."}]}`), "exclusive-bound /properties/p/oneOf/1/exclusiveMinimum"},
	{"no type", `{}`, `{"type":"object","properties":{}}`, "malformed-schema "},
	{"not a schema", `[1]`, `{"type":"object","properties":{}}`, "malformed-schema "},
	{"not JSON", `{"type":`, `{"type":"object","properties":{}}`, "malformed-schema "},
}

func describe(problems []portable.Problem) string {
	var all []string
	for _, p := range problems {
		all = append(all, p.Construct.ID+" "+p.Path)
	}
	return strings.Join(all, ", ")
}

func TestRepair(t *testing.T) {
	for _, test := range repairs {
		t.Run(test.name, func(t *testing.T) {
			got, problems := portable.Repair([]byte(test.schema))
			if want := cmp.Or(test.want, test.schema); string(got) != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
			if got := describe(problems); got != test.problems {
				t.Errorf("found %q, want %q", got, test.problems)
			}
		})
	}
}

func TestOutputKeepsNullAndItsRoot(t *testing.T) {
	for original, want := range map[string]string{
		with(`{"type":["string","null"],"enum":["a",null]}`): with(`{"enum":["a",null],"anyOf":[{"type":"string"},{"type":"null"}]}`),
		`{"type":"array"}`: `{"type":"array","items":{}}`,
		`7`:                ``,
	} {
		if got, _ := portable.RepairOutput([]byte(original)); string(got) != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestReferenceBombsStaySmall(t *testing.T) {
	for _, width := range []int{1, 2, 50} {
		var defs []string
		for level := range 200 {
			var properties []string
			for i := range width {
				properties = append(properties, fmt.Sprintf(`"p%d":{"$ref":"#/$defs/d%d"}`, i, level+1))
			}
			defs = append(defs, fmt.Sprintf(`"d%d":{"type":"object","properties":{%s}}`, level, strings.Join(properties, ",")))
		}
		bomb := `{"type":"object","properties":{"p":{"$ref":"#/$defs/d0"},"last":{"$ref":"#/$defs/s"}},"$defs":{"s":{"type":"string","minLength":1},` + strings.Join(defs, ",") + `}}`
		got, _ := portable.Repair([]byte(bomb))
		if len(got) > 2*len(bomb)+256<<10 || !strings.Contains(string(got), `"last":{"type":"string","minLength":1}`) {
			t.Errorf("width %d: %d bytes became %d, ending %s", width, len(bomb), len(got), got[len(got)-60:])
		}
		checkPortable(t, got)
	}
}

func TestDeepSchemasAreCut(t *testing.T) {
	deep := `{}`
	for range 90 {
		deep = with(deep)
	}
	got, problems := portable.Repair([]byte(deep))
	if n := strings.Count(string(got), "properties"); n != 32 || len(problems) != 1 || problems[0].Construct != portable.Malformed {
		t.Errorf("%d levels are left, with %s", n, describe(problems))
	}
}

func TestLongEnumIsNamedInPart(t *testing.T) {
	values := make([]string, 130)
	for i := range values {
		values[i] = fmt.Sprintf(`"v%d"`, i)
	}
	got, _ := portable.Repair([]byte(with(`{"enum":[` + strings.Join(values, ",") + `]}`)))
	if checkPortable(t, got); !strings.Contains(string(got), "v99 and 30 more.") {
		t.Errorf("got %s", got)
	}
}

func TestGeneratedSchemasNeedNoRepair(t *testing.T) {
	type tree struct {
		Kind     *string `json:"kind" enum:"oak,ash"`
		Sizes    []int   `json:"sizes" enum:"1,2"`
		Planted  time.Time
		Labels   map[string]any
		Branches []*tree
	}
	in, inErr := schema.ForInput(reflect.TypeFor[tree]())
	out, outErr := schema.ForOutput(reflect.TypeFor[tree]())
	if err := errors.Join(inErr, outErr); err != nil {
		t.Fatal(err)
	}
	_, inProblems := portable.Repair(in.JSON())
	_, outProblems := portable.RepairOutput(out.JSON())
	if problems := slices.Concat(inProblems, outProblems); problems != nil {
		t.Error(describe(problems))
	}
}

func checkPortable(t *testing.T, repaired json.RawMessage) {
	t.Helper()
	if _, problems := portable.Repair(repaired); problems != nil || !json.Valid(repaired) {
		t.Fatalf("%s still has %s", repaired, describe(problems))
	}
}

func TestAHugeSchemaAcceptsAnyObject(t *testing.T) {
	small := with(`{"type":"string"}`)
	largest := small + strings.Repeat(" ", 1<<20-len(small))
	if got, problems := portable.Repair([]byte(largest)); !strings.Contains(string(got), `"p"`) || problems != nil {
		t.Errorf("at the limit: got %.100s, with %s", got, describe(problems))
	}
	got, problems := portable.Repair([]byte(largest + " "))
	if string(got) != `{"type":"object","properties":{}}` || len(problems) != 1 || problems[0].Construct != portable.Malformed {
		t.Errorf("past it: got %.100s, with %s", got, describe(problems))
	}
}
