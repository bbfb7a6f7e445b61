package uritemplate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// An expression is the text between a pair of braces, and the literal after it.
type expression struct {
	operator string // "" or one of + # . / ; ? &
	vars     []variable
	after    string
}

type variable struct {
	name      string
	explode   bool
	maxLength int // in characters; 0 means any
}

var varSpec = regexp.MustCompile(`^((?:\w|%[[:xdigit:]]{2})(?:[\w.-]|%[[:xdigit:]]{2})*)(?:(\*)|:([1-9]\d{0,3}))?$`)

// Parse reads an RFC 6570 template of up to 2,048 bytes and 32 variables. It
// refuses one that no URI could be matched against with a single meaning, such
// as {a}{b} or one that uses a name twice.
func Parse(text string) (*Template, error) {
	if len(text) > maxTemplate {
		return nil, fmt.Errorf("URI template is longer than %d bytes", maxTemplate)
	}
	t, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("URI template %q: %w", text, err)
	}
	return t, nil
}

func parse(text string) (*Template, error) {
	if !utf8.ValidString(text) {
		return nil, errors.New("invalid UTF-8")
	}
	pieces := strings.Split(text, "{")
	if strings.Count(text, "}") != len(pieces)-1 {
		return nil, errors.New("unbalanced braces")
	}
	t := &Template{prefix: pieces[0], literals: len(pieces[0])}
	var exprs []expression
	for _, piece := range pieces[1:] {
		e, err := parseExpression(piece)
		if err != nil {
			return nil, err
		}
		for _, v := range e.vars {
			if slices.Contains(t.names, v.name) {
				return nil, fmt.Errorf("variable %q appears twice", v.name)
			}
			t.names = append(t.names, v.name)
		}
		t.literals += len(e.after)
		if exprs, err = appendExpression(exprs, e); err != nil {
			return nil, err
		}
	}
	if len(t.names) > maxVars {
		return nil, fmt.Errorf("more than %d variables", maxVars)
	}
	return t, t.compile(exprs)
}

// parseExpression reads the text from just after one opening brace to the next.
func parseExpression(piece string) (expression, error) {
	body, after, closed := strings.Cut(piece, "}")
	if !closed {
		return expression{}, errors.New("unbalanced braces")
	}
	e := expression{after: after}
	if strings.IndexAny(body, "+#./;?&") == 0 {
		e.operator, body = body[:1], body[1:]
	}
	for spec := range strings.SplitSeq(body, ",") {
		m := varSpec.FindStringSubmatch(spec)
		if m == nil {
			return e, fmt.Errorf("%q is not a variable", spec)
		}
		maxLength, _ := strconv.Atoi(m[3]) // absent reads as 0
		e.vars = append(e.vars, variable{name: m[1], explode: m[2] != "", maxLength: maxLength})
	}
	if e.isQuery() && after != "" && after[0] != '#' {
		return e, fmt.Errorf("%q follows the query variables; put it before them", after)
	}
	return e, nil
}

// appendExpression adds e to exprs. Neighbours that list parameters become one
// expression, so that their parameters can come in any order.
func appendExpression(exprs []expression, e expression) ([]expression, error) {
	if len(exprs) == 0 || exprs[len(exprs)-1].after != "" {
		return append(exprs, e), nil
	}
	switch last := &exprs[len(exprs)-1]; {
	case last.isQuery() && e.isQuery(), last.operator == ";" && e.operator == ";":
		last.vars, last.after = append(last.vars, e.vars...), e.after
		return exprs, nil
	case e.isRequired(), last.isQuery() && e.operator != "#":
		return nil, fmt.Errorf("nothing marks where variable %q begins", e.vars[0].name)
	}
	return append(exprs, e), nil
}

func (e expression) isQuery() bool { return e.operator == "?" || e.operator == "&" }

// isRequired reports whether e has no leading character to show that it is present.
func (e expression) isRequired() bool { return e.operator == "" || e.operator == "+" }
