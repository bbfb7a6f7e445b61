package sqlsource

import (
	"encoding/hex"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

var keyPart = strings.NewReplacer("%", "%25", ",", "%2C")

// formatKey returns a key as a row's URI has it, or "" if none could name it.
func formatKey(t *engine.Table, key []engine.Value) string {
	parts := make([]string, len(key))
	for i, v := range key {
		switch parts[i] = string(v.Bytes); {
		case v.Kind == engine.Blob:
			parts[i] = `\x` + hex.EncodeToString(v.Bytes)
		case v.Kind == engine.Null || !utf8.Valid(v.Bytes):
			return ""
		case v.Kind == engine.Text:
			if read := parsePart(keyColumn(t, i), parts[i]); read.Kind != engine.Text || len(read.Bytes) != len(v.Bytes) {
				parts[i] = "'" + parts[i] + "'"
			}
		}
		if len(t.Key) > 1 {
			parts[i] = keyPart.Replace(parts[i])
		}
	}
	return strings.Join(parts, ",")
}

// parseKey undoes formatKey. It returns nil if text cannot be a key of t.
func parseKey(t *engine.Table, text string) (key []engine.Value) {
	parts := []string{text}
	if t != nil && len(t.Key) > 1 {
		parts = strings.Split(text, ",")
	}
	if t == nil || len(parts) != len(t.Key) {
		return nil
	}
	for i, part := range parts {
		if plain, err := url.PathUnescape(part); err == nil && len(parts) > 1 {
			part = plain
		}
		key = append(key, parsePart(keyColumn(t, i), part))
	}
	return key
}

// keyColumn returns the zero column for a key that the database keeps by itself.
func keyColumn(t *engine.Table, i int) engine.Column {
	if at := slices.IndexFunc(t.Columns, func(c engine.Column) bool { return c.Name == t.Key[i] }); at >= 0 {
		return t.Columns[at]
	}
	return engine.Column{}
}

func parsePart(column engine.Column, part string) engine.Value {
	// In such a column SQLite converts nothing, so 7 and '7' are different keys.
	untyped := column.Type == "" || column.Holds == engine.Blob || strings.EqualFold(column.Type, "ANY")
	digits, marked := strings.CutPrefix(part, `\x`)
	switch data, err := hex.DecodeString(digits); {
	case column.Holds == engine.Text && !untyped:
	case marked && err == nil:
		return engine.Value{Kind: engine.Blob, Bytes: data}
	case untyped && number.MatchString(part):
		return engine.Value{Kind: engine.Number, Bytes: []byte(part)}
	case len(part) > 1 && part[0] == '\'' && part[len(part)-1] == '\'':
		part = part[1 : len(part)-1]
	}
	return engine.Value{Kind: engine.Text, Bytes: []byte(part)}
}
