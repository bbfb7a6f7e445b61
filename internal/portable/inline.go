package portable

import (
	"encoding/json"
	"regexp"
	"slices"

	"github.com/kedge-mcp/kedge/mcp"
)

// A reach is how far references are followed.
type reach struct {
	unrolled int // times that a definition is written out within itself
	nested   int // references within references
}

// reaches are tried in turn until the result is within its budget, so that a
// large schema loses its depths and not its later parameters.
var reaches = []reach{{3, maxDepth}, {2, maxDepth}, {1, maxDepth}, {1, 8}, {1, 5}, {1, 3}, {1, 2}, {1, 1}, {0, 0}}

// inliningBudget returns how many bytes references may add to a schema.
func inliningBudget(size int) int { return min(32*size, size+128<<10) }

// An inliner is the state of following references.
type inliner struct {
	reach  reach
	budget int
	open   []*source // the targets being written out
	// refStandsAlone says that the keywords beside a $ref do not count.
	refStandsAlone bool
}

var (
	references  = []string{"$ref", "$dynamicRef", "$recursiveRef"}
	annotations = []string{"$schema", "title", "description", "default", "examples", "deprecated"}
	oldDialect  = regexp.MustCompile(`/draft-0[467]/`)
)

// inline replaces the reference in s, if it has one, with its target.
func (r *repairer) inline(src *source, s mcp.Object, at place) mcp.Object {
	for _, keyword := range references {
		ref := src.child(keyword)
		if ref == nil {
			continue
		}
		r.loosen(Reference, ref)
		if s = s.Without(keyword); r.refStandsAlone {
			s = only(s, annotations...)
		}
		if at == optional {
			s = withoutNullDefault(s)
		}
		// What cannot be found could be anything.
		if target := r.survey().targets[ref]; target != nil && target.isObject() {
			s = both(s, r.follow(target, at))
		}
	}
	return s
}

func (r *repairer) follow(target *source, at place) mcp.Object {
	unrolled := 0
	for _, outer := range r.open {
		if outer == target {
			unrolled++
		}
	}
	if unrolled >= r.reach.unrolled || len(r.open) >= r.reach.nested || r.budget < 0 {
		return stub(target, unrolled > 0)
	}
	r.budget -= len(target.raw)
	r.open = append(r.open, target)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	return r.schema(target, at)
}

// stub stands for a target that is not written out.
func stub(target *source, recursive bool) (s mcp.Object) {
	// Beside a $ref, a type may not count.
	if t := target.child("type"); t != nil && is(t.raw, '"') && len(t.raw) <= len(`"integer"`) && target.child("$ref") == nil {
		s = fill(mcp.Object{{Name: "type", Value: t.raw}})
	}
	if recursive {
		s = s.With("description", json.RawMessage(`"Has the same shape as the enclosing value of its kind."`))
	}
	return s
}

func only(s mcp.Object, names ...string) mcp.Object {
	return slices.DeleteFunc(slices.Clone(s), func(m mcp.Member) bool { return !slices.Contains(names, m.Name) })
}
