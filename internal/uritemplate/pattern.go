package uritemplate

import (
	"regexp"
	"slices"
	"strings"
)

// compile sets the pattern and groups that match exprs.
func (t *Template) compile(exprs []expression) (err error) {
	var pattern strings.Builder
	inQuery := strings.Contains(t.prefix, "?")
	for i, e := range exprs {
		if e.isQuery() || e.operator == ";" {
			pattern.WriteString(t.parameters(e))
		} else {
			// A variable leaves what it can to an optional neighbour: {name}{.ext}.
			yields := e.after == "" && i+1 < len(exprs) && e.isRequired()
			pattern.WriteString(t.positional(e, stops(e, exprs[i+1:], inQuery), yields))
		}
		pattern.WriteString(regexp.QuoteMeta(e.after))
		inQuery = inQuery || strings.Contains(e.after, "?")
	}
	t.pattern, err = regexp.Compile("^" + pattern.String() + "$")
	return err
}

// parameters returns the pattern for an expression of name=value pairs.
func (t *Template) parameters(e expression) string {
	separator, stop := "&", "#"
	if e.operator == ";" {
		separator, stop = ";", "/?#"
	}
	t.groups = append(t.groups, group{e.vars, separator})
	return optional(e.operator, "("+charExcept(stop)+"*)")
}

// positional returns the pattern for an expression whose values come in order.
func (t *Template) positional(e expression, stop string, yields bool) string {
	separator := ","
	if e.operator == "/" || e.operator == "." {
		separator = e.operator
	}
	repeat := "*"
	if e.isRequired() {
		repeat = "+"
	}
	if yields {
		repeat += "?"
	}
	var pattern string
	for i, v := range slices.Backward(e.vars) {
		except := stop
		if !v.explode && (separator != "," || len(e.vars) > 1) {
			except += separator
		}
		pattern = "(" + charExcept(except) + repeat + ")" + pattern
		if i > 0 {
			pattern = optional(separator, pattern)
		}
	}
	for i := range e.vars {
		t.groups = append(t.groups, group{vars: e.vars[i : i+1]})
	}
	if e.isRequired() {
		return pattern
	}
	return optional(e.operator, pattern)
}

// stops returns the characters that end a value of e unless they are escaped.
func stops(e expression, later []expression, inQuery bool) string {
	switch {
	case e.operator == "#":
		return ""
	case inQuery:
		return "&#"
	case e.operator == "/":
		return "?#"
	case e.operator != "+":
		return "/?#"
	case slices.ContainsFunc(later, expression.isQuery):
		return "?#"
	}
	return ""
}

// charExcept matches one character or one whole escape, so that no value ends
// in the middle of %2F.
func charExcept(stop string) string {
	return "(?:[^%" + stop + "]|%[[:xdigit:]]{2})"
}

func optional(lead, pattern string) string {
	return "(?:" + regexp.QuoteMeta(lead) + pattern + ")?"
}
