// Package header names the protocol's HTTP headers and encodes their values.
package header

import (
	"encoding/base64"
	"strings"
)

// The headers, in canonical form so that they can index an http.Header.
const (
	Version     = "Mcp-Protocol-Version"
	Session     = "Mcp-Session-Id"
	Method      = "Mcp-Method"
	Name        = "Mcp-Name"
	ParamPrefix = "Mcp-Param-"
	LastEventID = "Last-Event-Id"
)

// First is Header.Get for a name that is in canonical form already.
func First(h map[string][]string, name string) string {
	if values := h[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

const prefix, suffix = "=?base64?", "?="

// Encode makes text safe as the value of [Name] or of a parameter's header.
func Encode(text string) string {
	if _, wrapped := unwrap(text); !wrapped && printable(text) && strings.TrimSpace(text) == text {
		return text
	}
	return prefix + base64.StdEncoding.EncodeToString([]byte(text)) + suffix
}

// Decode undoes [Encode], and reports whether value was well formed.
func Decode(value string) (string, bool) {
	encoded, wrapped := unwrap(value)
	if !wrapped {
		return value, printable(strings.ReplaceAll(value, "\t", " "))
	}
	text, err := base64.StdEncoding.Strict().DecodeString(encoded)
	return string(text), err == nil
}

func unwrap(value string) (string, bool) {
	rest, ok := strings.CutPrefix(value, prefix)
	if !ok {
		return "", false
	}
	return strings.CutSuffix(rest, suffix)
}

func printable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}
