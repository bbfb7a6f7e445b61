package schema

import (
	"bytes"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A typeSet is a set of JSON types.
type typeSet uint8

const (
	typeNull typeSet = 1 << iota
	typeBoolean
	typeInteger
	typeFraction
	typeString
	typeArray
	typeObject

	typeNumber = typeInteger | typeFraction
	typeAny    = typeObject<<1 - 1
)

// typeNames lists number before integer, so that the wider name is found first.
var typeNames = []struct {
	set             typeSet
	keyword, phrase string
}{
	{typeObject, "object", "an object"},
	{typeArray, "array", "an array"},
	{typeString, "string", "a string"},
	{typeNumber, "number", "a number"},
	{typeInteger, "integer", "an integer"},
	{typeBoolean, "boolean", "a boolean"},
	{typeNull, "null", "null"},
}

func (s typeSet) has(t typeSet) bool { return s&t == t }

// typeOf returns the type of a JSON value.
func typeOf(raw []byte) typeSet {
	switch raw[0] {
	case 'n':
		return typeNull
	case 't', 'f':
		return typeBoolean
	case '"':
		return typeString
	case '[':
		return typeArray
	case '{':
		return typeObject
	}
	if parseDecimal(raw).isInteger() {
		return typeInteger
	}
	return typeFraction
}

// A node says what one JSON value must be. A recursive type makes a cycle.
type node struct {
	types typeSet
	enum  []string // the text of strings, or the literals of numbers
	note  string   // what a reader needs to know that no keyword says

	min, max *limit
	plain    bool // Go decodes this integer only when it is written as plain digits

	length  span // in characters
	pattern *regexp.Regexp
	format  *format
	quoted  *node // the JSON value that this string holds, for json:",string"

	items *node
	count span

	object *object

	source *jsonschema.Schema // what this node outlines; nil for a Go type
}

// anything is the node that every value fits.
var anything = &node{types: typeAny}

// An object says what the members of a JSON object must be.
type object struct {
	properties []*property
	index      map[string]int // into properties
	rest       *node          // for other names; nil refuses them
	key        *node          // what other names must look like; nil for any
}

type property struct {
	name     string
	value    *node
	required bool
	fallback []byte // the default, as JSON

	title, doc, header string
}

func (o *object) add(p *property) {
	if o.index == nil {
		o.index = map[string]int{}
	}
	o.index[p.name] = len(o.properties)
	o.properties = append(o.properties, p)
}

// find returns the index of the property with a quoted name, or -1. Members
// mostly come in the order of the schema, so a guess saves the hashing.
func (o *object) find(quoted []byte, guess int) int {
	name := unquote(quoted)
	if guess < len(o.properties) && o.properties[guess].name == string(name) {
		return guess
	}
	if i, ok := o.index[string(name)]; ok {
		return i
	}
	return -1
}

// A span is a range of lengths. The zero span holds every length.
type span struct {
	min, max int
	capped   bool // max applies
}

func (s span) holds(n int) bool { return n >= s.min && (!s.capped || n <= s.max) }

// A limit is an inclusive bound on a number.
type limit struct {
	text  string
	value decimal
	vast  bool // the far edge of a Go type: enforced, but noise in a schema
}

func newLimit(text string, vast bool) *limit {
	return &limit{text, parseDecimal([]byte(text)), vast}
}

func (l *limit) isStated() bool { return l != nil && !l.vast }

// element returns the node that a tag such as enum speaks of.
func (n *node) element() *node {
	if n.items != nil {
		return n.items
	}
	return n
}

func (n *node) fields() []Field {
	if n.object == nil {
		return nil
	}
	var fields []Field
	for _, p := range n.object.properties {
		fields = append(fields, Field{p.name, p.title, p.doc, p.required, p.value.element().enum})
	}
	return fields
}

// accepts reports whether a JSON value fits n as it stands.
func (n *node) accepts(raw []byte) bool {
	if n.source != nil {
		return (&validator{root: n.source}).check(raw) == nil
	}
	found, _ := walk(n, raw)
	return found == nil
}

func (n *node) holdsNumber(d decimal) bool {
	equal := func(literal string) bool { return d.compare(parseDecimal([]byte(literal))) == 0 }
	return (n.types.has(typeNumber) || n.types.has(typeInteger) && d.isInteger()) &&
		(n.min == nil || d.compare(n.min.value) >= 0) &&
		(n.max == nil || d.compare(n.max.value) <= 0) &&
		(n.enum == nil || slices.ContainsFunc(n.enum, equal))
}

// holdsString looks inside a quoted string only if a constraint makes it. Text
// with escapes is decoded into scratch.
func (n *node) holdsString(quoted []byte, scratch *[]byte) bool {
	if !n.types.has(typeString) {
		return false
	}
	// A character takes from one byte to the twelve of an escaped surrogate pair.
	size := len(quoted) - len(`""`)
	lengthFits := n.length.holds(size) && n.length.holds((size+11)/12)
	if lengthFits && n.enum == nil && n.pattern == nil && !n.format.isChecked() {
		return true
	}
	text := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(text, '\\') >= 0 {
		*scratch = appendUnquoted((*scratch)[:0], quoted)
		text = *scratch
	}
	return (lengthFits || n.length.holds(countRunes(text))) &&
		(n.enum == nil || slices.ContainsFunc(n.enum, func(s string) bool { return s == string(text) })) &&
		(n.pattern == nil || n.pattern.Match(text)) &&
		(!n.format.isChecked() || n.format.check(text)) &&
		(n.quoted == nil || n.quoted.accepts(text))
}

// countRunes is utf8.RuneCount for valid text, without the copy that it makes.
func countRunes(text []byte) (n int) {
	for _, c := range text {
		if utf8.RuneStart(c) {
			n++
		}
	}
	return n
}
