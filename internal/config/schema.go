package config

import (
	"encoding/json"
	"reflect"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/upstream"
	"github.com/kedge-mcp/kedge/mcp"
)

// A Schema is as much of JSON Schema, draft 7, as describing kedge.yaml takes.
type Schema struct {
	Dialect     string `json:"$schema,omitempty"`
	Description string `json:"description,omitempty"`
	// Type is a list of one or more.
	Type         []string           `json:"type,omitempty"`
	Const        int                `json:"const,omitempty"`
	Enum         []string           `json:"enum,omitempty"`
	Pattern      string             `json:"pattern,omitempty"`
	Minimum      *int               `json:"minimum,omitempty"`
	Items        *Schema            `json:"items,omitempty"`
	Properties   map[string]*Schema `json:"properties,omitempty"`
	Required     []string           `json:"required,omitempty"`
	Dependencies map[string]*Schema `json:"dependencies,omitempty"`
	// Others is false, or the *Schema of other keys' values.
	Others any       `json:"additionalProperties,omitzero"`
	AnyOf  []*Schema `json:"anyOf,omitempty"`
	OneOf  []*Schema `json:"oneOf,omitempty"`
}

// FileSchema describes kedge.yaml by the types that it is read into. Settings
// are the keys under serve.
func FileSchema(settings map[string]*Schema) *Schema {
	file := SchemaOf(reflect.TypeFor[document](), nil)
	file.Dialect, file.Description = "http://json-schema.org/draft-07/schema#", "What kedge serve --config serves."
	file.Required = []string{"version", "sources"}
	file.Properties["version"] = &Schema{Const: Version}
	file.Properties["serve"] = &Schema{Type: []string{"object"}, Properties: settings, Others: false}
	file.Properties["sources"] = &Schema{Type: []string{"object"}, Others: sourceSchema()}
	return file
}

// sourceSchema holds a source to the "for" tags of [Backend], as checkKind does.
func sourceSchema() *Schema {
	having := func(keys []string) (each []*Schema) {
		for _, key := range keys {
			each = append(each, &Schema{Required: []string{key}})
		}
		return each
	}
	source := SchemaOf(reflect.TypeFor[Source](), nil)
	source.OneOf, source.Dependencies = having(kinds()), map[string]*Schema{}
	for _, f := range fieldsOf(reflect.TypeFor[Backend]()) {
		if with := f.Tag.Get("for"); with != "" && with != keyOf(f) {
			source.Dependencies[keyOf(f)] = &Schema{AnyOf: having(strings.Split(with, ","))}
		}
	}
	return source
}

// Choices returns all the values that a key of a source takes, or nil if they are not few.
func Choices(key string) []string {
	switch key {
	case "isolation":
		return []string{string(upstream.User), string(upstream.Session), string(upstream.Shared)}
	case "revision":
		return client.Revisions()
	}
	return nil
}

// SchemaOf describes what the decoder reads into t. Choices, if any, are its only values.
func SchemaOf(t reflect.Type, choices []string) *Schema {
	switch {
	case choices != nil:
		return orVariable(&Schema{Enum: choices})
	case t == reflect.TypeFor[json.RawMessage]():
		return &Schema{}
	case t == reflect.TypeFor[mcp.Object]():
		return &Schema{Type: []string{"object"}}
	case t == reflect.TypeFor[time.Duration]():
		return orVariable(&Schema{Type: []string{"string", "integer"}, Pattern: `^(0|([0-9.]+(ns|us|µs|ms|s|m|h))+)$`})
	}
	switch t.Kind() {
	case reflect.Pointer:
		return SchemaOf(t.Elem(), nil)
	case reflect.Struct:
		s := &Schema{Type: []string{"object"}, Properties: map[string]*Schema{}, Others: false}
		for _, f := range fieldsOf(t) {
			s.Properties[keyOf(f)] = SchemaOf(f.Type, Choices(keyOf(f)))
		}
		return s
	case reflect.Map:
		return &Schema{Type: []string{"object"}, Others: SchemaOf(t.Elem(), nil)}
	case reflect.Slice: // one item may stand for its list
		item := SchemaOf(t.Elem(), nil)
		return &Schema{AnyOf: []*Schema{{Type: []string{"array"}, Items: item}, item}}
	case reflect.String:
		return &Schema{Type: []string{"string", "number", "boolean"}}
	case reflect.Bool:
		return orVariable(&Schema{Type: []string{"boolean"}})
	}
	return orVariable(&Schema{Type: []string{"integer"}, Minimum: new(0)})
}

func orVariable(s *Schema) *Schema {
	return &Schema{AnyOf: []*Schema{s, {Type: []string{"string"}, Pattern: `\$\{.+\}`}}}
}
