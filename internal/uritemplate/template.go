// Package uritemplate matches URIs against RFC 6570 templates.
//
// {x} and {+x} must be present and not empty. {/x}, {.x}, {#x}, {;x}, {?x} and
// {&x} are optional, and the last three match in any order. An exploded list
// stays one string: a/b for {/x*}, a.b for {.x*} and a,b for the rest.
package uritemplate

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxTemplate = 2048 // bytes
	maxVars     = 32
	maxURI      = 64 << 10 // bytes
)

// A Template is a parsed URI template. It is safe for concurrent use.
type Template struct {
	prefix   string
	literals int
	names    []string
	pattern  *regexp.Regexp // for the text after prefix; RE2 keeps matching linear
	groups   []group        // one for each capture in pattern
}

// A group is the raw text of one variable or, if it has a separator, a list of
// name=value parameters.
type group struct {
	vars      []variable
	separator string
}

// Vars returns the names of the variables, in order.
func (t *Template) Vars() []string { return slices.Clone(t.names) }

// Prefix returns the literal text before the first expression. Every URI that
// matches begins with it.
func (t *Template) Prefix() string { return t.prefix }

// Literals returns the number of bytes outside expressions. Of two templates
// that match, the one with more is the more specific.
func (t *Template) Literals() int { return t.literals }

// Match returns the variables that are present in uri, each percent-decoded
// once, so a value may hold any text, "../" included. A URI does not match if
// it is over 64 KiB, has a parameter that the template lacks, or does not
// decode to UTF-8.
func (t *Template) Match(uri string) (map[string]string, bool) {
	rest, ok := strings.CutPrefix(uri, t.prefix)
	if !ok || len(uri) > maxURI {
		return nil, false
	}
	spans := t.pattern.FindStringSubmatchIndex(rest)
	if spans == nil {
		return nil, false
	}
	values := make(map[string]string, len(t.names))
	for i, g := range t.groups {
		start, end := spans[2*i+2], spans[2*i+3]
		if start >= 0 && !g.bind(values, rest[start:end]) {
			return nil, false
		}
	}
	return values, true
}

func (g group) bind(values map[string]string, text string) bool {
	if g.separator == "" {
		return g.vars[0].bind(values, text)
	}
	found := make([][]string, len(g.vars))
	for param := range strings.SplitSeq(text, g.separator) {
		if param == "" {
			continue
		}
		name, value, _ := strings.Cut(param, "=")
		i := slices.IndexFunc(g.vars, func(v variable) bool { return v.name == name })
		if i < 0 || found[i] != nil && !g.vars[i].explode {
			return false
		}
		found[i] = append(found[i], value)
	}
	for i, v := range g.vars {
		if found[i] != nil && !v.bind(values, strings.Join(found[i], ",")) {
			return false
		}
	}
	return true
}

func (v variable) bind(values map[string]string, text string) bool {
	value, err := url.PathUnescape(text)
	values[v.name] = value
	return err == nil && utf8.ValidString(value) && (v.maxLength == 0 || utf8.RuneCountInString(value) <= v.maxLength)
}
