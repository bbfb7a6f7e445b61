package kedge

import (
	"encoding/json"
	"reflect"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/schema"
)

// An input turns a request's arguments into a function's parameter.
type input[In any] struct{ *schema.Schema }

// newInput follows the given schema, or In's own if that is nil.
func newInput[In any](entry string, given json.RawMessage) input[In] {
	var s *schema.Schema
	var err error
	if given != nil {
		s, err = schema.Compile(given)
	} else {
		s, err = schema.ForInput(reflect.TypeFor[In]())
	}
	check(entry, err)
	return input[In]{s}
}

// decode validates args, repairing what it can. A blank may count as absent
// only if the function is readOnly.
func (i input[In]) decode(args []byte, readOnly bool) (in In, err error) {
	if args, err = i.Prepare(args, readOnly); err == nil {
		err = jsonx.Unmarshal(args, &in)
	}
	return in, err
}
