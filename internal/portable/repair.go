package portable

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	maxSize  = 1 << 20 // bytes of a schema
	maxDepth = 32      // schemas within schemas
	// maxProblems is how many are reported. All are repaired.
	maxProblems = 1000
)

var (
	empty      = json.RawMessage(`{}`)
	typeObject = json.RawMessage(`"object"`)
	anyObject  = json.RawMessage(`{"type":"object","properties":{}}`)
)

// Repair returns a tool's input schema in portable form, and what was not
// portable in it. With no problems, the result is schema itself.
//
// The result accepts all the arguments that schema does, except null for a
// property that can be left out instead.
func Repair(schema json.RawMessage) (json.RawMessage, []Problem) {
	repaired, problems := repair(schema, true)
	if repaired == nil {
		repaired = anyObject
	}
	return repaired, problems
}

// RepairOutput is [Repair] for an output schema. The result accepts all that
// schema does, null included, or is nil if schema cannot be read.
func RepairOutput(schema json.RawMessage) (json.RawMessage, []Problem) { return repair(schema, false) }

// A repairer works on one document.
type repairer struct {
	root     *source
	input    bool
	surveyed *survey
	problems []Problem
	reported map[finding]bool
	// changes counts the repairs that alter which values fit.
	changes int
	depth   int
	// definitions are the $defs that have been passed, and left out.
	definitions []*source
	inliner
}

type finding struct {
	construct *Construct
	at        *source
}

// A place is where a schema stands, as far as that bears on its repair.
type place int

const (
	anywhere place = iota
	// top describes the arguments as a whole.
	top
	// optional describes a property that can be left out in place of a null.
	optional
)

func repair(schema json.RawMessage, input bool) (json.RawMessage, []Problem) {
	r := &repairer{root: &source{raw: bytes.TrimSpace(schema)}, input: input}
	if len(schema) > maxSize || !isSchema(r.root) {
		return nil, []Problem{{Construct: Malformed}}
	}
	r.refStandsAlone = oldDialect.MatchString(r.root.text("$schema"))
	var repaired mcp.Object
	for _, r.reach = range reaches {
		r.budget = inliningBudget(len(schema))
		if repaired = r.document(); r.budget >= 0 {
			break
		}
	}
	// Definitions that nothing uses still reach the host, unless there is a repair.
	for i := 0; i < len(r.definitions) && r.problems == nil; i++ {
		r.each(r.definitions[i], anywhere)
	}
	if r.problems == nil {
		return schema, nil
	}
	return repaired.JSON(), r.problems
}

func isSchema(src *source) bool {
	if !src.isObject() {
		return string(src.raw) == "true"
	}
	return len(src.children()) > 0 || bytes.Equal(jsonx.Canonical(src.raw), empty) // or else it is not JSON
}

func (r *repairer) document() mcp.Object {
	if !r.input {
		return r.schema(r.root, anywhere)
	}
	s := r.schema(r.root, top)
	if s.Text("type") != "object" {
		r.report(Malformed, r.root)
		s = fill(s.With("type", typeObject))
	}
	return s
}

func (r *repairer) survey() *survey {
	if r.surveyed == nil {
		r.surveyed = newSurvey(r.root)
	}
	return r.surveyed
}

// report notes a construct whose repair leaves the schema's meaning as it was.
func (r *repairer) report(c *Construct, at *source) {
	if r.reported == nil {
		r.reported = map[finding]bool{}
	}
	if f := (finding{c, at}); !r.reported[f] && len(r.problems) < maxProblems {
		r.reported[f] = true
		r.problems = append(r.problems, Problem{c, at.path()})
	}
}

// loosen notes a construct whose repair may let more values through.
func (r *repairer) loosen(c *Construct, at *source) {
	r.changes++
	r.report(c, at)
}

// value repairs what stands where a schema belongs.
func (r *repairer) value(src *source, at place) json.RawMessage {
	if !src.isObject() && string(src.raw) != "true" {
		return src.raw
	}
	return r.schema(src, at).JSON()
}

