package portable

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// flatten turns the unions at the top of an input schema into one object.
func (r *repairer) flatten(src *source, s mcp.Object) mcp.Object {
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		k := src.child(keyword)
		if k == nil {
			continue
		}
		if r.loosen(TopLevelUnion, k); s.Get(keyword) == nil {
			continue // it stood beside a $ref, and never counted
		}
		var branches []mcp.Object
		for _, raw := range elements(s.Get(keyword)) {
			if b := object(raw); is(raw, '{') && (b.Get("type") == nil || b.Text("type") == "object") {
				branches = append(branches, b)
			}
		}
		if s = s.Without(keyword); keyword == "allOf" {
			s = both(s, all(branches))
		} else {
			s = describe(both(s, either(branches, s)), alternatives(branches))
		}
	}
	return s
}

// all is [both] for any number of schemas. Halving keeps the work near linear.
func all(schemas []mcp.Object) mcp.Object {
	switch len(schemas) {
	case 0:
		return nil
	case 1:
		return schemas[0]
	}
	return both(all(schemas[:len(schemas)/2]), all(schemas[len(schemas)/2:]))
}

// families are keywords that depend on one another, and so must all come from
// one schema.
var families = [][]string{
	{"patternProperties", "additionalProperties"},
	{"prefixItems", "items", "additionalItems"},
	{"contains", "minContains", "maxContains"},
	{"if", "then", "else"},
}

// both returns one schema that accepts whatever fits a and b. Where they have
// the same keyword, a's stands.
func both(a, b mcp.Object) mcp.Object {
	if len(only(a, annotations...)) < len(a) {
		a, b = a.Without("unevaluatedProperties", "unevaluatedItems"), b.Without("unevaluatedProperties", "unevaluatedItems")
	}
	for _, family := range families {
		if len(only(a, family...)) > 0 {
			b = b.Without(family...)
		}
	}
	return join(a, b, func(keyword string, x, y json.RawMessage) json.RawMessage {
		switch keyword {
		case "required":
			return jsonx.Array(distinct(append(elements(x), elements(y)...)))
		case "properties":
			return join(object(x), object(y), func(_ string, x, y json.RawMessage) json.RawMessage {
				if !is(x, '{') {
					return x
				}
				property, _ := nameValues(fill(both(object(x), object(y))))
				return property.JSON()
			}).JSON()
		}
		return x
	})
}

// join returns the members of a, then those of b, with one of each name.
func join(a, b mcp.Object, settle func(name string, x, y json.RawMessage) json.RawMessage) mcp.Object {
	joined, index := slices.Clone(a), make(map[string]int, len(a))
	for i, m := range a {
		index[m.Name] = i
	}
	for _, m := range b {
		if i, ok := index[m.Name]; ok {
			joined[i].Value = settle(m.Name, joined[i].Value, m.Value)
		} else {
			joined = append(joined, m)
		}
	}
	return joined
}

// A choice is what the branches of a union say of one property.
type choice struct {
	name    string
	schemas []json.RawMessage
	// open counts those among the branches that allow names they do not list.
	open int
}

// either returns one object schema that accepts whatever fits outer and any of
// the branches.
func either(branches []mcp.Object, outer mcp.Object) mcp.Object {
	choices, open := choicesOf(branches)
	described := map[string]bool{}
	for _, p := range outer.Object("properties") {
		described[p.Name] = true
	}
	var properties mcp.Object
	for _, c := range choices {
		free := c.open < open // some branch says nothing of it, so takes any value
		if !free || !described[c.name] {
			properties = append(properties, mcp.Member{Name: c.name, Value: anyOf(distinct(c.schemas), free)})
		}
	}
	s := mcp.Object{{Name: "type", Value: typeObject}, {Name: "properties", Value: properties.JSON()}}
	if required := requiredByAll(branches); required != nil {
		s = s.With("required", jsonx.Array(required))
	}
	if open == 0 {
		s = s.With("additionalProperties", json.RawMessage("false"))
	}
	return s
}

func choicesOf(branches []mcp.Object) (choices []*choice, open int) {
	byName := map[string]*choice{}
	for _, b := range branches {
		isOpen := 0
		if string(b.Get("additionalProperties")) != "false" || b.Get("patternProperties") != nil {
			isOpen = 1
		}
		open += isOpen
		for _, p := range b.Object("properties") {
			c := byName[p.Name]
			if c == nil {
				c = &choice{name: p.Name}
				byName[p.Name], choices = c, append(choices, c)
			}
			c.schemas, c.open = append(c.schemas, p.Value), c.open+isOpen
		}
	}
	return choices, open
}

// anyOf returns a property's schema for a value that fits one of schemas or, if
// free, none.
func anyOf(schemas []json.RawMessage, free bool) json.RawMessage {
	if len(schemas) == 1 && !free {
		return schemas[0]
	}
	s := constants(schemas)
	if free {
		schemas, s = append(schemas, empty), nil
	}
	if s == nil {
		s = mcp.Object{{Name: "anyOf", Value: jsonx.Array(schemas)}}
	}
	first := object(schemas[0]).Text("description")
	if !slices.ContainsFunc(schemas, func(raw json.RawMessage) bool {
		return !bytes.Equal(raw, empty) && object(raw).Text("description") != first
	}) {
		s = describe(s, first)
	}
	s, _ = nameValues(s)
	return s.JSON()
}

// constants returns one enum for schemas that each list strings, as those of a
// union's tag do, and nil for any others.
func constants(schemas []json.RawMessage) mcp.Object {
	var values []json.RawMessage
	for _, raw := range schemas {
		s := object(raw)
		own := elements(s.Get("enum"))
		if value := s.Get("const"); value != nil {
			own = []json.RawMessage{value}
		}
		if own == nil || slices.ContainsFunc(own, func(v json.RawMessage) bool { return !is(v, '"') }) {
			return nil
		}
		values = append(values, own...)
	}
	return mcp.Object{{Name: "type", Value: jsonx.Quote("string")}, {Name: "enum", Value: jsonx.Array(distinct(values))}}
}

func requiredByAll(branches []mcp.Object) (names []json.RawMessage) {
	count := map[string]int{}
	for _, b := range branches {
		for _, name := range distinct(elements(b.Get("required"))) {
			if count[string(name)]++; count[string(name)] == len(branches) {
				names = append(names, name)
			}
		}
	}
	return names
}

// alternatives tells the model what the merged object no longer can.
func alternatives(branches []mcp.Object) string {
	var sets []string
	for _, b := range branches {
		sets = append(sets, strings.Join(texts(elements(b.Get("required"))), " and "))
	}
	if sets = slices.Compact(sets); len(sets) < 2 || len(sets) > maxNamed || slices.Contains(sets, "") {
		return ""
	}
	return "Give " + strings.Join(sets, ", or ") + "."
}

func distinct(values []json.RawMessage) (unique []json.RawMessage) {
	seen := map[string]bool{}
	for _, v := range values {
		key, isText := jsonx.Unquote(v)
		if key = `"` + key; !isText {
			key = string(v)
		}
		if !seen[key] {
			seen[key], unique = true, append(unique, v)
		}
	}
	return unique
}
