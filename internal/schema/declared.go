package schema

import (
	"encoding/json/jsontext"
	"net/url"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// maxOrdered bounds the property lists whose order is looked up, each by a scan
// of the document.
const maxOrdered = 16

// declaredFields returns the fields of an outline in the order of its document.
func declaredFields(plan *node, raw []byte) []Field {
	fields := plan.fields()
	var declared []string
	described := slices.DeleteFunc(conjuncts(plan.source, typeObject), func(s *jsonschema.Schema) bool { return len(s.Properties) == 0 })
	for _, s := range described[:min(len(described), maxOrdered)] {
		for name := range members(child(locate(raw, s), "properties")) {
			declared = append(declared, name)
		}
	}
	rank := map[string]int{} // negative, so that names from elsewhere come last
	for i, name := range slices.Backward(declared) {
		rank[name] = i - len(declared)
	}
	for i := range fields {
		if s := plan.object.properties[i].value.element().source; s != nil {
			fields[i].Enum = enumOf(s)
		}
	}
	slices.SortStableFunc(fields, func(a, b Field) int { return rank[a.Name] - rank[b.Name] })
	return fields
}

// locate returns the text of s within its document, or nil.
func locate(raw []byte, s *jsonschema.Schema) []byte {
	u, err := url.Parse(s.Location)
	if err != nil || isBuiltIn(s) {
		return nil
	}
	for token := range jsontext.Pointer(u.Fragment).Tokens() {
		raw = child(raw, token)
	}
	return raw
}

// enumOf returns the values that s lists, itself or in its parts.
func enumOf(s *jsonschema.Schema) (texts []string) {
	for _, v := range listed(s) {
		if text, ok := v.(string); ok {
			texts = append(texts, text)
		} else if v != nil {
			texts = append(texts, string(marshal(v)))
		}
	}
	if texts != nil {
		return texts
	}
	for _, sub := range slices.Concat(present(s.Ref), s.AllOf, s.AnyOf, s.OneOf) {
		texts = append(texts, enumOf(sub)...)
	}
	return texts
}
