package catalog

import (
	"encoding/json"
	"math/big"
	"slices"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

var (
	wordings   = []string{"title", "description", "examples", "$comment", "deprecated"}
	structural = []string{"properties", "required", "items", "prefixItems", "additionalProperties", "allOf", "$defs", "definitions"}
	floors     = []string{"minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties", "minContains"}
	ceilings   = []string{"maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties", "maxContains"}
	assertions = []string{
		"const", "pattern", "format", "multipleOf", "uniqueItems", "contains", "not", "if", "then", "else", "$ref", "$dynamicRef",
		"patternProperties", "propertyNames", "dependencies", "dependentRequired", "dependentSchemas",
		"additionalItems", "unevaluatedItems", "unevaluatedProperties", "x-mcp-header",
	}
)

// keyword grades a keyword whose value differs. Nil stands for an absent one.
func (c *comparison) keyword(path, keyword string, was, is []byte) {
	narrower, wider := is != nil, was != nil // unless the values say otherwise
	switch {
	case slices.Contains(structural, keyword):
		return
	case slices.Contains(wordings, keyword):
		c.add(Wording, path, "%s", describe(keyword, was, is))
		return
	case keyword == "type" || keyword == "enum":
		if was != nil && is != nil {
			if narrower, wider = !covers(keyword, is, was), !covers(keyword, was, is); !narrower && !wider {
				return
			}
		}
	case slices.Contains(floors, keyword):
		if order, ok := compareNumbers(is, was); ok {
			narrower, wider = order > 0, order < 0
		}
	case slices.Contains(ceilings, keyword):
		if order, ok := compareNumbers(is, was); ok {
			narrower, wider = order < 0, order > 0
		}
	case !slices.Contains(assertions, keyword):
		narrower, wider = false, false
	}
	c.add(c.moved(narrower, wider), path, "%s", describe(keyword, was, is))
}

// covers reports whether the types or values in all include those in some.
func covers(keyword string, all, some []byte) bool {
	has := map[string]bool{}
	for _, value := range elements(all) {
		has[string(jsonx.Canonical(value))] = true
	}
	if keyword == "type" && has[`"number"`] {
		has[`"integer"`] = true
	}
	return !slices.ContainsFunc(elements(some), func(value json.RawMessage) bool { return !has[string(jsonx.Canonical(value))] })
}

func compareNumbers(a, b []byte) (order int, ok bool) {
	const bits = 256
	x, _, errX := big.ParseFloat(string(a), 10, bits, big.ToNearestEven)
	y, _, errY := big.ParseFloat(string(b), 10, bits, big.ToNearestEven)
	if errX != nil || errY != nil {
		return 0, false
	}
	return x.Cmp(y), true
}
