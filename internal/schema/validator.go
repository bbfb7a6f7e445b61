package schema

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/kedge-mcp/kedge/internal/phrase"
)

// A validator applies a schema given as JSON, every keyword of it.
type validator struct {
	root    *jsonschema.Schema
	anchors []*jsonschema.Schema // what a dynamic reference may resolve to
}

func (v *validator) check(data []byte) problems {
	value, err := decode(data, maxDepth)
	if err != nil {
		return unreadable(err)
	}
	if !v.affords(value, len(data)) {
		return unreadable(errors.New("too much work under this schema"))
	}
	failure, ok := errors.AsType[*jsonschema.ValidationError](v.root.Validate(value))
	if !ok {
		return nil
	}
	found := explain(nil, failure)
	slices.SortStableFunc(found, func(a, b problem) int { return cmp.Compare(a.place, b.place) })
	return found
}

// maxExplained bounds the problems gathered before the first few are chosen.
const maxExplained = 100

// explain appends the leaves of the library's tree of errors.
func explain(found problems, e *jsonschema.ValidationError) problems {
	add := func(text string, names ...string) {
		for _, name := range names[:min(len(names), maxExplained)] {
			found = append(found, problem{place(append(slices.Clip(e.InstanceLocation), name)), text})
		}
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			if len(found) < maxExplained {
				found = explain(found, cause)
			}
		}
	case *kind.AnyOf, *kind.OneOf:
		found = append(found, explainAlternatives(e)...)
	case *kind.Required:
		add("missing", k.Missing...)
	case *kind.AdditionalProperties:
		add("unknown name", k.Properties...)
	default:
		found = append(found, problem{place(e.InstanceLocation), describe(k)})
	}
	return found
}

// explainAlternatives blames the one branch that is for values of this type, if
// there is one, and otherwise says what each branch wanted.
func explainAlternatives(e *jsonschema.ValidationError) problems {
	here := place(e.InstanceLocation)
	if len(e.Causes) == 0 {
		return problems{{here, "fits more than one alternative, expected exactly one"}}
	}
	branches := slices.DeleteFunc(slices.Clone(e.Causes), func(b *jsonschema.ValidationError) bool {
		for len(b.Causes) == 1 {
			b = b.Causes[0]
		}
		_, wrongType := b.ErrorKind.(*kind.Type)
		return wrongType && len(b.InstanceLocation) == len(e.InstanceLocation)
	})
	switch len(branches) {
	case 0:
		branches = e.Causes
	case 1:
		return explain(nil, branches[0])
	}
	var reasons []string
	for _, b := range branches[:min(len(branches), maxProblems)] {
		reasons = append(reasons, strings.TrimPrefix(explain(nil, b)[:1].Error(), here+": "))
	}
	return problems{{here, "fits no alternative (" + phrase.Clip(strings.Join(reasons, " | "), maxPhrase) + ")"}}
}

var english = message.NewPrinter(language.English)

// describe words a failure, in the library's way unless that would echo a value whole.
func describe(failure jsonschema.ErrorKind) string {
	switch k := failure.(type) {
	case *kind.Type:
		return mismatch(k.Got, strings.Join(k.Want, " or "))
	case *kind.Enum:
		var choices []string
		for _, v := range k.Want[:min(len(k.Want), maxPhrase)] {
			choices = append(choices, string(marshal(v)))
		}
		return mismatch(echo(marshal(k.Got)), oneOf(choices))
	case *kind.Pattern:
		return mismatch(echo(marshal(k.Got)), "a string matching "+phrase.Clip(k.Want, maxPhrase))
	case *kind.Format:
		return mismatch(echo(marshal(k.Got)), "a string in "+k.Want+" format"+examples[k.Want])
	case *kind.FalseSchema:
		return "not allowed"
	}
	return phrase.Clip(failure.LocalizedString(english), maxPhrase)
}
