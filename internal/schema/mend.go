package schema

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

const (
	maxDepth  = 200      // of arguments, before and after a repair
	maxGrowth = 16 << 20 // bytes that defaults may add
)

// A mender copies JSON, filling in defaults and repairing values whose type the
// plan forbids. What it cannot repair it copies, for validation to report.
type mender struct {
	*reader
	out       []byte
	maxSize   int
	readOnly  bool
	unwrapped bool           // the JSON being read came out of a string
	accepted  map[blank]bool // remembered, since a verdict can be costly
}

// A blank is null, "" or [], known by its first byte, offered to a node.
type blank struct {
	to   *node
	kind byte
}

func mend(n *node, data []byte, readOnly bool) ([]byte, error) {
	m := mender{out: make([]byte, 0, len(data)+64), maxSize: len(data) + maxGrowth, readOnly: readOnly}
	m.accepted = map[blank]bool{}
	if err := m.document(n, data); err != nil {
		return nil, unreadable(err)
	}
	return m.out, nil
}

func (m *mender) document(n *node, data []byte) error {
	outer := m.reader
	m.reader = newReader(data)
	defer func() {
		m.release()
		m.reader = outer
	}()
	m.value(n)
	return m.finish(data)
}

func (m *mender) value(n *node) {
	switch kind := m.dec.PeekKind(); {
	case kind == '{' && n.object != nil:
		m.object(n.object)
	case kind == '[' && n.items != nil:
		m.out = append(m.out, '[')
		for m.bracket(); m.more(); m.out = append(m.out, ',') {
			m.value(n.items)
		}
		m.close(']')
	default:
		if raw := m.next(); raw != nil {
			m.leaf(n, raw)
		}
	}
}

// close ends an object or array, each of whose members was followed by a comma.
func (m *mender) close(bracket byte) {
	m.out = append(bytes.TrimSuffix(m.out, []byte(",")), bracket)
	if len(m.out) > m.maxSize {
		m.stop(fmt.Errorf("defaults add more than %d bytes", maxGrowth))
	}
}

func (m *mender) object(o *object) {
	seen := m.mark(len(o.properties))
	defer m.unmark(seen)
	m.out = append(m.out, '{')
	for m.bracket(); m.more(); {
		name := m.next()
		if name == nil {
			return
		}
		if i := o.find(name, 0); i >= 0 {
			seen[i] = m.member(name, o.properties[i].value, !o.properties[i].required)
		} else if o.rest != nil {
			m.member(name, o.rest, false)
		} else {
			m.member(name, anything, false)
		}
	}
	for i, p := range o.properties {
		if !seen[i] && p.fallback != nil {
			m.out = append(jsonx.AppendQuote(m.out, p.name), ':')
			m.out = append(append(m.out, p.fallback...), ',')
		}
	}
	m.close('}')
}

// member copies one member and reports whether it was kept. A blank is dropped
// only from a read-only call, because losing a filter could widen a write.
func (m *mender) member(name []byte, n *node, optional bool) bool {
	start := len(m.out)
	m.out = append(append(m.out, name...), ':')
	m.value(n)
	value := m.out[start+len(name)+1:]
	if optional && m.err == nil && (string(value) == "null" || m.readOnly && isBlank(value)) && !m.accepts(n, value) {
		m.out = m.out[:start]
		return false
	}
	m.out = append(m.out, ',')
	return true
}

func (m *mender) accepts(n *node, value []byte) bool {
	key := blank{n, value[0]}
	if _, ok := m.accepted[key]; !ok {
		m.accepted[key] = n.accepts(value)
	}
	return m.accepted[key]
}

// leaf copies a value that the plan does not look inside, making one repair at most.
func (m *mender) leaf(n *node, raw []byte) {
	switch t := typeOf(raw); {
	case t == typeInteger && n.plain && n.holdsNumber(parseDecimal(raw)):
		m.out = appendPlain(m.out, raw)
	case n.types.has(t):
		m.out = append(m.out, raw...)
	case t == typeString && m.unwrap(n, bytes.TrimSpace(unquote(raw))):
	case string(raw) == "1" && n.types.has(typeBoolean):
		m.out = append(m.out, "true"...)
	case string(raw) == "0" && n.types.has(typeBoolean):
		m.out = append(m.out, "false"...)
	case n.quoted != nil && n.quoted.types.has(t):
		m.out = jsonx.AppendQuote(m.out, raw)
	default:
		m.out = append(m.out, raw...)
	}
}

// unwrap copies the text of a string as JSON, if it is JSON of a type that n
// allows. Structures are unwrapped at one level only, which keeps the work linear.
func (m *mender) unwrap(n *node, text []byte) bool {
	room := maxDepth - m.dec.StackDepth()
	if m.unwrapped {
		room = 0
	}
	if !isStrictJSON(text, room) || typeOf(text)&n.types&^typeNull == 0 {
		return false
	}
	was := m.unwrapped
	m.unwrapped = true
	err := m.document(n, text)
	m.unwrapped = was
	m.stop(err)
	return true
}

// isStrictJSON reports whether text is one JSON value with no duplicate names,
// nested no deeper than depth.
func isStrictJSON(text []byte, depth int) bool {
	if !jsonx.Valid(text) {
		return false
	}
	r := newReader(text)
	defer r.release()
	for r.dec.StackDepth() <= depth {
		if _, err := r.dec.ReadToken(); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
	return false
}
