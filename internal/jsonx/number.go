package jsonx

import (
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"reflect"
	"sync"
)

// decoding is one configuration in two forms. Keeping a number exact in an any
// costs a lookup on every field, so only types that have an any pay for it.
type decoding struct{ plain, exact json.Options }

func newDecoding(opts ...json.Options) decoding {
	plain := json.JoinOptions(opts...)
	return decoding{plain, json.JoinOptions(plain, json.WithUnmarshalers(json.UnmarshalFromFunc(decodeAny)))}
}

// holdsAny caches reachesAny by reflect.Type.
var holdsAny sync.Map

// into returns the cheapest form that is right for v.
func (d decoding) into(v any) json.Options {
	t := reflect.TypeOf(v)
	holds, ok := holdsAny.Load(t)
	if !ok {
		holds = reachesAny(t, map[reflect.Type]bool{nil: true})
		holdsAny.Store(t, holds)
	}
	if holds.(bool) {
		return d.exact
	}
	return d.plain
}

// reachesAny reports whether a value of type t can contain an interface.
func reachesAny(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return reachesAny(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if f.Tag.Get("json") != "-" && reachesAny(f.Type, seen) {
				return true
			}
		}
	}
	return t.Kind() == reflect.Interface
}

// decodeAny keeps a number exact, and leaves all else to the library.
func decodeAny(dec *jsontext.Decoder, v *any) error {
	if dec.PeekKind() != '0' || reflect.ValueOf(*v).Kind() == reflect.Pointer {
		return errors.ErrUnsupported
	}
	raw, err := dec.ReadValue()
	*v = jsonv1.Number(raw)
	return err
}
