// Package jsonrpc reads and writes JSON-RPC 2.0 messages as MCP restricts them.
package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// MaxSize is the default bound on one message, in bytes.
const MaxSize = 16 << 20

// A Message is a request, a notification or, with no Method, a response.
type Message struct {
	// ID is a JSON string or number, kept as it was written. It is nil in a
	// notification, and in an error whose request could not be read.
	ID     json.RawMessage
	Method string
	// Params leaves out _meta, which is in Meta. When writing, _meta may be in
	// either.
	Params, Meta mcp.Object
	Result       mcp.Object
	Error        *mcp.Error
}

// IsRequest reports whether m wants a response.
func (m *Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// Response returns the response to the request with the given id: the error if
// there is one, and the result otherwise.
func Response(id json.RawMessage, result mcp.Object, err error) *Message {
	if err == nil {
		return &Message{ID: id, Result: result}
	}
	coded, ok := errors.AsType[*mcp.Error](err)
	if !ok {
		coded = &mcp.Error{Code: mcp.CodeInternal, Message: err.Error()}
	}
	return &Message{ID: id, Error: coded}
}

// Append appends m to dst, on one line.
func (m *Message) Append(dst []byte) []byte {
	start := len(dst)
	dst = append(dst, `{"jsonrpc":"2.0"`...)
	if m.ID != nil {
		dst = append(append(dst, `,"id":`...), m.ID...)
	}
	switch {
	case m.Method != "":
		dst = m.appendParams(jsonx.AppendQuote(append(dst, `,"method":`...), m.Method))
	case m.Error != nil:
		dst = append(append(dst, `,"error":`...), encodeError(m.Error)...)
	default:
		dst = m.Result.AppendJSON(append(dst, `,"result":`...))
	}
	// In valid JSON a raw line break can only be white space.
	blank(dst[start:], '\n')
	blank(dst[start:], '\r')
	return append(dst, '}')
}

func (m *Message) appendParams(dst []byte) []byte {
	if len(m.Params) == 0 && len(m.Meta) == 0 {
		return dst
	}
	dst = m.Params.AppendJSON(append(dst, `,"params":`...))
	if len(m.Meta) == 0 {
		return dst
	}
	dst = dst[:len(dst)-1]
	if len(m.Params) > 0 {
		dst = append(dst, ',')
	}
	return append(m.Meta.AppendJSON(append(dst, `"_meta":`...)), '}')
}

func encodeError(e *mcp.Error) []byte {
	data, err := jsonx.Marshal(e)
	if err != nil { // only Data can be at fault
		return encodeError(&mcp.Error{Code: e.Code, Message: e.Message})
	}
	return data
}

func blank(text []byte, c byte) {
	for i := bytes.IndexByte(text, c); i >= 0; i = bytes.IndexByte(text, c) {
		text[i] = ' '
		text = text[i+1:]
	}
}

// A Frame is what a transport carries at once: a [*Message] or a [Batch].
type Frame interface {
	Append(dst []byte) []byte
}

// A Batch is the responses to a batch of requests.
type Batch []*Message

// Append appends b to dst, on one line.
func (b Batch) Append(dst []byte) []byte {
	dst = append(dst, '[')
	for i, m := range b {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = m.Append(dst)
	}
	return append(dst, ']')
}
