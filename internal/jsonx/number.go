package jsonx

import (
	stdjson "encoding/json"
	"errors"
	"reflect"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// options is one configuration in two forms. The library takes the standard
// json.Number for a string unless it is given functions for it, and those cost
// a lookup on every field, so only types that can hold a Number get them.
type options struct{ plain, withNumbers json.Options }

func newOptions(opts ...json.Options) options {
	plain := json.JoinOptions(opts...)
	return options{plain, json.JoinOptions(plain,
		json.WithMarshalers(json.MarshalToFunc(encodeNumber)),
		json.WithUnmarshalers(json.JoinUnmarshalers(
			json.UnmarshalFromFunc(decodeNumber),
			json.UnmarshalFromFunc(decodeAny),
		)),
	)}
}

// holdsNumber caches reachesNumber by reflect.Type.
var holdsNumber sync.Map

// of returns the cheapest form that is right for v.
func (o options) of(v any) json.Options {
	t := reflect.TypeOf(v)
	holds, ok := holdsNumber.Load(t)
	if !ok {
		holds = reachesNumber(t, map[reflect.Type]bool{nil: true})
		holdsNumber.Store(t, holds)
	}
	if holds.(bool) {
		return o.withNumbers
	}
	return o.plain
}

// reachesNumber reports whether a value of type t can contain a json.Number.
func reachesNumber(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Interface:
		return true
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return reachesNumber(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if f.Tag.Get("json") != "-" && reachesNumber(f.Type, seen) {
				return true
			}
		}
	}
	return t == reflect.TypeFor[stdjson.Number]()
}

func encodeNumber(enc *jsontext.Encoder, n stdjson.Number) error {
	if kind, length := enc.StackIndex(enc.StackDepth()); kind == '{' && length%2 == 0 {
		return errors.ErrUnsupported // a map key is an ordinary string
	}
	return jsonv1.Number(n).MarshalJSONTo(enc)
}

func decodeNumber(dec *jsontext.Decoder, n *stdjson.Number) error {
	return (*jsonv1.Number)(n).UnmarshalJSONFrom(dec)
}

// decodeAny keeps a number exact, and leaves all else to the library.
func decodeAny(dec *jsontext.Decoder, v *any) error {
	if dec.PeekKind() != '0' || reflect.ValueOf(*v).Kind() == reflect.Pointer {
		return errors.ErrUnsupported
	}
	raw, err := dec.ReadValue()
	*v = stdjson.Number(raw)
	return err
}
