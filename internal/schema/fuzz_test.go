package schema_test

import (
	"testing"

	"github.com/kedge-mcp/kedge/internal/schema"
)

// FuzzCompile varies the schema as well, as an upstream can.
func FuzzCompile(f *testing.F) {
	f.Add(`{"type":"object","properties":{"n":{"type":"integer","multipleOf":0.5,"default":1,"x-mcp-header":"N"},"s":{"pattern":"^a","format":"date"}},"required":["n"]}`, `{"n":"2","s":null}`)
	f.Add(`{"type":"object","$defs":{"a":{"anyOf":[{"$ref":"#"},{"items":{"$ref":"#/$defs/a"}}]}},"additionalProperties":{"$ref":"#/$defs/a"}}`, `{"a":"[{}]"}`)
	f.Add(`{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","if":{"required":["a"]},"then":{"properties":{"a":{"enum":[1,[]]}}}}`, `{"a":1.0}`)
	f.Fuzz(func(t *testing.T, text, args string) {
		s, err := schema.Compile([]byte(text))
		if err != nil {
			return
		}
		params, _ := schema.HeaderParams([]byte(text))
		got, err := s.Prepare([]byte(args), true)
		if err != nil {
			return
		}
		if err := s.Validate(got); err != nil {
			t.Errorf("%s became %s, which does not validate: %v", args, got, err)
		}
		for _, p := range params {
			if value, ok := p.Value(got); ok && !p.Matches(got, value) {
				t.Errorf("%s does not match its own header %q", got, value)
			}
		}
	})
}
