package schema

import (
	"encoding"
	stdjson "encoding/json"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// A purpose is what the schema of a Go type is for.
type purpose int

const (
	input purpose = iota
	output
	form
)

// maxTypeDepth bounds the nesting of a Go type, recursion aside.
const maxTypeDepth = 100

// A planner turns Go types into nodes.
type planner struct {
	use         purpose
	known       map[reflect.Type]node // composite types, which may still be under way
	depth       int
	defaults    []func() error // checks that must wait until the plan is whole
	constrained bool           // some tag rules out values that its Go type allows
}

func (p *planner) root(t reflect.Type) (*node, error) {
	if t == nil {
		return nil, errors.New("no type")
	}
	var n node
	var err error
	switch t = pointee(t); {
	case p.use == output:
		n, err = p.plan(t)
	case t.Kind() == reflect.Struct && t != reflect.TypeFor[time.Time]():
		n, err = p.planStruct(t)
	case p.use == form:
		err = errors.New("a form must be a struct")
	case t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
		n, err = p.planMap(t)
	case t == reflect.TypeFor[stdjson.RawMessage](), t == reflect.TypeFor[any]():
		n = node{types: typeObject, object: &object{rest: anything}}
	default:
		err = errors.New("arguments must be a struct, a map with string keys or json.RawMessage")
	}
	for _, settle := range p.defaults {
		if err == nil {
			err = settle()
		}
	}
	return &n, err
}

// plan returns a node that the caller may alter. What it points to is shared.
func (p *planner) plan(t reflect.Type) (node, error) {
	if n, ok := p.known[t]; ok {
		return n, nil
	}
	if n, ok := p.planSpecial(t); ok {
		return n, nil
	}
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxTypeDepth {
		return node{}, fmt.Errorf("types nest more than %d deep", maxTypeDepth)
	}
	switch t.Kind() {
	case reflect.Pointer:
		n, err := p.plan(t.Elem())
		if p.use == output {
			n.types |= typeNull
		}
		return n, err
	case reflect.Struct:
		return p.planStruct(t)
	case reflect.Map:
		return p.planMap(t)
	case reflect.Slice, reflect.Array:
		return p.planList(t)
	case reflect.Interface:
		if p.use == output || t.NumMethod() == 0 {
			return *anything, nil
		}
	}
	if n, ok := planScalar(t); ok {
		return n, nil
	}
	return node{}, fmt.Errorf("type %v has no JSON form", t)
}

// The interfaces by which a type takes over its own JSON.
var (
	jsonWriters = []reflect.Type{reflect.TypeFor[json.Marshaler](), reflect.TypeFor[json.MarshalerTo]()}
	jsonReaders = []reflect.Type{reflect.TypeFor[json.Unmarshaler](), reflect.TypeFor[json.UnmarshalerFrom]()}
	textWriters = []reflect.Type{reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextAppender]()}
	textReaders = []reflect.Type{reflect.TypeFor[encoding.TextUnmarshaler]()}
)

// custom returns the JSON types that t's own methods may produce or consume, or
// 0 if it has none.
func (p *planner) custom(t reflect.Type) typeSet {
	asJSON, asText := jsonReaders, textReaders
	if p.use == output {
		asJSON, asText = jsonWriters, textWriters
	}
	switch implements := reflect.PointerTo(t).Implements; {
	case t == reflect.TypeFor[stdjson.Number](): // its methods only make it a number
	case slices.ContainsFunc(asJSON, implements):
		return typeAny
	case slices.ContainsFunc(asText, implements):
		return typeString
	}
	return 0
}

// planSpecial plans the types whose JSON does not follow from their kind.
func (p *planner) planSpecial(t reflect.Type) (node, bool) {
	switch types := p.custom(t); {
	case t == reflect.TypeFor[time.Time]():
		return node{types: typeString, format: timeFormat}, true
	case types != 0:
		return node{types: types}, true
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && p.custom(t.Elem()) == 0:
		return node{types: typeString, format: base64Format}, true
	}
	return node{}, false
}

