package schema

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// constraints are the tags that rule out values. They apply in this order, so
// enum comes last to be checked against the rest.
var constraints = []struct {
	tag   string
	types typeSet // what the tag can speak of
	apply func(n *node, text string) error
}{
	{"minItems", typeArray, func(n *node, text string) error { return n.count.setMin(text) }},
	{"maxItems", typeArray, func(n *node, text string) error { return n.count.setMax(text) }},
	{"minLength", typeString, func(n *node, text string) error { return n.length.setMin(text) }},
	{"maxLength", typeString, func(n *node, text string) error { return n.length.setMax(text) }},
	{"min", typeNumber, func(n *node, text string) error { return n.setLimit(&n.min, text) }},
	{"max", typeNumber, func(n *node, text string) error { return n.setLimit(&n.max, text) }},
	{"pattern", typeString, (*node).setPattern},
	{"format", typeString, (*node).setFormat},
	{"enum", typeString | typeNumber, (*node).setEnum},
}

// constrain narrows n by the tags of its field.
func (p *planner) constrain(n *node, tags reflect.StructTag) error {
	// Ignoring JSON Schema's own spelling would leave a bound unenforced.
	for _, keyword := range []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"} {
		if _, ok := tags.Lookup(keyword); ok {
			return fmt.Errorf("there is no tag %s; bounds are min and max, both inclusive", keyword)
		}
	}
	for _, c := range constraints {
		text, ok := tags.Lookup(c.tag)
		if !ok {
			continue
		}
		p.constrained = true
		target := n
		if n.items != nil && c.types != typeArray {
			n.items = new(*n.items) // other fields share the original
			target = n.items
		}
		if target.types == typeAny {
			p.presume(target, c.types)
		}
		if target.types&c.types == 0 {
			return fmt.Errorf("tag %s does not apply to %s", c.tag, (target.types &^ typeNull).phrase())
		}
		if err := c.apply(target, text); err != nil {
			return fmt.Errorf("tag %s:%q: %w", c.tag, text, err)
		}
	}
	return nil
}

// presume takes a tag's word for the JSON type of a Go type that has its own marshaler.
func (p *planner) presume(n *node, types typeSet) {
	if n.types = types; types.has(typeString) {
		n.types = typeString
	} else if types == typeArray {
		n.items = anything
	}
	if p.use == output {
		n.types |= typeNull
	}
}

func (s *span) setMin(text string) (err error) {
	s.min, err = s.within(text)
	return err
}

func (s *span) setMax(text string) (err error) {
	s.max, err = s.within(text)
	s.capped = true
	return err
}

func (s span) within(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, errors.New("expected a whole number")
	}
	if !s.holds(n) {
		return 0, errors.New("conflicts with a length" + s.phrase("unit"))
	}
	return n, nil
}

func (n *node) setLimit(side **limit, text string) error {
	if err := n.checkLiteral(text); err != nil {
		return err
	}
	*side = newLimit(text, false)
	return nil
}

// checkLiteral checks that a string or a number, written as in a tag, fits n.
func (n *node) checkLiteral(text string) error {
	if !n.types.has(typeString) && !isNumber([]byte(text)) {
		return fmt.Errorf("%q is not a number", text)
	}
	found, _ := walk(n, n.literal(text))
	return found.err()
}

// literal returns the JSON for a value written as in a tag, where strings have no quotes.
func (n *node) literal(text string) []byte {
	if raw := jsontext.Value(text); n.types&^typeNull != typeString && raw.IsValid() && text == strings.TrimSpace(text) {
		return raw
	}
	return jsonx.Quote(text)
}

func (n *node) setPattern(text string) (err error) {
	n.pattern, err = regexp.Compile(text)
	return err
}

func (n *node) setFormat(text string) (err error) {
	switch {
	case text == "":
		return errors.New("expected a name")
	case n.format == nil:
		n.format, err = namedFormat(text)
	case n.format.name != text:
		err = fmt.Errorf("the Go type is always in %s format", n.format.name)
	}
	return err
}

func (n *node) setEnum(text string) error {
	values := splitList(text)
	if len(values) == 0 {
		return errors.New("expected values")
	}
	for i, value := range values {
		if slices.Contains(values[:i], value) {
			return fmt.Errorf("%q appears twice", value)
		}
		if err := n.checkLiteral(value); err != nil {
			return err
		}
	}
	n.enum = values
	return nil
}

func splitList(text string) []string {
	if text == "" {
		return nil
	}
	values := strings.Split(text, ",")
	for i, v := range values {
		values[i] = strings.TrimSpace(v)
	}
	return values
}

// planArgument applies what matters only to a field that a caller fills in.
func (p *planner) planArgument(prop *property, f structField) error {
	if !f.settable() {
		return errors.New("an embedded pointer to an unexported struct cannot be decoded")
	}
	if p.use == form && !prop.value.fitsForm() {
		return errors.New("a form holds only strings, numbers, booleans and []string with an enum tag")
	}
	if header, ok := f.Tag.Lookup("header"); ok {
		if err := prop.setHeader(header); err != nil {
			return fmt.Errorf("tag header:%q: %w", header, err)
		}
	}
	if text, ok := f.Tag.Lookup("default"); ok {
		prop.required = false
		p.defaults = append(p.defaults, func() error {
			if err := prop.setDefault(text, f.Type); err != nil {
				return fmt.Errorf("field %s: tag default:%q: %w", f.Name, text, err)
			}
			return nil
		})
	}
	return nil
}

// The integers that a header may carry are those that JavaScript holds exactly.
var minSafe, maxSafe = newLimit("-9007199254740991", true), newLimit("9007199254740991", true)

func (p *property) setHeader(name string) error {
	n := p.value
	if n.types == typeInteger && n.min.value.compare(minSafe.value) < 0 {
		n.min = minSafe
	}
	if n.types == typeInteger && n.max.value.compare(maxSafe.value) > 0 {
		n.max = maxSafe
	}
	p.header = name
	return checkHeader(name, n.types)
}

// setDefault reads a default as a literal or, for a slice, also as a list.
func (p *property) setDefault(text string, t reflect.Type) error {
	raw := p.value.literal(text)
	if items := p.value.items; items != nil && raw[0] != '[' {
		var list [][]byte
		for _, item := range splitList(text) {
			list = append(list, items.literal(item))
		}
		raw = fmt.Appendf(nil, "[%s]", bytes.Join(list, []byte(",")))
	}
	if found, _ := walk(p.value, raw); found != nil {
		return found
	}
	raw, err := mend(p.value, raw, false)
	if err == nil && p.value.quoted == nil {
		err = jsonx.Unmarshal(raw, reflect.New(t).Interface()) // a custom unmarshaler may object
	}
	p.fallback = raw
	return err
}
