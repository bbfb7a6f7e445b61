package portable

import (
	"encoding/json"
	"strconv"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// maxText bounds the bytes of an $id, and of each name in a problem's path.
const maxText = 1024

// A source is one value of the original document. It is taken apart when first
// needed, and only once, however often references lead to it.
type source struct {
	raw    json.RawMessage
	parent *source
	name   string // within parent; an index for an element

	parsed bool
	parts  []*source
	byName map[string]*source // for many parts
}

func (s *source) isObject() bool { return is(s.raw, '{') }

func is(raw json.RawMessage, first byte) bool { return len(raw) > 0 && raw[0] == first }

// children returns the members of an object or the elements of an array.
func (s *source) children() []*source {
	if s.parsed {
		return s.parts
	}
	s.parsed = true
	for _, m := range object(s.raw) {
		s.parts = append(s.parts, &source{raw: m.Value, parent: s, name: m.Name})
	}
	for i, e := range elements(s.raw) {
		s.parts = append(s.parts, &source{raw: e, parent: s, name: strconv.Itoa(i)})
	}
	if len(s.parts) > 16 {
		s.byName = make(map[string]*source, len(s.parts))
		for _, part := range s.parts {
			s.byName[part.name] = part
		}
	}
	return s.parts
}

// child returns the named part of s, or nil.
func (s *source) child(name string) *source {
	parts := s.children()
	if s.byName != nil {
		return s.byName[name]
	}
	for _, part := range parts {
		if part.name == name {
			return part
		}
	}
	return nil
}

// text returns the named member if it is a string.
func (s *source) text(name string) (text string) {
	if member := s.child(name); member != nil {
		text, _ = jsonx.Unquote(member.raw)
	}
	return text
}

func (s *source) path() string {
	if s.parent == nil {
		return ""
	}
	return s.parent.path() + jsonx.Step(s.name[:min(len(s.name), maxText)])
}

// object returns the members of raw, or none if it is not an object.
func object(raw json.RawMessage) (o mcp.Object) {
	if is(raw, '{') {
		o, _ = mcp.ParseObject(raw) // the document has been checked
	}
	return o
}

// elements returns those of raw, or none if it is not an array.
func elements(raw json.RawMessage) (all []json.RawMessage) {
	if is(raw, '[') {
		all, _ = jsonx.Elements(raw) // the document has been checked
	}
	return all
}
