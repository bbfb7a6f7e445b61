package schema

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The general validator cannot be interrupted, and references let a small schema
// ask for exponential work. So the work is counted before it starts, in steps:
// one step applies one subschema to one value.
const (
	maxExpansion = 200_000 // to expand every subschema of a document, with its names
	baseSteps    = 100_000 // for any value
	stepsPerByte = 8
	maxSteps     = 4_000_000
	bytesPerStep = 64  // of a string
	maxChain     = 100 // references and combinators in a row
)

var errExpansion = errors.New("references and combinators expand too far, or in a circle")

// checkExpansion refuses a schema that is costly for even the smallest value.
func (v *validator) checkExpansion() error {
	queue := append(present(v.root), v.anchors...)
	queued := map[*jsonschema.Schema]bool{v.root: true}
	steps := 0
	for i := 0; i < len(queue); i++ {
		for s, chain := range v.expand(queue[i]) {
			if steps += 1 + len(s.Properties) + len(s.Required) + len(listed(s)); steps > maxExpansion {
				return errExpansion
			}
			if chain > maxChain {
				return fmt.Errorf("more than %d references and combinators are in a row, or in a circle", maxChain)
			}
		}
		for _, s := range slices.Concat(v.inPlace(queue[i]), forMembers(queue[i]), forItems(queue[i]),
			slices.Collect(maps.Values(queue[i].Properties)), tupleOf(queue[i])) {
			if !queued[s] {
				queued[s], queue = true, append(queue, s)
			}
		}
	}
	return nil
}

// affords reports whether checking a value of the given size is within budget.
func (v *validator) affords(value any, size int) bool {
	steps := min(baseSteps+stepsPerByte*size, maxSteps)
	v.spend(&steps, v.root, value)
	return steps >= 0
}

// spend takes from steps at least as many as applying s to value would.
func (v *validator) spend(steps *int, s *jsonschema.Schema, value any) {
	if *steps--; *steps < 0 {
		return
	}
	all := func(subs []*jsonschema.Schema, value any) {
		for i := 0; i < len(subs) && *steps >= 0; i++ {
			v.spend(steps, subs[i], value)
		}
	}
	if all(v.inPlace(s), value); *steps < 0 {
		return
	}
	switch value := value.(type) {
	case string:
		*steps -= len(value) / bytesPerStep
	case map[string]any:
		*steps -= len(value)
		subs := forMembers(s)
		for name, member := range value {
			if sub := s.Properties[name]; sub != nil {
				v.spend(steps, sub, member)
			}
			all(subs, member)
		}
	case []any:
		*steps -= len(value)
		subs, tuple := forItems(s), tupleOf(s)
		for i, item := range value {
			if i < len(tuple) {
				v.spend(steps, tuple[i], item)
			}
			all(subs, item)
		}
	}
}

// expand iterates over s and all that may apply to the same value, with the
// length of the chain that leads to each.
func (v *validator) expand(s *jsonschema.Schema) iter.Seq2[*jsonschema.Schema, int] {
	return func(yield func(*jsonschema.Schema, int) bool) {
		var visit func(s *jsonschema.Schema, chain int) bool
		visit = func(s *jsonschema.Schema, chain int) bool {
			return yield(s, chain) &&
				!slices.ContainsFunc(v.inPlace(s), func(sub *jsonschema.Schema) bool { return !visit(sub, chain+1) })
		}
		visit(s, 0)
	}
}

// inPlace returns the subschemas of s that may apply to the same value as s.
func (v *validator) inPlace(s *jsonschema.Schema) []*jsonschema.Schema {
	subs := slices.Concat(present(s.Ref, s.Not, s.If, s.Then, s.Else), s.AllOf, s.AnyOf, s.OneOf)
	for _, sub := range s.DependentSchemas {
		subs = append(subs, sub)
	}
	for _, dependency := range s.Dependencies {
		subs = append(subs, present(asSchema(dependency))...)
	}
	if s.RecursiveRef != nil {
		subs = v.appendTargets(subs, s.RecursiveRef, func(a *jsonschema.Schema) bool { return a.RecursiveAnchor })
	}
	if ref := s.DynamicRef; ref != nil {
		subs = v.appendTargets(subs, ref.Ref, func(a *jsonschema.Schema) bool { return a.DynamicAnchor == ref.Anchor })
	}
	return subs
}

// appendTargets appends everything that a dynamic reference could resolve to.
func (v *validator) appendTargets(subs []*jsonschema.Schema, initial *jsonschema.Schema, matches func(*jsonschema.Schema) bool) []*jsonschema.Schema {
	for _, anchor := range v.anchors {
		if anchor != initial && matches(anchor) {
			subs = append(subs, anchor)
		}
	}
	return append(subs, initial)
}

// forMembers returns the subschemas of s that may apply to a member of any name.
func forMembers(s *jsonschema.Schema) []*jsonschema.Schema {
	subs := present(asSchema(s.AdditionalProperties), s.UnevaluatedProperties, s.PropertyNames)
	return slices.AppendSeq(subs, maps.Values(s.PatternProperties))
}

// forItems returns the subschemas of s that may apply to an item at any index.
func forItems(s *jsonschema.Schema) []*jsonschema.Schema {
	return present(itemsOf(s), asSchema(s.AdditionalItems), s.UnevaluatedItems, s.Contains)
}

func itemsOf(s *jsonschema.Schema) *jsonschema.Schema {
	if s.Items2020 != nil {
		return s.Items2020
	}
	return asSchema(s.Items)
}

func tupleOf(s *jsonschema.Schema) []*jsonschema.Schema {
	if tuple, ok := s.Items.([]*jsonschema.Schema); ok {
		return tuple
	}
	return s.PrefixItems
}

// asSchema returns the schema in a keyword that may hold other things, or nil.
func asSchema(keyword any) *jsonschema.Schema {
	s, _ := keyword.(*jsonschema.Schema)
	return s
}

// present returns the schemas that are not nil.
func present(schemas ...*jsonschema.Schema) (found []*jsonschema.Schema) {
	for _, s := range schemas {
		if s != nil {
			found = append(found, s)
		}
	}
	return found
}
