package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// A Grade says what a change means for a client that knows the old catalogue.
type Grade string

// The grades.
const (
	// Breaking means that a call which worked may fail, or a promise about its
	// result or its effects no longer holds.
	Breaking Grade = "breaking"
	// Compatible means that whatever worked still does.
	Compatible Grade = "compatible"
	// Wording means that only text for the model or the user differs.
	Wording Grade = "wording"
)

// grades lists them, gravest first.
var grades = []Grade{Breaking, Compatible, Wording}

// A Change is one difference between two catalogues.
type Change struct {
	Grade Grade `json:"grade"`
	// Kind is the [List.Noun] of the entry, or "server".
	Kind string `json:"kind"`
	Name string `json:"name,omitempty"`
	// Path is the place within the entry, such as "input.filter.status".
	Path string `json:"path,omitempty"`
	What string `json:"what"`
}

// Detail says what changed within the entry.
func (c Change) Detail() string {
	if c.Path == "" {
		return c.What
	}
	return c.Path + ": " + c.What
}

// Diff returns the changes from before to after, gravest first. It passes over
// resources, and lists that either side does not know.
func Diff(before, after *Catalog) []Change {
	var changes []Change
	if before.Instructions != nil && after.Instructions != nil && *before.Instructions != *after.Instructions {
		changes = append(changes, Change{Wording, "server", "", "", describe("instructions", jsonx.Quote(*before.Instructions), jsonx.Quote(*after.Instructions))})
	}
	for _, l := range Locked {
		if *before.Entries(l) == nil || *after.Entries(l) == nil {
			continue
		}
		was, is := l.Index(*before.Entries(l)), l.Index(*after.Entries(l))
		for _, key := range union(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is))) {
			changes = append(changes, l.Diff(was[key], is[key])...)
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return slices.Index(grades, a.Grade) - slices.Index(grades, b.Grade) })
	return changes
}

// Diff returns the changes to one entry of l. Nil stands for one that is absent.
// There is a change unless the two are the [Same].
func (l *List) Diff(before, after mcp.Object) []Change {
	r := &report{kind: l.Noun, name: cmp.Or(before.Text(l.Key), after.Text(l.Key))}
	switch {
	case after == nil:
		r.add(Breaking, "", "removed")
	case before == nil:
		r.add(Compatible, "", "added")
	case !Same(before, after):
		if r.entry(essence(before), essence(after)); len(r.changes) == 0 {
			r.add(Compatible, "", "written differently")
		}
	}
	return r.changes
}

// A report collects the changes to one entry.
type report struct {
	kind, name string
	changes    []Change
}

func (r *report) add(grade Grade, path, format string, args ...any) {
	r.changes = append(r.changes, Change{grade, r.kind, r.name, path, fmt.Sprintf(format, args...)})
}

func (r *report) entry(before, after mcp.Object) {
	for _, member := range differing(before, after) {
		was, is := before.Get(member), after.Get(member)
		switch {
		case member == "inputSchema":
			r.schemas("input", was, is, false)
		case member == "outputSchema" && (was == nil || is == nil):
			r.add(breakingIf(is == nil), "", "%s", describe("output schema", was, is))
		case member == "outputSchema":
			r.schemas("output", was, is, true)
		case member == "annotations" && r.kind == Tools.Noun:
			r.hints(before.Object(member), after.Object(member))
		case member == "arguments":
			r.schemas("arguments", argumentSchema(was), argumentSchema(is), false)
		case slices.Contains([]string{"name", "title", "description", "icons"}, member):
			r.add(Wording, "", "%s", describe(member, was, is))
		default:
			r.add(breakingIf(member == "mimeType" && was != nil), "", "%s", describe(member, was, is))
		}
	}
}

// assurances are the values of hints on which a host may call without asking.
var assurances = map[string]string{"readOnlyHint": "true", "idempotentHint": "true", "destructiveHint": "false", "openWorldHint": "false"}

func (r *report) hints(before, after mcp.Object) {
	for _, hint := range differing(before, after) {
		was, is := before.Get(hint), after.Get(hint)
		grade := breakingIf(was != nil && string(was) == assurances[hint])
		if hint == "title" {
			grade = Wording
		}
		r.add(grade, "annotations", "%s", describe(hint, was, is))
	}
}

// argumentSchema writes a prompt's arguments as a schema, to be compared as one.
func argumentSchema(arguments []byte) []byte {
	var list []mcp.Object
	_ = jsonx.Unmarshal(arguments, &list) // what cannot be read is no argument
	properties, required := map[string]mcp.Object{}, []string{}
	for _, a := range list {
		if properties[a.Text("name")] = a.Without("name", "required"); string(a.Get("required")) == "true" {
			required = append(required, a.Text("name"))
		}
	}
	schema, _ := jsonx.Marshal(struct { // it was decoded from JSON
		Properties map[string]mcp.Object `json:"properties"`
		Required   []string              `json:"required"`
	}{properties, required})
	return schema
}

func breakingIf(breaks bool) Grade {
	if breaks {
		return Breaking
	}
	return Compatible
}

// describe words a change of value, giving the values if they are short.
func describe(what string, was, is []byte) string {
	const short = 60
	brief := len(was) <= short && len(is) <= short
	switch {
	case was == nil && brief:
		return fmt.Sprintf("%s is now %s", what, jsonx.Canonical(is))
	case was == nil:
		return what + " added"
	case is == nil && brief:
		return fmt.Sprintf("%s is no longer %s", what, jsonx.Canonical(was))
	case is == nil:
		return what + " removed"
	case brief:
		return fmt.Sprintf("%s was %s, now %s", what, jsonx.Canonical(was), jsonx.Canonical(is))
	}
	return what + " changed"
}

// differing returns the names of the members in which a and b differ, sorted.
func differing(a, b mcp.Object) []string {
	return slices.DeleteFunc(union(names(a), names(b)), func(name string) bool { return equal(a.Get(name), b.Get(name)) })
}

func names(o mcp.Object) []string {
	all := make([]string, len(o))
	for i, m := range o {
		all[i] = m.Name
	}
	return all
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
