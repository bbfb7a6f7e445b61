package jsonrpc

import (
	"bytes"
	"encoding/json"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// MaxDepth bounds how deeply a message may nest.
	MaxDepth = 200
	// MaxBatch bounds the messages in one batch.
	MaxBatch = 100
	// maxMembers bounds params, _meta and results, whose members are found by
	// a linear search.
	maxMembers = 1000
)

var byteOrderMark = []byte("\uFEFF")

// Parse reads one message, which keeps slices of data. With an error, the
// message still holds the id and the method if they could be read, so that the
// error can be addressed.
func Parse(data []byte) (*Message, *mcp.Error) {
	data = bytes.TrimPrefix(data, byteOrderMark)
	m := new(Message)
	e := envelope{Message: m, scan: jsonx.Scan(data)}
	if e.scan.Is('{') {
		e.read()
	} else {
		e.scan.Value()
		e.refuse(mcp.CodeInvalidRequest, "a message must be a JSON object")
	}
	if err := e.scan.Close(); err != nil {
		return m, mcp.Errorf(mcp.CodeParse, "the message is not valid JSON: %.300v", err)
	}
	if jsonx.Deeper(data, MaxDepth) {
		return m, mcp.Errorf(mcp.CodeInvalidRequest, "the message nests more than %d levels deep", MaxDepth)
	}
	e.check()
	return m, e.problem
}

// IsBatch reports whether data is an array of messages.
func IsBatch(data []byte) bool { return bytes.HasPrefix(trimStart(data), []byte("[")) }

// SplitBatch returns the members of a batch, each ready for [Parse].
func SplitBatch(data []byte) ([]json.RawMessage, *mcp.Error) {
	members, err := jsonx.Elements(trimStart(data))
	if err != nil {
		return nil, mcp.Errorf(mcp.CodeParse, "the batch is not valid JSON: %.300v", err)
	}
	if len(members) == 0 || len(members) > MaxBatch {
		return nil, mcp.Errorf(mcp.CodeInvalidRequest, "a batch holds 1 to %d messages, and this one has %d", MaxBatch, len(members))
	}
	return members, nil
}

// IsID reports whether raw is a string or a number, as ids and progress tokens are.
func IsID(raw json.RawMessage) bool {
	return len(raw) > 0 && (raw[0] == '"' || raw[0] == '-' || '0' <= raw[0] && raw[0] <= '9')
}

func trimStart(data []byte) []byte {
	return bytes.TrimLeft(bytes.TrimPrefix(data, byteOrderMark), " \t\r\n")
}

// An envelope is a message being read. It reads on past a problem, because the
// id may come last.
type envelope struct {
	*Message
	scan      *jsonx.Scanner
	versioned bool
	hasResult bool
	nullID    bool
	problem   *mcp.Error
}

func (e *envelope) refuse(code int, message string) {
	if e.problem == nil {
		e.problem = &mcp.Error{Code: code, Message: message}
	}
}

func (e *envelope) read() {
	for name := range e.scan.Members() {
		switch string(name) {
		case "jsonrpc":
			e.versioned = string(e.scan.Value()) == `"2.0"`
		case "id":
			if id := e.scan.Value(); IsID(id) {
				e.ID = id
			} else if e.nullID = string(id) == "null"; !e.nullID {
				e.refuse(mcp.CodeInvalidRequest, "the id must be a string or a number")
			}
		case "method":
			e.Method = method(e.scan.Value())
		case "params":
			e.Params = e.object("params", &e.Meta)
		case "result":
			e.hasResult = true
			e.Result = e.object("result", nil)
		case "error":
			if jsonx.Unmarshal(e.scan.Value(), &e.Error) != nil {
				e.refuse(mcp.CodeInvalidRequest, "an error must be an object with a code and a message")
			}
		default:
			e.scan.Value()
		}
	}
}

// object reads an object or null. If meta is not nil, _meta goes there.
func (e *envelope) object(what string, meta *mcp.Object) mcp.Object {
	if !e.scan.Is('{') {
		if string(e.scan.Value()) != "null" {
			e.refuse(mcp.CodeInvalidParams, what+" must be an object")
		}
		return nil
	}
	o := make(mcp.Object, 0, 3)
	for name := range e.scan.Members() {
		switch {
		case meta != nil && string(name) == "_meta":
			*meta = e.object("_meta", nil)
		case len(o) == maxMembers:
			e.scan.Value()
			e.refuse(mcp.CodeInvalidParams, what+" has more than 1000 members")
		default:
			o = append(o, mcp.Member{Name: intern(name), Value: e.scan.Value()})
		}
	}
	return o
}

// method is "" if raw is not a string.
func method(raw []byte) string {
	if string(raw) == `"`+mcp.MethodCallTool+`"` {
		return mcp.MethodCallTool
	}
	name, _ := jsonx.Unquote(raw)
	return name
}

// common are the names in nearly every call and its result.
var common = []string{
	"name", "arguments", "content", "structuredContent", "resultType", "_meta",
	revision.MetaVersion, revision.MetaClientInfo, revision.MetaCapabilities,
}

// intern is string(name), without the allocation for a common one.
func intern(name []byte) string {
	for _, s := range common {
		if s == string(name) {
			return s
		}
	}
	return string(name)
}

func (e *envelope) check() {
	switch {
	case !e.versioned:
		e.refuse(mcp.CodeInvalidRequest, `a message must have "jsonrpc":"2.0"`)
	case e.Method == "" && !e.hasResult && e.Error == nil:
		e.refuse(mcp.CodeInvalidRequest, "a message must have a method, a result or an error")
	case e.Method != "" && (e.hasResult || e.Error != nil):
		e.refuse(mcp.CodeInvalidRequest, "a message with a method cannot have a result or an error")
	case e.nullID && e.Method != "" && !mcp.IsNotification(e.Method):
		e.refuse(mcp.CodeInvalidRequest, "a request's id must be a string or a number, not null")
	}
	if mcp.IsNotification(e.Method) {
		e.ID = nil // some hosts number their notifications
	}
}
