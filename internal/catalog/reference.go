package catalog

import (
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// A rootSchema is a whole schema, with the parts that references have led to, by
// JSON Pointer.
type rootSchema map[string]mcp.Object

func newRootSchema(raw []byte) rootSchema {
	root, _ := mcp.ParseObject(raw)
	return rootSchema{"": root}
}

// at returns nil if there is no object at pointer.
func (d rootSchema) at(pointer string) mcp.Object {
	const maxPointer = 1024
	part, known := d[pointer]
	if parent, step, ok := strings.CutLast(pointer, "/"); ok && !known && len(pointer) <= maxPointer {
		part = d.at(parent).Object(jsonx.StepName(step))
		d[pointer] = part
	}
	return part
}

// resolve returns the keywords of a schema, with those of what it refers to
// within d, and reports whether it refers to anything.
func (d rootSchema) resolve(raw []byte) (schema mcp.Object, refers bool) {
	const maxHops = 32
	schema, _ = mcp.ParseObject(raw) // true is the empty schema
	for range maxHops {
		pointer, local := strings.CutPrefix(schema.Text("$ref"), "#")
		if !local || d.at(pointer) == nil {
			break
		}
		own := schema.Without("$ref")
		schema, refers = slices.Concat(own, d.at(pointer).Without(names(own)...)), true
	}
	return schema, refers
}
