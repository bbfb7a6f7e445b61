package portable_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/portable"
	"github.com/kedge-mcp/kedge/internal/schema"
)

// FuzzRepair gives Repair any bytes. The result must need no more repair.
func FuzzRepair(f *testing.F) {
	for _, test := range repairs {
		f.Add([]byte(test.schema))
	}
	f.Fuzz(func(t *testing.T, original []byte) {
		repaired, _ := portable.Repair(original)
		if output, _ := portable.RepairOutput(original); !json.Valid(repaired) || output != nil && !json.Valid(output) {
			t.Fatalf("not JSON: %s or %s", repaired, output)
		}
		if _, err := schema.Compile(original); err == nil {
			checkPortable(t, repaired)
		}
	})
}

// FuzzRepairOnlyLoosens has a validator judge made-up values by made-up schemas,
// before and after their repair.
func FuzzRepairOnlyLoosens(f *testing.F) {
	for seed := range uint64(50) {
		f.Add(seed)
	}
	unportable := regexp.MustCompile(`"\$ref"|"exclusiveM|"type":\[|"(a|b|c|items)":true`)
	f.Fuzz(func(t *testing.T, seed uint64) {
		g := generator{rand.New(rand.NewPCG(seed, 0))}
		text := []byte(g.document())
		original, err := schema.Compile(text)
		if err != nil {
			return // such as a reference that leads only to itself
		}
		input, _ := portable.Repair(text)
		output, _ := portable.RepairOutput(text)
		checkPortable(t, input)
		for i, repaired := range []json.RawMessage{input, output} {
			loosened, err := schema.Compile(repaired)
			if err != nil && strings.Contains(err.Error(), "subschemas") {
				continue
			}
			if err != nil || unportable.Match(repaired) {
				t.Fatalf("%s\nbecame %s\n%v", text, repaired, err)
			}
			for range 40 {
				value := []byte(g.object(2, i == 1))
				if original.Validate(value) == nil && loosened.Validate(value) != nil {
					t.Fatalf("%s\naccepts %s, but not\n%s", text, value, repaired)
				}
			}
		}
	})
}

type generator struct{ *rand.Rand }

func (g generator) pick(from ...string) string { return from[g.IntN(len(from))] }

func (g generator) document() string {
	dialect := g.pick("", "", `"$schema":"http://json-schema.org/draft-07/schema#",`)
	return fmt.Sprintf(`{%s"$defs":{"x":%s,"y":%s},%s}`, dialect, g.schema(2), g.schema(1), g.keywords(3))
}

func (g generator) schema(depth int) string {
	if g.IntN(12) == 0 {
		return g.pick("true", "true", "false", "{}")
	}
	return "{" + g.keywords(depth) + "}"
}

func (g generator) keywords(depth int) string {
	var members []string
	seen := map[string]bool{}
	for range 1 + g.IntN(3) {
		name, value := g.assertion()
		if depth > 0 && g.IntN(4) > 0 {
			name, value = g.applicator(depth - 1)
		}
		if !seen[name] {
			seen[name], members = true, append(members, fmt.Sprintf("%q:%s", name, value))
		}
	}
	return strings.Join(members, ",")
}

func (g generator) assertion() (name, value string) {
	switch g.IntN(8) {
	case 0, 1:
		return "type", g.pick(`"integer"`, `"object"`, `"array"`, `["string","null"]`, `["integer","null"]`, `["object","array","null"]`, `["number","string"]`)
	case 2:
		return g.pick("minimum", "exclusiveMinimum", "exclusiveMaximum"), g.pick("0", "1", "0.5")
	case 3:
		return "required", g.pick(`["a"]`, `["b"]`, `["a","c"]`)
	case 4:
		return "enum", g.pick(`["s"]`, `["t",1,null]`)
	case 5:
		return g.pick("additionalProperties", "unevaluatedProperties", "unevaluatedItems"), "false"
	case 6:
		return g.pick("minProperties", "maxContains", "minContains"), g.pick("0", "1")
	}
	return "$ref", g.pick(`"#/$defs/x"`, `"#/$defs/y"`, `"#"`)
}

func (g generator) applicator(depth int) (name, value string) {
	switch g.IntN(6) {
	case 0, 1:
		return "properties", fmt.Sprintf(`{"a":%s,%q:%s}`, g.schema(depth), g.pick("b", "c"), g.schema(depth))
	case 2, 3:
		return g.pick("allOf", "anyOf", "oneOf", "anyOf", "prefixItems"), "[" + g.schema(depth) + "," + g.schema(depth) + "]"
	case 4:
		return g.pick("patternProperties", "dependentSchemas"), `{"b":` + g.schema(depth) + "}"
	}
	return g.pick("not", "if", "then", "else", "items", "contains", "additionalProperties"), g.schema(depth)
}

// object returns a value for the arguments, with null members only if nulls.
func (g generator) object(depth int, nulls bool) string {
	var members []string
	for _, name := range []string{"a", "b", "c"} {
		if value := g.value(depth-1, nulls); g.IntN(2) == 0 && (nulls || value != "null") {
			members = append(members, fmt.Sprintf("%q:%s", name, value))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (g generator) value(depth int, nulls bool) string {
	switch n := g.IntN(5); {
	case depth > 0 && n == 0:
		return g.object(depth, nulls)
	case depth > 0 && n == 1:
		return "[" + g.value(depth-1, nulls) + "," + g.value(depth-1, nulls) + "]"
	}
	return g.pick("0", "1", "0.5", "-1", "2", `"s"`, `"t"`, "null", "[]", "{}")
}
