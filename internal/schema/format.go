package schema

import (
	"bytes"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A format is a named shape of string.
type format struct {
	name  string
	check func(text []byte) bool // nil if the name is only a hint
}

// These two accept no more than Go decodes into time.Time and []byte.
var (
	timeFormat   = &format{"date-time", func(text []byte) bool { return new(time.Time).UnmarshalText(text) == nil }}
	base64Format = &format{"base64", isBase64}
)

// examples help with the formats that callers most often get wrong.
var examples = map[string]string{
	"date-time": " (2026-01-31T09:30:00Z)",
	"date":      " (2026-01-31)",
	"time":      " (09:30:00Z)",
	"duration":  " (P1DT2H)",
}

func (f *format) isChecked() bool { return f != nil && f.check != nil }

// namedFormat borrows the general validator's check, if it has one by that name.
func namedFormat(name string) (*format, error) {
	c, err := newCompiler(map[string]any{"format": name})
	if err != nil {
		return nil, err
	}
	c.AssertFormat()
	s, err := c.Compile(documentURL)
	if err != nil {
		return nil, err
	}
	return &format{name, checkOf(s.Format)}, nil
}

func checkOf(f *jsonschema.Format) func([]byte) bool {
	if f == nil {
		return nil
	}
	return func(text []byte) bool { return f.Validate(string(text)) == nil }
}

// isBase64 reports whether text is padded standard base64, without decoding it.
func isBase64(text []byte) bool {
	digits := bytes.TrimRight(text, "=")
	for _, c := range digits {
		if ok := 'A' <= c && c <= 'Z' || 'a' <= c && c <= 'z' || '/' <= c && c <= '9' || c == '+'; !ok {
			return false
		}
	}
	return len(text)%4 == 0 && len(text)-len(digits) <= 2
}
