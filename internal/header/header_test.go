package header_test

import (
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/header"
)

func FuzzEncode(f *testing.F) {
	for _, seed := range []string{"", "plain text", " padded ", "a\r\nInjected: 1", "Zürich", "=?base64?YQ==?=", "=?base64?="} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value := header.Encode(text)
		if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) || strings.TrimSpace(value) != value {
			t.Fatalf("%q is not safe in a header", value)
		}
		if got, ok := header.Decode(value); !ok || got != text {
			t.Fatalf("%q came back as %q, %v", text, got, ok)
		}
	})
}
