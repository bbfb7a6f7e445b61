package check

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/schema"
	"github.com/kedge-mcp/kedge/mcp"
)

// maxDepth bounds the walk of a schema. A deeper one is malformed.
const maxDepth = 32

// The JSON types of the members of a tool and of its annotations, and of the
// keywords that hand-written schemas get wrong.
var (
	memberTypes = map[string]string{
		"name": "string", "title": "string", "description": "string",
		"outputSchema": "object", "annotations": "object", "_meta": "object", "icons": "array",
	}
	hintTypes = map[string]string{
		"title": "string", "readOnlyHint": "boolean", "destructiveHint": "boolean", "idempotentHint": "boolean", "openWorldHint": "boolean",
	}
	keywordTypes = map[string]string{
		"description": "string", "title": "string", "pattern": "string", "format": "string",
		"required": "array", "enum": "array", "anyOf": "array", "oneOf": "array", "allOf": "array",
		"properties": "object", "$defs": "object",
		"minimum": "number", "maximum": "number", "minLength": "number", "maxLength": "number", "minItems": "number", "maxItems": "number",
	}
	typeNames = []string{"string", "number", "integer", "boolean", "object", "array", "null"}
)

// mistyped finds the members of o, which is at path, that are not as types has them.
func mistyped(o mcp.Object, path string, types map[string]string) (places []Place) {
	for _, m := range o {
		if want, known := types[m.Name]; known && jsonx.TypeOf(m.Value) != want {
			places = append(places, Place{Path: path + "/" + m.Name, Detail: fmt.Sprintf("must be of type %s, not %s", want, jsonx.TypeOf(m.Value))})
		}
	}
	return places
}

func invalidMembers(t *tool) []Place {
	places := slices.Concat(mistyped(t.entry, "", memberTypes), mistyped(t.hints, "/annotations", hintTypes))
	if t.name == "" && places == nil {
		places = append(places, Place{Detail: "a tool has no name"})
	}
	if input := t.entry.Get("inputSchema"); bytes.Contains(input, []byte("x-mcp-header")) {
		if _, err := schema.HeaderParams(input); err != nil {
			places = append(places, Place{Path: "/inputSchema", Detail: err.Error()})
		}
	}
	return places
}

// invalidKeywords does not compile the schema, since that would also refuse
// patterns and dialects that only Go's validator lacks.
func invalidKeywords(t *tool) []Place {
	return invalidIn(t.entry.Get("inputSchema"), "/inputSchema", 0)
}

func invalidIn(raw []byte, path string, depth int) []Place {
	if raw == nil || depth > maxDepth || jsonx.TypeOf(raw) == "boolean" {
		return nil
	}
	if jsonx.TypeOf(raw) != "object" && depth > 0 {
		return []Place{{Path: path, Detail: "must be a schema, not of type " + jsonx.TypeOf(raw)}}
	}
	s, _ := mcp.ParseObject(raw) // at the top, anything else is malformed
	places := mistyped(s, path, keywordTypes)
	if name, ok := jsonx.Unquote(s.Get("type")); ok && !slices.Contains(typeNames, name) {
		places = append(places, Place{Path: path + "/type", Detail: fmt.Sprintf("%.40q is not one of %s", name, strings.Join(typeNames, ", "))})
	}
	for _, k := range s {
		switch kind := jsonx.TypeOf(k.Value); {
		case kind == "object" && (k.Name == "properties" || k.Name == "$defs"):
			for _, m := range s.Object(k.Name) {
				places = append(places, invalidIn(m.Value, path+"/"+k.Name+jsonx.Step(m.Name), depth+1)...)
			}
		case kind == "array" && slices.Contains([]string{"anyOf", "oneOf", "allOf", "items", "prefixItems"}, k.Name):
			elements, _ := jsonx.Elements(k.Value) // it is an array
			for i, e := range elements {
				places = append(places, invalidIn(e, path+"/"+k.Name+"/"+strconv.Itoa(i), depth+1)...)
			}
		case k.Name == "items" || k.Name == "additionalProperties":
			places = append(places, invalidIn(k.Value, path+"/"+k.Name, depth+1)...)
		}
	}
	return places
}
