package mcp

import (
	"encoding/json"
	"slices"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// An Object is a JSON object taken apart one level deep. Parameters and results
// travel in this form, so reading or adding a member costs no second parse, and
// unknown members and exact numbers survive a relay.
//
// Objects are shared, so no method changes one in place. Nil is the empty object.
type Object []Member

// A Member is one name of an [Object] with its value, which must be valid JSON.
type Member struct {
	Name  string
	Value json.RawMessage
}

// NewObject encodes v, which must encode as a JSON object or as null.
func NewObject(v any) (Object, error) {
	if o, ok := v.(Object); ok {
		return o, nil
	}
	data, err := jsonx.Marshal(v)
	if err != nil {
		return nil, err
	}
	if data[0] != '{' {
		return ParseObject(data)
	}
	o := make(Object, 0, 4)
	for name, value := range jsonx.Split(data) {
		o = append(o, Member{string(name), value})
	}
	return o, nil
}

// ParseObject takes data apart without copying it. No data, or null, is the
// empty object.
func ParseObject(data []byte) (Object, error) {
	if len(data) == 0 || string(data) == "null" {
		return nil, nil
	}
	o := make(Object, 0, 4)
	s := jsonx.Scan(data)
	for name := range s.Members() {
		o = append(o, Member{string(name), s.Value()})
	}
	if err := s.Close(); err != nil {
		return nil, err
	}
	return o, nil
}

// Get returns the value of the named member, or nil if it is absent or null.
func (o Object) Get(name string) json.RawMessage {
	if i := o.index(name); i >= 0 && string(o[i].Value) != "null" {
		return o[i].Value
	}
	return nil
}

// Text returns the named member if it is a string, and "" otherwise.
func (o Object) Text(name string) string {
	s, _ := jsonx.Unquote(o.Get(name))
	return s
}

// Object returns the named member if it is an object, and nil otherwise.
func (o Object) Object(name string) Object {
	member, _ := ParseObject(o.Get(name))
	return member
}

// With returns o with the named member set to value.
func (o Object) With(name string, value json.RawMessage) Object {
	with := append(make(Object, 0, len(o)+1), o...)
	if i := o.index(name); i >= 0 {
		with[i].Value = value
		return with
	}
	return append(with, Member{name, value})
}

// Without returns o less the named members.
func (o Object) Without(names ...string) Object {
	named := func(m Member) bool { return slices.Contains(names, m.Name) }
	if !slices.ContainsFunc(o, named) {
		return o
	}
	return slices.DeleteFunc(slices.Clone(o), named)
}

// Decode stores o in the value that v points to.
func (o Object) Decode(v any) error { return jsonx.Unmarshal(o.JSON(), v) }

// Size returns about how many bytes o's members take when encoded.
func (o Object) Size() (size int) {
	for _, m := range o {
		size += len(m.Name) + len(m.Value) + len(`"":,`)
	}
	return size
}

// JSON returns o encoded.
func (o Object) JSON() json.RawMessage { return o.AppendJSON(make([]byte, 0, o.Size()+len("{}"))) }

// AppendJSON appends o, encoded, to dst.
func (o Object) AppendJSON(dst []byte) []byte {
	dst = append(dst, '{')
	for i, m := range o {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(jsonx.AppendQuote(dst, m.Name), ':')
		if len(m.Value) == 0 {
			dst = append(dst, "null"...)
		}
		dst = append(dst, m.Value...)
	}
	return append(dst, '}')
}

// MarshalJSON implements [json.Marshaler].
func (o Object) MarshalJSON() ([]byte, error) { return o.JSON(), nil }

// UnmarshalJSON implements [json.Unmarshaler].
func (o *Object) UnmarshalJSON(data []byte) (err error) {
	*o, err = ParseObject(slices.Clone(data))
	return err
}

func (o Object) index(name string) int {
	for i := range o {
		if o[i].Name == name {
			return i
		}
	}
	return -1
}
