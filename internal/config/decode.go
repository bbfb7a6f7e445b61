package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/suggest"
	"github.com/kedge-mcp/kedge/mcp"
)

// A decoder fills Go values from YAML. Variables are expanded after parsing and
// within one scalar, so their values cannot add keys or items. The Go type
// decides how a scalar reads, so that a text such as 007 or no stays as written.
type decoder struct {
	dir string // where relative paths start
}

// decode stores n in what into points to. Errors call it what.
func (d decoder) decode(n *yaml.Node, what string, into any) error {
	n = unalias(n)
	if isNull(n) {
		return errorAt(n.Line, "%s has no value; give it one, or remove it", what)
	}
	var err error
	switch into := into.(type) {
	case **yaml.Node:
		*into = n
	case *json.RawMessage:
		*into, err = d.json(n, what)
	case *mcp.Object:
		*into, err = d.object(n, what)
	default:
		err = d.value(n, what, reflect.ValueOf(into).Elem())
	}
	return err
}

func (d decoder) value(n *yaml.Node, what string, v reflect.Value) error {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.decode(n, what, v.Interface())
	case reflect.Struct:
		return d.structure(n, what, v)
	case reflect.Map:
		entries, err := mapping(n, what)
		v.Set(reflect.MakeMap(v.Type()))
		for _, e := range entries {
			item := reflect.New(v.Type().Elem())
			if err := d.decode(e.value, e.key.Value, item.Interface()); err != nil {
				return err
			}
			v.SetMapIndex(reflect.ValueOf(e.key.Value), item.Elem())
		}
		return err
	case reflect.Slice:
		items := n.Content
		if n.Kind != yaml.SequenceNode { // one item may stand for its list
			items = []*yaml.Node{n}
		}
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			if err := d.decode(item, "an item of "+what, v.Index(i).Addr().Interface()); err != nil {
				return err
			}
		}
		return nil
	}
	return scalar(n, what, v)
}

func (d decoder) structure(n *yaml.Node, what string, v reflect.Value) error {
	entries, err := mapping(n, what)
	fields := fieldsOf(v.Type())
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = keyOf(f)
	}
	for _, e := range entries {
		i := slices.Index(keys, e.key.Value)
		if i < 0 {
			return &lineError{e.key.Line, UnknownKey(e.key.Value, what, keys)}
		}
		field := v.FieldByIndex(fields[i].Index)
		if err := d.decode(e.value, keys[i], field.Addr().Interface()); err != nil {
			return err
		}
		if fields[i].Tag.Get("path") != "" && field.String() != "" {
			field.SetString(resolve(d.dir, field.String()))
		}
	}
	return err
}

// UnknownKey is the error for a key that is not among the known ones of a section.
func UnknownKey(key, section string, known []string) error {
	advice := "the keys are " + strings.Join(known, ", ")
	if near := suggest.Nearest(key, known); len(near) > 0 {
		advice = "did you mean " + near[0] + "?"
	}
	return fmt.Errorf("unknown key %.60q in %s; %s", key, section, advice)
}

func text(n *yaml.Node, what string) (string, error) {
	if n.Kind != yaml.ScalarNode {
		return "", errorAt(n.Line, "%s must be a single value; put text that has a colon or a bracket in quotes", what)
	}
	s, err := expand(n.Value, fromEnv)
	if err != nil {
		return "", &lineError{n.Line, err}
	}
	return s, nil
}

func scalar(n *yaml.Node, what string, v reflect.Value) error {
	s, err := text(n, what)
	if err != nil {
		return err
	}
	var want string
	switch {
	case v.Kind() == reflect.String:
		v.SetString(s)
	case v.Kind() == reflect.Bool:
		want, err = "true or false", (&yaml.Node{Kind: yaml.ScalarNode, Value: s}).Decode(v.Addr().Interface())
	case v.Type() == reflect.TypeFor[time.Duration]():
		var length time.Duration
		length, err = time.ParseDuration(s)
		want = "a duration such as 90s or 10m"
		v.SetInt(int64(length))
	default:
		var number int64
		number, err = strconv.ParseInt(s, 10, v.Type().Bits())
		want = "a whole number"
		v.SetInt(number)
	}
	if err != nil {
		return errorAt(n.Line, "%s must be %s", what, want)
	} else if v.CanInt() && v.Int() < 0 {
		return errorAt(n.Line, "%s cannot be negative", what)
	}
	return nil
}

// json keeps every digit of a number. What JSON would not read as one is text.
func (d decoder) json(n *yaml.Node, what string) (json.RawMessage, error) {
	switch n = unalias(n); {
	case n.Kind == yaml.MappingNode:
		o, err := d.object(n, what)
		return o.JSON(), err
	case n.Kind == yaml.SequenceNode:
		items := make([]json.RawMessage, len(n.Content))
		for i, item := range n.Content {
			var err error
			if items[i], err = d.json(item, what); err != nil {
				return nil, err
			}
		}
		return jsonx.Array(items), nil
	case isNull(n):
		return []byte("null"), nil
	case n.ShortTag() != "!!str" && jsonx.Unmarshal([]byte(strings.ToLower(n.Value)), new(any)) == nil:
		return []byte(strings.ToLower(n.Value)), nil
	}
	s, err := text(n, what)
	return jsonx.Quote(s), err
}

func (d decoder) object(n *yaml.Node, what string) (mcp.Object, error) {
	entries, err := mapping(n, what)
	var o mcp.Object
	for _, e := range entries {
		value, err := d.json(e.value, e.key.Value)
		if err != nil {
			return nil, err
		}
		o = append(o, mcp.Member{Name: e.key.Value, Value: value})
	}
	return o, err
}

type entry struct{ key, value *yaml.Node }

// mapping returns the entries of n, which may be nil, followed by those that it
// merges in with <<.
func mapping(n *yaml.Node, what string) ([]entry, error) {
	if n == nil {
		return nil, nil
	}
	if n = unalias(n); n.Kind != yaml.MappingNode {
		return nil, errorAt(n.Line, "%s must be a set of `key: value` lines", what)
	}
	var entries []entry
	var bases []*yaml.Node
	for pair := range slices.Chunk(n.Content, 2) {
		switch key, value := unalias(pair[0]), unalias(pair[1]); {
		case key.ShortTag() != "!!merge":
			entries = append(entries, entry{key, value})
		case value.Kind == yaml.SequenceNode:
			bases = append(bases, value.Content...)
		default:
			bases = append(bases, value)
		}
	}
	for _, base := range bases {
		inherited, err := mapping(base, what)
		if err != nil {
			return nil, err
		}
		for _, e := range inherited {
			if !slices.ContainsFunc(entries, func(own entry) bool { return own.key.Value == e.key.Value }) {
				entries = append(entries, e)
			}
		}
	}
	return entries, nil
}

func unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

// fieldsOf returns the fields that have a key, those of embedded structs included.
func fieldsOf(t reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return keyOf(f) == "" })
}

func keyOf(f reflect.StructField) string { return f.Tag.Get("yaml") }
