package gateway

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

func (c *Curation) admitsName(name string) bool {
	return (c.Allow == nil || matchAny(c.Allow, name, false)) && !matchAny(c.Deny, name, false)
}

func (c *Curation) admitsURI(uri string) bool {
	if c.Allow != nil {
		if _, sure := plainURI(uri); !sure || !matchAny(c.Allow, uri, true) {
			return false
		}
	}
	return !c.deniesURI(uri)
}

// deniesURI holds to the patterns both the URI and what a server might make of it.
func (c *Curation) deniesURI(uri string) bool {
	return slices.ContainsFunc(c.Deny, func(pattern string) bool {
		if !isForURIs(pattern) {
			return false
		}
		bare, _, _ := strings.Cut(strings.Replace(uri, "#", "?", 1), "?")
		plainPattern, _ := plainURI(pattern)
		plainBare, _ := plainURI(hostTrimmings.ReplaceAllString(bare, "$1$2$3"))
		plain, sure := plainURI(uri)
		return !sure || match(pattern, uri) || match(plainPattern, plain) || match(plainPattern, plainBare)
	})
}

// hostTrimmings finds a user before the host, and after it a port that is empty or usual.
var hostTrimmings = regexp.MustCompile(`^([^/]*//)(?:[^/]*@)?([^/]*?)(?::0*(?:80|443)?)?(/|$)`)

var ignoredInURIs = strings.NewReplacer("\t", "", "\n", "", "\r", "", "file://localhost/", "file:///")

// plainURI gives the spellings of a URI one form, in which case, escapes and
// empty steps of the path count for nothing. It is not sure of a URI that climbs
// with .. or has a broken escape, which servers read in different ways.
func plainURI(uri string) (plain string, sure bool) {
	decoded, err := url.PathUnescape(strings.TrimSpace(uri))
	if err != nil {
		return uri, false
	}
	scheme, rest, _ := strings.Cut(ignoredInURIs.Replace(strings.ToLower(decoded)), ":")
	steps := strings.FieldsFunc(rest, func(r rune) bool { return r == '/' || r == '\\' })
	steps = slices.DeleteFunc(steps, func(step string) bool { return step == "." })
	return scheme + ":" + strings.Join(steps, "/"), !slices.Contains(steps, "..")
}

func isForURIs(pattern string) bool { return strings.Contains(pattern, ":") }

func matchAny(patterns []string, text string, isURI bool) bool {
	return slices.ContainsFunc(patterns, func(p string) bool { return isForURIs(p) == isURI && match(p, text) })
}

// match reports whether text fits pattern, in which * stands for any text.
func match(pattern, text string) bool {
	head, pattern, wild := strings.Cut(pattern, "*")
	text, ok := strings.CutPrefix(text, head)
	if !ok || !wild {
		return ok && text == ""
	}
	for {
		part, rest, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(text, part)
		}
		if _, text, ok = strings.Cut(text, part); !ok {
			return false
		}
		pattern = rest
	}
}

var templateVariable = regexp.MustCompile(`\{[^{}]*\}`)

// withoutVariables lets a pattern that is a URI template cover what it stands for.
func withoutVariables(patterns []string) []string {
	patterns = slices.Clone(patterns)
	for i, p := range patterns {
		patterns[i] = templateVariable.ReplaceAllString(p, "*")
	}
	return patterns
}
