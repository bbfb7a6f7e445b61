package schema

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A structField is a Go field as JSON sees it, embedding undone.
type structField struct {
	reflect.StructField
	key     string   // the name in JSON
	named   bool     // the key came from a tag
	options []string // the rest of the json tag
	via     []reflect.StructField
}

func (f structField) has(option string) bool { return slices.Contains(f.options, option) }

// behindPointer reports whether f vanishes when an embedded pointer is nil.
func (f structField) behindPointer() bool {
	return slices.ContainsFunc(f.via, func(e reflect.StructField) bool { return e.Type.Kind() == reflect.Pointer })
}

// settable reports whether decoding can allocate every embedded pointer above f.
func (f structField) settable() bool {
	return !slices.ContainsFunc(append(slices.Clip(f.via), f.StructField), func(e reflect.StructField) bool {
		return e.Type.Kind() == reflect.Pointer && !e.IsExported()
	})
}

// rivals reports whether g keeps f from having its key: the shallower field
// wins, then the tagged one, and in a tie both lose.
func (f structField) rivals(g structField) bool {
	depth := cmp.Compare(len(g.via), len(f.via))
	return f.key == g.key && (depth < 0 || depth == 0 && (g.named || !f.named))
}

// jsonFields returns the fields of a struct that appear in its JSON, in order.
func jsonFields(t reflect.Type) ([]structField, error) {
	all, err := appendFields(nil, t, nil)
	var fields []structField
	for i, f := range all {
		if !slices.ContainsFunc(all[:i], f.rivals) && !slices.ContainsFunc(all[i+1:], f.rivals) {
			fields = append(fields, f)
		}
	}
	return fields, err
}

func appendFields(all []structField, t reflect.Type, via []reflect.StructField) ([]structField, error) {
	for sf := range t.Fields() {
		tag, inner := sf.Tag.Get("json"), pointee(sf.Type)
		isStruct := inner.Kind() == reflect.Struct
		if visible := sf.IsExported() || sf.Anonymous && isStruct; !visible || tag == "-" {
			continue
		}
		parts := strings.Split(tag, ",")
		f := structField{sf, cmp.Or(parts[0], sf.Name), parts[0] != "", parts[1:], via}
		embedded := !f.named && (f.has("embed") || sf.Anonymous && isStruct)
		var err error
		switch {
		case strings.ContainsAny(f.key, "\\'\"`"):
			err = fmt.Errorf("field %s: a json name cannot hold quotes or backslashes", sf.Name)
		case !embedded:
			all = append(all, f)
		case isStruct && !slices.ContainsFunc(via, func(e reflect.StructField) bool { return pointee(e.Type) == inner }):
			all, err = appendFields(all, inner, append(slices.Clip(via), sf))
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// pointee strips one pointer from t, if it has one.
func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
