package config

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

var (
	reference = regexp.MustCompile(`\$?\$\{[^{}]*\}`)
	envName   = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// expand replaces each ${…} in text with what lookup makes of its inside, and
// each $${…} with ${…}. What it puts in is not read again.
func expand(text string, lookup func(inside string) (string, error)) (_ string, err error) {
	text = reference.ReplaceAllStringFunc(text, func(ref string) string {
		if strings.HasPrefix(ref, "$$") || err != nil {
			return ref[1:]
		}
		ref, err = lookup(ref[2 : len(ref)-1])
		return ref
	})
	return text, err
}

// fromEnv looks up NAME or NAME:-default.
func fromEnv(inside string) (string, error) {
	name, fallback, hasFallback := strings.Cut(inside, ":-")
	switch value, set := os.LookupEnv(name); {
	case !envName.MatchString(name):
		return "", fmt.Errorf("write a variable as ${NAME} or ${NAME:-default}, and $${ for a plain ${")
	case hasFallback && value == "":
		return fallback, nil
	case set:
		return value, nil
	}
	return "", fmt.Errorf("the environment variable %s is not set; set it, or write ${%[1]s:-default}", name)
}

// Escape returns the value that stands for text, with no variable filled in.
func Escape(text string) string { return reference.ReplaceAllString(text, "$$$0") }
