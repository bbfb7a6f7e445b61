// Package input turns what a person types into the JSON that a schema asks for:
// a tool's arguments, and the answers to a server's questions.
package input

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// maxBranches bounds the parts of a schema that are read for one value, since
// references can loop or multiply.
const maxBranches = 256

// A Field is what a JSON Schema says of one value, as far as typing it goes.
// Whether the value is valid is for the server to say.
type Field struct {
	Name     string
	Required bool

	root mcp.Object
	// branches are the schema and those that it refers to or combines.
	branches []mcp.Object
}

// Schema returns the Field that stands for a whole schema.
func Schema(raw json.RawMessage) Field {
	root, _ := mcp.ParseObject(raw) // one that is not an object says nothing
	return Field{root: root}.child("", root)
}

func (f Field) child(name string, schemas ...mcp.Object) Field {
	for i := 0; i < len(schemas) && i < maxBranches; i++ { // schemas grows on the way
		if path, ok := strings.CutPrefix(schemas[i].Text("$ref"), "#/"); ok {
			target := f.root
			for step := range strings.SplitSeq(path, "/") {
				target = target.Object(step)
			}
			schemas = append(schemas, target)
		}
		for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
			schemas = append(schemas, list[mcp.Object](schemas[i].Get(keyword))...)
		}
	}
	return Field{Name: name, root: f.root, branches: schemas[:min(len(schemas), maxBranches)]}
}

// list reads a keyword that holds a list. One that is malformed says nothing.
func list[T any](raw json.RawMessage) (values []T) {
	if jsonx.Unmarshal(raw, &values) != nil {
		return nil
	}
	return values
}

// get returns the first value that a branch has for keyword.
func (f Field) get(keyword string) json.RawMessage {
	for _, branch := range f.branches {
		if value := branch.Get(keyword); value != nil {
			return value
		}
	}
	return nil
}

// Text returns a keyword that holds text, such as "description".
func (f Field) Text(keyword string) string {
	text, _ := jsonx.Unquote(f.get(keyword))
	return text
}

// Default returns the value that stands for an absent one, or nil.
func (f Field) Default() json.RawMessage { return f.get("default") }

// Properties returns an object's fields, in the order of the schema.
func (f Field) Properties() []Field {
	var names []string
	schemas, required := map[string][]mcp.Object{}, map[string]bool{}
	for _, branch := range f.branches {
		for _, member := range branch.Object("properties") {
			if schemas[member.Name] == nil {
				names = append(names, member.Name)
			}
			schema, _ := mcp.ParseObject(member.Value) // true allows anything, as nil does
			schemas[member.Name] = append(schemas[member.Name], schema)
		}
	}
	for _, name := range list[string](f.get("required")) {
		required[name] = true
	}
	fields := make([]Field, len(names))
	for i, name := range names {
		fields[i] = f.child(name, schemas[name]...)
		fields[i].Required = required[name]
	}
	return fields
}

// inner returns the field that a keyword such as "items" describes.
func (f Field) inner(name, keyword string) Field {
	schema, _ := mcp.ParseObject(f.get(keyword)) // as in Properties
	return f.child(name, schema)
}

func (f Field) items() Field { return f.inner(f.Name, "items") }

// A choice is one of the values that a field is limited to.
type choice struct {
	value json.RawMessage
	title string
}

func (f Field) choices() []choice {
	var choices []choice
	for _, branch := range f.branches {
		titles := list[string](branch.Get("enumNames"))
		for i, value := range list[json.RawMessage](branch.Get("enum")) {
			if choices = append(choices, choice{value: value}); i < len(titles) {
				choices[len(choices)-1].title = titles[i]
			}
		}
		if value := branch.Get("const"); value != nil {
			choices = append(choices, choice{value, branch.Text("title")})
		}
	}
	return choices
}

// types returns the JSON types that the field allows, or none if it does not say.
func (f Field) types() []string {
	var types []string
	for _, branch := range f.branches {
		if name := branch.Text("type"); name != "" {
			types = append(types, name)
		}
		types = append(types, list[string](branch.Get("type"))...)
	}
	if len(types) == 0 {
		for _, c := range f.choices() {
			types = append(types, jsonx.TypeOf(c.value))
		}
	}
	slices.Sort(types)
	return slices.Compact(types)
}

func (f Field) allows(name string) bool { return slices.Contains(f.types(), name) }

// isList reports whether the field takes several values, and not plain text.
func (f Field) isList() bool { return f.allows("array") && !f.allows("string") }

// Type describes the values that the field takes, such as "list of string".
func (f Field) Type() string {
	if f.isList() {
		return "list of " + f.items().scalarType()
	}
	return f.scalarType()
}

func (f Field) scalarType() string {
	var names []string
	for _, c := range f.choices() {
		names = append(names, jsonx.Spell(c.value))
	}
	if len(names) == 0 {
		names = slices.DeleteFunc(f.types(), func(name string) bool { return name == "null" })
	}
	return cmp.Or(strings.Join(names, " | "), "any")
}

// parse returns text as a value of the field. Wherever text is allowed it stays
// text, so a postcode never becomes a number.
func (f Field) parse(text string) (json.RawMessage, error) {
	if len(f.types()) == 0 || f.allows("string") {
		return jsonx.Quote(text), nil
	}
	if value, err := parseJSON([]byte(text)); err == nil {
		if kind := jsonx.TypeOf(value); f.allows(kind) || kind == "number" && f.allows("integer") {
			return value, nil
		}
	}
	return nil, fmt.Errorf("%s takes %s, not %.80q", f.Name, f.expected(), text)
}

func (f Field) expected() string {
	words := map[string]string{
		"array": "a JSON array", "boolean": "true or false", "integer": "a whole number", "number": "a number", "object": "a JSON object",
	}
	types := f.types()
	for i, name := range types {
		types[i] = cmp.Or(words[name], name)
	}
	return strings.Join(types, " or ")
}

func parseJSON(data []byte) (json.RawMessage, error) {
	s := jsonx.Scan(data)
	value := s.Value()
	return value, s.Close()
}
