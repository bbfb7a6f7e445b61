package catalog

import (
	"encoding/json"
	"slices"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// maxSteps bounds the pairs of subschemas compared for one schema.
const maxSteps = 20_000

// A comparison grades the changes to one schema. An input breaks if it accepts
// less than before, and an output if it may be more. What cannot be shown to be
// compatible counts as breaking.
type comparison struct {
	*report
	oldRoot, newRoot rootSchema
	output           bool
	open             map[[2]string]bool // pairs with a reference that are being compared
	steps            int
}

func (r *report) schemas(path string, before, after []byte, output bool) {
	c := comparison{report: r, oldRoot: newRootSchema(before), newRoot: newRootSchema(after), output: output, open: map[[2]string]bool{}}
	if c.compare(path, before, after); c.steps > maxSteps {
		r.add(Breaking, path, "changed, and is too intricate to compare")
	}
}

// moved grades a change by which fewer values fit, or more, or both.
func (c *comparison) moved(narrower, wider bool) Grade {
	return breakingIf(narrower && !c.output || wider && c.output)
}

func (c *comparison) compare(path string, was, is []byte) {
	if c.steps++; c.steps > maxSteps {
		return
	}
	switch never, nowNever := string(was) == "false", string(is) == "false"; {
	case never && nowNever:
		return
	case never:
		c.add(c.moved(false, true), path, "now allowed")
		return
	case nowNever:
		c.add(c.moved(true, false), path, "no longer allowed")
		return
	}
	before, oldRef := c.oldRoot.resolve(was)
	after, newRef := c.newRoot.resolve(is)
	if pair := [2]string{string(was), string(is)}; oldRef || newRef {
		if c.open[pair] {
			return
		}
		c.open[pair] = true
		defer delete(c.open, pair)
	}
	for _, union := range []string{"anyOf", "oneOf"} {
		if before.Get(union) != nil || after.Get(union) != nil {
			before, after = c.unions(path, union, before, after)
		}
	}
	c.properties(path, before, after)
	c.subschemas(path, "allOf", before, after)
	c.subschemas(path+"[]", "prefixItems", before, after)
	c.subschemas(path+"[]", "items", before, after)
	c.subschemas(path+".*", "additionalProperties", before, after)
	for _, keyword := range differing(before, after) {
		c.keyword(path, keyword, before.Get(keyword), after.Get(keyword))
	}
}

// subschemas compares the schema, or one by one the schemas, under keyword.
func (c *comparison) subschemas(path, keyword string, before, after mcp.Object) {
	was, is := elements(before.Get(keyword)), elements(after.Get(keyword))
	for n := range max(len(was), len(is)) {
		var a, b []byte
		if n < len(was) {
			a = was[n]
		}
		if n < len(is) {
			b = is[n]
		}
		c.compare(path, a, b)
	}
}

// unions matches the alternatives of two schemas, and returns what remains of
// them. A schema with no alternatives is its own only one.
func (c *comparison) unions(path, keyword string, before, after mcp.Object) (_, _ mcp.Object) {
	split := func(s, other mcp.Object) ([]json.RawMessage, mcp.Object) {
		if s.Get(keyword) != nil {
			return elements(s.Get(keyword)), s.Without(keyword)
		}
		inner := s.Without(slices.Concat(names(other), wordings, []string{"default"})...)
		return []json.RawMessage{inner.JSON()}, s.Without(names(inner)...)
	}
	was, restBefore := split(before, after)
	is, restAfter := split(after, before)
	// Each old alternative of an input needs a new one that covers it; for an output it is the other way round.
	needing, covering := was, is
	if c.output {
		needing, covering = is, was
	}
	for i, branch := range needing {
		changes, covered := c.closest(path, branch, covering)
		switch {
		case !covered && len(was) == len(is):
			c.compare(path, was[i], is[i])
		case !covered && c.output:
			c.add(Breaking, path, "may now be %.80s", jsonx.Canonical(branch))
		case !covered:
			c.add(Breaking, path, "may no longer be %.80s", jsonx.Canonical(branch))
		default:
			c.changes = append(c.changes, changes...)
		}
	}
	if len(was) != len(is) {
		c.add(Compatible, path, "has %d alternatives, in place of %d", len(is), len(was))
	}
	return restBefore, restAfter
}

// closest returns the fewest changes, none breaking, between branch and one of others.
func (c *comparison) closest(path string, branch []byte, others []json.RawMessage) (fewest []Change, found bool) {
	kept := c.changes
	defer func() { c.changes = kept }()
	if i := slices.IndexFunc(others, func(other json.RawMessage) bool { return equal(branch, other) }); i > 0 {
		others = slices.Concat(others[i:i+1], others[:i], others[i+1:]) // its twin ends the search at once
	}
	for _, other := range others {
		if c.changes = nil; c.output {
			c.compare(path, other, branch)
		} else {
			c.compare(path, branch, other)
		}
		breaks := slices.ContainsFunc(c.changes, func(change Change) bool { return change.Grade == Breaking })
		if !breaks && (!found || len(c.changes) < len(fewest)) {
			if fewest, found = c.changes, true; len(fewest) == 0 {
				break
			}
		}
	}
	return fewest, found
}

func (c *comparison) properties(path string, before, after mcp.Object) {
	was, is := before.Object("properties"), after.Object("properties")
	wasRequired, isRequired := texts(before.Get("required")), texts(after.Get("required"))
	for _, name := range union(slices.Concat(names(was), wasRequired), slices.Concat(names(is), isRequired)) {
		at, needed, needs := path+"."+name, slices.Contains(wasRequired, name), slices.Contains(isRequired, name)
		switch had, has := was.Get(name) != nil, is.Get(name) != nil; {
		case had && !has:
			c.add(Breaking, at, "removed")
			continue
		case !had && has && needs && !needed:
			c.add(c.moved(true, false), at, "added, and required")
			continue
		case !had && has:
			c.add(Compatible, at, "added")
			continue
		case needs && !needed:
			c.add(c.moved(true, false), at, "now required")
		case needed && !needs:
			c.add(c.moved(false, true), at, "no longer required")
		}
		c.compare(at, was.Get(name), is.Get(name))
	}
}

// elements returns those of an array, or any other value as a list of one.
func elements(value []byte) []json.RawMessage {
	if all, err := jsonx.Elements(value); err == nil || value == nil {
		return all
	}
	return []json.RawMessage{value}
}

func texts(array []byte) (all []string) {
	_ = jsonx.Unmarshal(array, &all) // anything else names nothing
	return all
}
