// Package mirror writes and checks the Mcp-Param headers, in which Streamable
// HTTP repeats some of a call's arguments.
package mirror

import (
	"bytes"
	"net/http"

	"github.com/kedge-mcp/kedge/internal/header"
	"github.com/kedge-mcp/kedge/internal/schema"
	"github.com/kedge-mcp/kedge/mcp"
)

// Headers returns the headers that mirror args.
func Headers(params []schema.HeaderParam, args []byte) http.Header {
	h := http.Header{}
	for _, p := range params {
		if text, ok := p.Value(args); ok {
			h.Set(header.ParamPrefix+p.Header, header.Encode(text))
		}
	}
	return h
}

// Check returns an [*mcp.Error] unless h agrees with args. A nil h comes from a
// transport that has no such headers, and always does.
func Check(h http.Header, params []schema.HeaderParam, args []byte) error {
	if h == nil {
		return nil
	}
	for _, p := range params {
		if err := checkHeader(h, p, args); err != nil {
			return err
		}
	}
	return nil
}

// checkHeader holds a header to the argument that it mirrors.
func checkHeader(h http.Header, p schema.HeaderParam, args []byte) error {
	name := header.ParamPrefix + p.Header
	values := h.Values(name)
	want, present := p.Value(args)
	switch {
	case !present && withinText(args, p.Path):
		return mcp.Errorf(mcp.CodeHeaderMismatch, "the argument that the header %s mirrors must be sent within objects, not within a string", name)
	case !present && len(values) == 0:
		return nil
	case !present:
		return mcp.Errorf(mcp.CodeHeaderMismatch, "the header %s mirrors an argument that was not given; leave it out", name)
	case len(values) == 1:
		if text, ok := header.Decode(values[0]); ok && p.Matches(args, text) {
			return nil
		}
	}
	return mcp.Errorf(mcp.CodeHeaderMismatch, "send the header %s once, with the value %.200q", name, header.Encode(want))
}

// withinText reports whether a string stands where path needs an object. Repair
// would unwrap it, and so let an argument past whatever routes by its header.
func withinText(value []byte, path []string) bool {
	for _, name := range path {
		if bytes.HasPrefix(value, []byte(`"`)) {
			return true
		}
		object, _ := mcp.ParseObject(value)
		value = object.Get(name)
	}
	return false
}
