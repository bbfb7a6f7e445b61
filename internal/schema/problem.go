package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/internal/suggest"
)

// These bounds keep an error short enough for a model to read, whatever was sent.
const (
	maxProblems = 10
	maxEcho     = 60  // bytes of a value or a name
	maxPhrase   = 300 // bytes of a place, a list of choices or a pattern
)

type problem struct{ place, text string }

// problems is the error for a value that does not fit. Nil means that it fits.
type problems []problem

func (ps problems) err() error {
	if ps == nil {
		return nil
	}
	return ps
}

// full reports whether there are more problems than Error lists.
func (ps problems) full() bool { return len(ps) > maxProblems }

// merge adds the problems in more whose places are not yet spoken for.
func (ps problems) merge(more problems) problems {
	known := ps
	for _, p := range more {
		if !slices.ContainsFunc(known, func(q problem) bool { return q.place == p.place }) {
			ps = append(ps, p)
		}
	}
	return ps
}

func (ps problems) Error() string {
	var parts []string
	for _, p := range ps[:min(len(ps), maxProblems)] {
		parts = append(parts, strings.TrimPrefix(p.place+": ", ": ")+p.text)
	}
	if ps.full() {
		parts = append(parts, "and more")
	}
	return strings.Join(parts, "; ")
}

func unreadable(err error) problems {
	return problems{{text: "cannot be checked: " + phrase.Clip(err.Error(), maxPhrase)}}
}

func mismatch(got, want string) string { return "got " + got + ", expected " + want }

// misfit describes a value that n does not hold. The edges of a Go type come up
// only when they are the reason.
func misfit(raw []byte, n *node) string {
	want := n.expects()
	if t := typeOf(raw); t&typeNumber&n.types != 0 && n.min != nil && n.max != nil {
		if d := parseDecimal(raw); n.min.vast && d.compare(n.min.value) < 0 || n.max.vast && d.compare(n.max.value) > 0 {
			want = n.types.phrase() + " from " + n.min.text + " to " + n.max.text
		}
	}
	return mismatch(echo(raw), want)
}

// unknown describes a name that o lacks.
func unknown(name string, o *object) string {
	var names []string
	for _, p := range o.properties {
		names = append(names, p.name)
	}
	if near := suggest.Nearest(name, names); near != nil {
		return fmt.Sprintf("unknown name (did you mean %q?)", near[0])
	}
	if names == nil {
		return "unknown name, expected none"
	}
	return "unknown name, expected " + oneOf(names)
}

var (
	indexToken = regexp.MustCompile(`^\d+$`)
	wordToken  = regexp.MustCompile(`^[\pL\pN_$…-]+$`)
)

// place writes a path as lines[3].qty.
func place(path []string) string {
	var b strings.Builder
	for _, token := range path {
		switch token = phrase.Clip(token, maxEcho); {
		case indexToken.MatchString(token):
			b.WriteString("[" + token + "]")
		case wordToken.MatchString(token):
			b.WriteString("." + token)
		default:
			b.WriteString("[" + strconv.Quote(token) + "]")
		}
	}
	return phrase.Clip(strings.TrimPrefix(b.String(), "."), maxPhrase)
}

// echo shows a JSON value to the caller who sent it.
func echo(raw []byte) string {
	switch {
	case raw[0] == '{':
		return "an object"
	case raw[0] == '[':
		return "an array"
	case raw[0] == '"' && len(raw) > maxEcho:
		return fmt.Sprintf(`%s" (%s)`, phrase.Clip(raw, maxEcho), phrase.Count(countRunes(unquote(raw)), "character"))
	}
	return phrase.Clip(raw, maxEcho)
}

func oneOf(choices []string) string {
	return "one of: " + phrase.Clip(strings.Join(choices, ", "), maxPhrase)
}

// expects says in words what fits n.
func (n *node) expects() string {
	if n.quoted != nil {
		return "a string holding " + n.quoted.expects()
	}
	text := n.types.phrase() + n.length.phrase("character") + n.count.phrase("item")
	switch {
	case n.min.isStated() && n.max.isStated():
		text += " from " + n.min.text + " to " + n.max.text
	case n.min.isStated():
		text += " of at least " + n.min.text
	case n.max.isStated():
		text += " of at most " + n.max.text
	}
	if n.format != nil {
		text += " in " + n.format.name + " format" + examples[n.format.name]
	}
	if n.pattern != nil {
		text += " matching " + phrase.Clip(n.pattern.String(), maxPhrase)
	}
	if n.enum != nil {
		text += ", " + oneOf(n.enum)
	}
	return text
}

func (s typeSet) phrase() string {
	switch s {
	case typeAny:
		return "any value"
	case 0:
		return "nothing"
	}
	var phrases []string
	for _, t := range typeNames {
		if s.has(t.set) {
			phrases = append(phrases, t.phrase)
			s &^= t.set
		}
	}
	return strings.Join(phrases, " or ")
}

func (s span) phrase(unit string) string {
	switch {
	case s.capped && s.min == s.max:
		return " of " + phrase.Count(s.max, unit)
	case s.capped && s.min > 0:
		return fmt.Sprintf(" of %d to %s", s.min, phrase.Count(s.max, unit))
	case s.capped:
		return " of at most " + phrase.Count(s.max, unit)
	case s.min > 0:
		return " of at least " + phrase.Count(s.min, unit)
	}
	return ""
}
