package schema

import (
	"cmp"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// An outliner derives a plan from a schema given as JSON. The plan holds only
// what is certain, so it refuses nothing that the schema allows, except names
// that the schema never mentions.
type outliner struct {
	*validator
	known map[outlineKey]*node
	steps int // left for checking defaults
}

type outlineKey struct {
	schema *jsonschema.Schema
	sole   bool
}

func outline(v *validator) (*node, error) {
	o := outliner{v, map[outlineKey]*node{}, maxExpansion}
	plan := o.node(v.root, true)
	if o.steps < 0 {
		return nil, errExpansion
	}
	return plan, nil
}

// node outlines s. Unless s is the sole description of its value, a name that
// it does not mention may be known elsewhere.
func (o *outliner) node(s *jsonschema.Schema, sole bool) *node {
	if n, ok := o.known[outlineKey{s, sole}]; ok {
		return n
	}
	n := &node{types: typesOf(s), source: s}
	o.known[outlineKey{s, sole}] = n
	var related []*jsonschema.Schema
	for sub := range o.expand(s) {
		if isBuiltIn(sub) {
			return n // the value is a schema, to which a metaschema's defaults must not be added
		}
		related = append(related, sub)
	}
	if n.types.has(typeObject) {
		n.object = o.object(s, related, sole)
	}
	if n.types.has(typeArray) {
		n.items = o.items(s, related, sole)
	}
	return n
}

func (o *outliner) items(s *jsonschema.Schema, related []*jsonschema.Schema, sole bool) *node {
	descriptions := 0
	for _, r := range related {
		descriptions += len(forItems(r)) + len(tupleOf(r))
	}
	for _, c := range conjuncts(s, typeArray) {
		if items := itemsOf(c); items != nil && len(tupleOf(c)) == 0 {
			return o.node(items, sole && descriptions == 1)
		}
	}
	return nil
}

func (o *outliner) object(s *jsonschema.Schema, related []*jsonschema.Schema, sole bool) *object {
	descriptions, wildcards := census(related)
	certain := conjuncts(s, typeObject)
	obj := &object{rest: anything}
	for _, c := range certain {
		for _, name := range slices.Sorted(maps.Keys(c.Properties)) {
			if _, ok := obj.index[name]; !ok {
				obj.add(o.property(name, c.Properties[name], sole && descriptions[name] == 1 && len(c.PatternProperties) == 0))
			}
		}
		if rest := asSchema(c.AdditionalProperties); rest != nil && len(c.PatternProperties) == 0 {
			obj.rest = o.node(rest, sole && wildcards == 1)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(descriptions)) {
		if _, ok := obj.index[name]; !ok {
			obj.add(&property{name: name, value: anything})
		}
	}
	for _, c := range certain {
		for _, name := range c.Required {
			obj.properties[obj.index[name]].required = true
		}
		if wildcards == 0 && c.AdditionalProperties == false {
			obj.rest = nil
		}
	}
	if wildcards == 0 && sole && listsProperties(s) {
		obj.rest = nil
	}
	return obj
}

// census counts, for each name that the schemas mention, those that describe
// it. It also counts the keywords that make room for other names.
func census(schemas []*jsonschema.Schema) (descriptions map[string]int, wildcards int) {
	descriptions = map[string]int{}
	mention := func(names ...string) {
		for _, name := range names {
			descriptions[name] += 0
		}
	}
	for _, s := range schemas {
		for name := range s.Properties {
			descriptions[name]++
		}
		mention(s.Required...)
		for name, needed := range s.DependentRequired {
			mention(append(slices.Clip(needed), name)...)
		}
		for name, dependency := range s.Dependencies {
			needed, _ := dependency.([]string)
			mention(append(slices.Clip(needed), name)...)
		}
		mention(slices.Collect(maps.Keys(s.DependentSchemas))...)
		if s.AdditionalProperties == true {
			wildcards++
		}
		wildcards += len(slices.DeleteFunc(forMembers(s), isFalse))
	}
	return descriptions, wildcards
}

func (o *outliner) property(name string, s *jsonschema.Schema, sole bool) *property {
	p := &property{name: name, value: o.node(s, sole)}
	for _, c := range conjuncts(s, 0) {
		p.title, p.doc = cmp.Or(p.title, c.Title), cmp.Or(p.doc, c.Description)
		if c.Default != nil && p.fallback == nil {
			// A default need not fit its own schema: null for a string is common.
			if o.spend(&o.steps, s, *c.Default); o.steps >= 0 && s.Validate(*c.Default) == nil {
				p.fallback = marshal(*c.Default)
			}
		}
	}
	return p
}

// conjuncts returns s and the schemas that every value of type t must fit along
// with it: those that it refers to, and a union's only branch for that type.
func conjuncts(s *jsonschema.Schema, t typeSet) []*jsonschema.Schema {
	found := []*jsonschema.Schema{s}
	subs := append(present(s.Ref), s.AllOf...)
	for _, union := range [][]*jsonschema.Schema{s.AnyOf, s.OneOf} {
		if branches := branchesFor(union, t); len(branches) == 1 {
			subs = append(subs, branches[0])
		}
	}
	for _, sub := range subs {
		found = append(found, conjuncts(sub, t)...)
	}
	return found
}

func branchesFor(union []*jsonschema.Schema, t typeSet) []*jsonschema.Schema {
	return slices.DeleteFunc(slices.Clone(union), func(s *jsonschema.Schema) bool { return !typesOf(s).has(t) })
}

// listsProperties reports whether s lists properties for every object that fits it.
func listsProperties(s *jsonschema.Schema) bool {
	inEveryBranch := func(union []*jsonschema.Schema) bool {
		branches := branchesFor(union, typeObject)
		return len(branches) > 0 && len(slices.DeleteFunc(branches, listsProperties)) == 0
	}
	return len(s.Properties) > 0 || slices.ContainsFunc(append(present(s.Ref), s.AllOf...), listsProperties) ||
		inEveryBranch(s.AnyOf) || inEveryBranch(s.OneOf)
}

// typesOf returns the types that a value which fits s can have.
func typesOf(s *jsonschema.Schema) typeSet {
	if isFalse(s) {
		return 0
	}
	types := typeAny
	if s.Types != nil {
		types = unionOf(s.Types.ToStrings(), typeNamed)
	}
	for _, sub := range append(present(s.Ref), s.AllOf...) {
		types &= typesOf(sub)
	}
	return types & unionOf(s.AnyOf, typesOf) & unionOf(s.OneOf, typesOf) &
		unionOf(listed(s), func(v any) typeSet { return typeOf(marshal(v)) })
}

// unionOf returns the types of the alternatives. An absent keyword rules out none.
func unionOf[T any](alternatives []T, typesOf func(T) typeSet) (types typeSet) {
	if len(alternatives) == 0 {
		return typeAny
	}
	for _, a := range alternatives {
		types |= typesOf(a)
	}
	return types
}

func typeNamed(keyword string) typeSet {
	for _, t := range typeNames {
		if t.keyword == keyword {
			return t.set
		}
	}
	return typeAny
}

// listed returns the values in the const or enum of s.
func listed(s *jsonschema.Schema) []any {
	switch {
	case s.Const != nil:
		return []any{*s.Const}
	case s.Enum != nil:
		return s.Enum.Values
	}
	return nil
}

func isFalse(s *jsonschema.Schema) bool { return s.Bool != nil && !*s.Bool }
