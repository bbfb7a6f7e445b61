// Package load makes calls as fast as a server answers them, and checks every
// reply. It uses no MCP library, and treats every server alike.
package load

import (
	"bytes"
	"encoding/json"
	"maps"
	"strconv"
	"sync/atomic"
)

// The revisions that stand for the two eras.
const (
	StatelessRevision = "2026-07-28"
	SessionRevision   = "2025-11-25"
)

// Serial stands, anywhere in a [Call], for a number that no other call has. It
// is also the request's id. Every such number has the same length, so a request
// is encoded once and then stamped in place.
const Serial = "1000000000"

var serials atomic.Int64

// NextSerial appends a new number of that kind to dst.
func NextSerial(dst []byte) []byte { return strconv.AppendInt(dst, 1e9+serials.Add(1), 10) }

// SerialOf returns the first id in a message, or nil.
func SerialOf(message []byte) []byte { return serialAt(message, `"id":`) }

func serialAt(message []byte, key string) []byte {
	_, rest, _ := bytes.Cut(message, []byte(key))
	if len(rest) < len(Serial) {
		return nil
	}
	return rest[:len(Serial)]
}

// textAt returns the first string with this key, as it is encoded, or nil.
func textAt(message []byte, key string) []byte {
	_, rest, _ := bytes.Cut(message, []byte(`"`+key+`":"`))
	for i := 0; i < len(rest); i++ {
		switch rest[i] {
		case '\\':
			i++
		case '"':
			return rest[:i]
		}
	}
	return nil
}

// Object is a JSON object.
type Object = map[string]any

// A Call is a request and what must come of it.
type Call struct {
	Method string
	// Name is the tool, prompt or resource that Params name, if any.
	Name   string
	Params Object
	// Bearer is the token to send over HTTP, if any.
	Bearer string
	// Want is the result. A server may add members to its objects.
	Want Object
	// Progress is how many reports of progress must come before the result.
	Progress int
	// Question, if set, is what the server must ask on the way.
	Question *Question
	// Task has the call run as a task, whose result is then fetched.
	Task bool
}

// A Question is an elicitation, and its answer.
type Question struct {
	Key            string
	Params, Answer Object
}

// capabilities are those that c needs of its client.
func (c Call) capabilities() Object {
	switch {
	case c.Question != nil:
		return Object{"elicitation": Object{"form": Object{}}}
	case c.Task:
		return Object{"extensions": Object{"io.modelcontextprotocol/tasks": Object{}}}
	}
	return Object{}
}

// Reply returns the least that a server can answer.
func (c Call) Reply() []byte { return envelope(Object{"result": c.Want}) }

var clientInfo = Object{"name": "bench", "version": "1.0.0"}

// encode returns the request. In the stateless era it says what initialize would have.
func (c Call) encode(stateless bool) []byte {
	meta := Object{}
	if stateless {
		meta["io.modelcontextprotocol/protocolVersion"] = StatelessRevision
		meta["io.modelcontextprotocol/clientInfo"] = clientInfo
		meta["io.modelcontextprotocol/clientCapabilities"] = c.capabilities()
	}
	if c.Progress > 0 {
		meta["progressToken"] = json.Number(Serial)
	}
	params := Object{}
	maps.Copy(params, c.Params)
	if len(meta) > 0 {
		params["_meta"] = meta
	}
	return envelope(Object{"method": c.Method, "params": params})
}

func envelope(members Object) []byte {
	members["jsonrpc"], members["id"] = "2.0", json.Number(Serial)
	return Encode(members)
}

// Encode returns v as JSON. It panics if v cannot be, a mistake in a workload.
func Encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// A form is bytes with a place for a serial wherever they had the first one.
type form struct {
	data   []byte
	places []int
}

func newForm(data, serial []byte) form {
	f := form{data: bytes.Clone(data)}
	for at := 0; ; at += len(serial) {
		i := bytes.Index(data[at:], serial)
		if i < 0 {
			return f
		}
		at += i
		f.places = append(f.places, at)
	}
}

// stamp returns the bytes with serial in its places, valid until the next stamp.
func (f form) stamp(serial []byte) []byte {
	for _, at := range f.places {
		copy(f.data[at:], serial)
	}
	return f.data
}
