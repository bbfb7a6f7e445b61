package portable

import (
	"bytes"
	"encoding/json"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// A side is one end of a range of numbers.
type side struct {
	exclusive, inclusive, wording string
	inward                        int64
}

var (
	lower = side{"exclusiveMinimum", "minimum", "Greater than ", 1}
	upper = side{"exclusiveMaximum", "maximum", "Less than ", -1}
)

// bound makes an exclusive bound inclusive.
func (r *repairer) bound(src *source, s mcp.Object, d side) mcp.Object {
	k := src.child(d.exclusive)
	if k == nil {
		return s
	}
	s = s.Without(d.exclusive)
	limit, stated := k.raw, s.Get(d.inclusive)
	switch string(k.raw) {
	case "false":
		r.report(BooleanBound, k)
		return s
	case "true":
		r.loosen(BooleanBound, k)
		limit, stated = stated, nil
	default:
		r.loosen(ExclusiveBound, k)
	}
	// Either of two bounds is true of every value, so rounding can do no harm.
	value, err := strconv.ParseFloat(string(limit), 64)
	if other, otherErr := strconv.ParseFloat(string(stated), 64); err != nil || otherErr == nil && (other-value)*float64(d.inward) > 0 {
		return s
	}
	types := typesOf(s)
	if n, ok := new(big.Int).SetString(string(limit), 10); ok && slices.Contains(types, "integer") && !slices.Contains(types, "number") {
		return s.With(d.inclusive, n.Add(n, big.NewInt(d.inward)).Append(nil, 10))
	}
	return describe(s.With(d.inclusive, limit), d.wording+string(limit)+".")
}

var typeNames = []string{"string", "integer", "number", "boolean", "array", "object", "null"}

func typesOf(s mcp.Object) []string {
	if t := s.Text("type"); t != "" {
		return []string{t}
	}
	return slices.DeleteFunc(texts(distinct(elements(s.Get("type")))), func(t string) bool { return !slices.Contains(typeNames, t) })
}

// particular holds the keywords that go with a type into a branch of its own.
var particular = map[string][]string{
	"array":  {"items", "prefixItems", "additionalItems", "minItems", "maxItems", "uniqueItems"},
	"object": {"properties", "required", "additionalProperties", "patternProperties"},
	"string": {"minLength", "maxLength", "pattern", "format"},
}

// oneType replaces an array of types with one type, or a branch for each.
func (r *repairer) oneType(src *source, s mcp.Object, at place) mcp.Object {
	if !is(s.Get("type"), '[') {
		return s
	}
	r.loosen(TypeArray, src.child("type"))
	types := typesOf(s)
	switch null := slices.Index(types, "null"); {
	case at == top && slices.Contains(types, "object"):
		types = []string{"object"}
	case at == top:
		types = types[:min(1, len(types))] // no arguments fit either way
	case at == optional && null >= 0 && len(types) > 1:
		types, s = slices.Delete(types, null, null+1), withoutNullDefault(s)
		if values := slices.DeleteFunc(elements(s.Get("enum")), isNull); len(values) > 0 {
			s = s.With("enum", jsonx.Array(values))
		}
	}
	if len(types) == 1 {
		return s.With("type", jsonx.Quote(types[0]))
	}
	if s = s.Without("type"); len(types) == 0 || s.Get("anyOf") != nil {
		return s
	}
	var branches []json.RawMessage
	for _, t := range types {
		branch := append(mcp.Object{{Name: "type", Value: jsonx.Quote(t)}}, only(s, particular[t]...)...)
		branches, s = append(branches, r.complete(src, branch).JSON()), s.Without(particular[t]...)
	}
	return s.With("anyOf", jsonx.Array(branches))
}

func isNull(raw json.RawMessage) bool { return string(raw) == "null" }

func withoutNullDefault(s mcp.Object) mcp.Object {
	if s.Get("default") == nil {
		return s.Without("default")
	}
	return s
}

// mayBeNull rules out, cheaply, properties that have no null type to lose.
func mayBeNull(src *source) bool {
	t := src.child("type")
	return t != nil && is(t.raw, '[') || src.child("$ref") != nil
}

// nullHasMeaning reports whether null may differ from absence: the default is
// something else, or the description speaks of it, as in "null clears the date".
func nullHasMeaning(src *source) bool {
	fallback := src.child("default")
	return fallback != nil && !isNull(fallback.raw) || mentions(strings.ToLower(src.text("description")), "null")
}

// complete gives an array its items, and an object its properties.
func (r *repairer) complete(src *source, s mcp.Object) mcp.Object {
	switch lacking(s) {
	case "items":
		r.loosen(NoItems, src) // it takes the place of unevaluatedItems
	case "properties":
		r.report(NoProperties, src)
	}
	return fill(s)
}

func fill(s mcp.Object) mcp.Object {
	if keyword := lacking(s); keyword != "" {
		return s.With(keyword, empty)
	}
	return s
}

func lacking(s mcp.Object) string {
	switch t := s.Get("type"); {
	case bytes.Equal(t, typeObject) && s.Get("properties") == nil:
		return "properties"
	case string(t) == `"array"` && s.Get("items") == nil:
		return "items"
	}
	return ""
}
