// Package schema describes, validates and repairs the JSON that tools take and
// return.
//
// A Schema rests on a plan: a graph of nodes, each saying what one value must
// be. The plan of a Go type is the whole truth, and is what gets published. The
// plan of a schema given as JSON is an outline, enough to repair arguments and
// fill defaults, and a general validator has the last word.
package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// A Schema is a JSON Schema that is ready to check values. It is safe for
// concurrent use.
type Schema struct {
	json    json.RawMessage
	plan    *node
	general *validator // nil for a Go type
	fields  []Field
	trusted bool // every value of the Go type fits, unless it is a nil pointer
}

// A Field is a top-level property of a Schema.
type Field struct {
	Name, Title, Description string
	Required                 bool
	Enum                     []string // of the value or, for an array, of its items
}

// ForInput returns the schema of a tool's arguments, in a form that every known
// host accepts. The type is a struct, a map with string keys, a pointer to
// either, or json.RawMessage or any, which stand for any object.
func ForInput(t reflect.Type) (*Schema, error) { return forType(t, input) }

// ForOutput returns the schema of what [jsonx.Marshal] writes for t. If t is a
// pointer, it is the schema of what t points to, and Encode refuses nil.
func ForOutput(t reflect.Type) (*Schema, error) { return forType(t, output) }

// ForForm returns the requestedSchema of an elicitation for a flat struct.
// Constraints that a form cannot express are enforced but not published.
func ForForm(t reflect.Type) (*Schema, error) { return forType(t, form) }

func forType(t reflect.Type, use purpose) (*Schema, error) {
	p := planner{use: use, known: map[reflect.Type]node{}}
	plan, err := p.root(t)
	var text []byte
	if err == nil {
		text, err = publish(plan, use)
	}
	if err == nil {
		_, err = HeaderParams(text)
	}
	if err != nil {
		return nil, fmt.Errorf("schema of %v: %w", t, err)
	}
	return &Schema{json: text, plan: plan, fields: plan.fields(), trusted: use == output && !p.constrained}, nil
}

// JSON returns the schema as compact JSON, which the caller must not modify.
func (s *Schema) JSON() json.RawMessage { return slices.Clip(s.json) }

// Fields returns the top-level properties in the order they were declared. The
// caller must not modify them.
func (s *Schema) Fields() []Field { return slices.Clip(s.fields) }

// Validate reports what keeps data from fitting the schema as it stands.
func (s *Schema) Validate(data []byte) error {
	if s.general != nil {
		return s.general.check(data).err()
	}
	found, _ := walk(s.plan, data)
	return found.err()
}

var emptyObject = []byte("{}")

// Prepare returns args ready for use: valid, with no unknown names, with
// defaults filled in, and with lossless repairs made to values that did not
// fit. Absent or null arguments read as {}. If readOnly, an optional field
// that cannot hold the "" or [] it was given is dropped.
//
// The arguments must be UTF-8 with no duplicate names. If nothing changes, the
// result is args itself. The caller must not modify it.
func (s *Schema) Prepare(args []byte, readOnly bool) ([]byte, error) {
	if text := bytes.TrimSpace(args); len(text) == 0 || string(text) == "null" {
		args = slices.Clip(emptyObject)
	}
	before, unfinished := s.check(args)
	if before == nil && !unfinished {
		return args, nil
	}
	mended, err := mend(s.plan, args, readOnly)
	if err != nil {
		return nil, err
	}
	if before == nil && s.general == nil {
		return mended, nil // a Go type's defaults were checked when it was planned
	}
	switch after, _ := s.check(mended); {
	case after == nil:
		return mended, nil
	case before == nil:
		return args, nil // the schema's own defaults break it
	default:
		return nil, after
	}
}

// Repair is [Schema.Prepare] for a relay: arguments that fit are returned as they
// are, since their defaults are for whoever runs the tool to fill in.
func (s *Schema) Repair(args []byte, readOnly bool) ([]byte, error) {
	if found, _ := s.check(args); found == nil {
		return args, nil
	}
	return s.Prepare(args, readOnly)
}

// check is walk with the general validator's opinion added.
func (s *Schema) check(args []byte) (found problems, unfinished bool) {
	found, unfinished = walk(s.plan, args)
	if s.general != nil && !found.full() {
		found = found.merge(s.general.check(args))
	}
	return found, unfinished
}

// Encode returns v as JSON that fits the schema. For the schema of a Go type, v
// must be of that type.
func (s *Schema) Encode(v any) ([]byte, error) {
	data, err := jsonx.Marshal(v)
	if err != nil {
		return nil, err
	}
	if !s.trusted || string(data) == "null" {
		if err := s.Validate(data); err != nil {
			return nil, err
		}
	}
	return data, nil
}
