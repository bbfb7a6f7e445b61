package schema

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"slices"

	"github.com/kedge-mcp/kedge/internal/phrase"
)

// A walker checks JSON against a plan in one pass over its tokens.
type walker struct {
	*reader
	data       []byte
	found      problems
	unfinished bool
}

var errEnough = errors.New("enough problems to report")

// walk returns the ways in which data does not fit n. Even if there are none,
// data is unfinished when it lacks a default or spells an integer as Go cannot
// read it.
func walk(n *node, data []byte) (found problems, unfinished bool) {
	w := walker{reader: newReader(data), data: data}
	defer w.release()
	w.value(n)
	if err := w.finish(data); err != nil && !errors.Is(err, errEnough) {
		return unreadable(err), false
	}
	return w.found, w.unfinished
}

func (w *walker) value(n *node) {
	switch kind := w.dec.PeekKind(); {
	case kind == '{' && n.object != nil:
		w.object(n.object)
	case kind == '[' && n.items != nil:
		w.array(n)
	default:
		if raw := w.next(); raw != nil && !w.fits(n, raw) {
			w.report(misfit(raw, n))
		}
	}
}

// fits checks a value that the plan does not look inside.
func (w *walker) fits(n *node, raw []byte) bool {
	switch jsontext.Value(raw).Kind() {
	case '0':
		w.unfinished = w.unfinished || n.plain && !isPlain(raw)
		return n.holdsNumber(parseDecimal(raw))
	case '"':
		return n.holdsString(raw, &w.scratch)
	}
	return n.types.has(typeOf(raw))
}

func (w *walker) array(n *node) {
	count := 0
	for w.bracket(); w.more(); count++ {
		w.value(n.items)
	}
	if !n.count.holds(count) {
		w.report(mismatch(phrase.Count(count, "item"), n.expects()))
	}
}

func (w *walker) object(o *object) {
	seen := w.mark(len(o.properties))
	defer w.unmark(seen)
	i := -1
	for w.bracket(); w.more(); {
		name := w.next()
		if name == nil {
			return
		}
		if i = o.find(name, i+1); i >= 0 {
			seen[i] = true
			w.property(o.properties[i])
		} else {
			w.other(o, name)
		}
	}
	for i, p := range o.properties {
		switch {
		case seen[i]:
		case p.required:
			w.report("missing, expected "+p.value.expects(), p.name)
		case p.fallback != nil:
			w.unfinished = true
		}
	}
}

func (w *walker) property(p *property) {
	start, before := w.dec.InputOffset(), len(w.found)
	w.value(p.value)
	if len(w.found) == before || p.required || w.err != nil {
		return
	}
	if isBlank(bytes.TrimLeft(w.data[start:w.dec.InputOffset()], ": \t\r\n")) {
		w.found[before].text += " (omit it to give no value)"
	}
}

// other checks a member that is not one of the properties.
func (w *walker) other(o *object, name []byte) {
	if o.rest == nil {
		w.report(unknown(string(unquote(name)), o))
		w.next()
		return
	}
	if o.key != nil && !o.key.holdsString(name, &w.scratch) {
		w.report(mismatch("the name "+echo(name), o.key.expects()))
	}
	w.value(o.rest)
}

// report records a problem at what was last read, or at a member of it.
func (w *walker) report(text string, member ...string) {
	if w.err != nil {
		return
	}
	path := append(slices.Collect(w.dec.StackPointer().Tokens()), member...)
	if w.found = append(w.found, problem{place(path), text}); w.found.full() {
		w.stop(errEnough)
	}
}