func planScalar(t reflect.Type) (n node, ok bool) {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[stdjson.Number]():
		n = node{types: typeNumber}
	case t.Kind() == reflect.String:
		n = node{types: typeString}
	case t.Kind() == reflect.Bool:
		n = node{types: typeBoolean}
	case zero.CanInt():
		top, vast := int64(math.MaxInt64)>>(64-t.Bits()), t.Bits() > 16
		n = node{types: typeInteger, plain: true}
		n.min, n.max = newLimit(strconv.FormatInt(-top-1, 10), vast), newLimit(strconv.FormatInt(top, 10), vast)
	case zero.CanUint():
		top := uint64(math.MaxUint64) >> (64 - t.Bits())
		n = node{types: typeInteger, plain: true}
		n.min, n.max = newLimit("0", false), newLimit(strconv.FormatUint(top, 10), t.Bits() > 16)
	case zero.CanFloat():
		top := strconv.FormatFloat(math.MaxFloat64, 'g', -1, 64)
		if t.Bits() == 32 {
			top = strconv.FormatFloat(math.MaxFloat32, 'g', -1, 32)
		}
		n = node{types: typeNumber, min: newLimit("-"+top, true), max: newLimit(top, true)}
	}
	if t == reflect.TypeFor[time.Duration]() {
		n.note = "In nanoseconds."
	}
	return n, n.types != 0
}

func (p *planner) planList(t reflect.Type) (n node, err error) {
	n = node{types: typeArray, items: new(node)}
	if t.Kind() == reflect.Array {
		n.count = span{t.Len(), t.Len(), true}
	}
	p.known[t] = n
	*n.items, err = p.plan(t.Elem())
	return n, err
}

func (p *planner) planMap(t reflect.Type) (n node, err error) {
	n = node{types: typeObject, object: &object{rest: new(node)}}
	switch key, _ := planScalar(t.Key()); {
	case t.Key() == reflect.TypeFor[time.Time]():
		n.object.key = &node{types: typeString, format: timeFormat}
	case t.Key().Kind() == reflect.String, p.custom(t.Key()) != 0:
	case key.types == typeInteger:
		n.object.key, n.note = new(quote(key)), "The keys are integers."
	default:
		return n, fmt.Errorf("type %v cannot be the key of a JSON object", t.Key())
	}
	p.known[t] = n
	*n.object.rest, err = p.plan(t.Elem())
	return n, err
}

func (p *planner) planStruct(t reflect.Type) (node, error) {
	n := node{types: typeObject, object: new(object)}
	if p.use == output {
		n.object.rest = anything // so that a new field breaks no client that holds the old schema
	}
	p.known[t] = n
	fields, err := jsonFields(t)
	if err != nil {
		return n, err
	}
	for _, f := range fields {
		prop, err := p.planField(f)
		if err != nil {
			return n, fmt.Errorf("field %s: %w", f.Name, err)
		}
		n.object.add(prop)
	}
	return n, nil
}

func (p *planner) planField(f structField) (*property, error) {
	t, omitted := f.Type, f.has("omitzero") || f.has("omitempty")
	prop := &property{name: f.key, title: f.Tag.Get("title"), doc: f.Tag.Get("doc")}
	prop.required = !omitted && !f.behindPointer() && (p.use == output || t.Kind() != reflect.Pointer)
	if omitted && t.Kind() == reflect.Pointer {
		t = t.Elem() // nil is left out, never written as null
	}
	n, err := p.plan(t)
	if err != nil {
		return nil, err
	}
	if err := p.constrain(&n, f.Tag); err != nil {
		return nil, err
	}
	if _, ok := planScalar(pointee(f.Type)); ok && f.has("string") && p.custom(pointee(f.Type)) == 0 {
		n = quote(n)
	}
	prop.value = &n
	if p.use == output {
		return prop, nil
	}
	return prop, p.planArgument(prop, f)
}

// literals match the one spelling of each type that Go reads from inside a string.
var literals = map[typeSet]*regexp.Regexp{
	typeBoolean: regexp.MustCompile(`^(true|false)$`),
	typeInteger: regexp.MustCompile(`^(0|-?[1-9][0-9]*)$`),
	typeNumber:  regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?$`),
	typeString:  regexp.MustCompile(`^".*"$`),
}

// quote returns the node for a string that holds the JSON of a scalar.
func quote(inner node) node {
	n := node{types: typeString | inner.types&typeNull, note: inner.note, quoted: &inner}
	inner.types &^= typeNull
	n.pattern = literals[inner.types]
	if inner.types != typeString {
		n.enum = inner.enum
	}
	return n
}