func (r *repairer) schema(src *source, at place) mcp.Object {
	switch {
	case string(src.raw) == "true":
		r.report(TrueSchema, src)
		return nil
	case r.depth >= maxDepth && len(src.children()) > 0:
		if r.changes++; len(r.open) == 0 {
			r.report(Malformed, src)
		}
		return nil
	}
	if at == optional && nullHasMeaning(src) {
		at = anywhere
	}
	before := r.changes
	s := r.keywords(src, at)
	s = r.bound(src, s, lower)
	s = r.bound(src, s, upper)
	s = r.inline(src, s, at)
	if at == top {
		s = r.flatten(src, s)
	}
	s = r.complete(src, r.oneType(src, s, at))
	if r.changes > before {
		// These depend on just what the other keywords matched.
		s = s.Without("unevaluatedProperties", "unevaluatedItems", "maxContains", "discriminator")
	}
	return s
}

// keywords repairs the schemas within src.
func (r *repairer) keywords(src *source, at place) mcp.Object {
	r.depth++
	defer func() { r.depth-- }()
	s := make(mcp.Object, 0, len(src.children()))
	var changed []string
	for _, k := range src.children() {
		before := r.changes
		if value := r.keyword(k, at); value != nil {
			s = append(s, mcp.Member{Name: k.name, Value: value})
		}
		if r.changes > before {
			changed = append(changed, k.name)
		}
	}
	// In these, a looser schema would make the whole stricter.
	if slices.Contains(changed, "not") {
		s = s.Without("not")
	}
	if slices.Contains(changed, "if") {
		s = s.Without("if", "then", "else")
	}
	if slices.Contains(changed, "oneOf") && at != top {
		s = both(s.Without("oneOf"), mcp.Object{{Name: "anyOf", Value: s.Get("oneOf")}})
	}
	return s
}

// keyword returns the repaired value of k, or nil to leave it out.
func (r *repairer) keyword(k *source, at place) json.RawMessage {
	switch k.name {
	case "$defs", "definitions", "components": // the last is OpenAPI's
		r.definitions = append(r.definitions, k)
		return nil
	case "$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor":
		if k.parent != r.root || len(r.open) > 0 {
			return nil // a copy would make the name ambiguous
		}
	case "properties":
		return r.properties(k)
	case "patternProperties", "dependentSchemas", "dependencies":
		return r.each(k, anywhere)
	case "allOf", "anyOf", "oneOf":
		if at == top {
			return r.each(k, top)
		}
		return r.each(k, anywhere)
	case "additionalProperties", "unevaluatedProperties", "additionalItems", "unevaluatedItems":
		if k.isObject() { // true is usual here, and hosts take it
			return r.value(k, anywhere)
		}
	case "items", "prefixItems", "contains", "not", "if", "then", "else", "propertyNames", "contentSchema":
		if is(k.raw, '[') {
			return r.each(k, anywhere)
		}
		return r.value(k, anywhere)
	}
	return k.raw
}

// each repairs an object or an array of schemas.
func (r *repairer) each(group *source, at place) json.RawMessage {
	return rebuild(group, func(src *source) json.RawMessage { return r.value(src, at) })
}

func (r *repairer) properties(group *source) json.RawMessage {
	return rebuild(group, func(src *source) json.RawMessage {
		if !r.input || !src.isObject() {
			return r.value(src, anywhere)
		}
		at := anywhere
		if mayBeNull(src) && !r.survey().anyRequired && !r.survey().required[src.name] {
			at = optional
		}
		s, named := nameValues(r.schema(src, at))
		if named {
			r.report(UnnamedEnum, src)
		}
		return s.JSON()
	})
}

// rebuild returns an object or an array with each of its parts replaced.
func rebuild(group *source, replace func(*source) json.RawMessage) json.RawMessage {
	var members mcp.Object
	var values []json.RawMessage
	for _, part := range group.children() {
		value := replace(part)
		members, values = append(members, mcp.Member{Name: part.name, Value: value}), append(values, value)
	}
	switch {
	case members == nil:
		return group.raw
	case group.isObject():
		return members.JSON()
	}
	return jsonx.Array(values)
}
