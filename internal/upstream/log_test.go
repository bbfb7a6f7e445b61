package upstream

import (
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
)

func TestALongLineOfStandardErrorIsBroken(t *testing.T) {
	const secret = "sk-0123456789abcdef"
	x := func(n int) string { return strings.Repeat("x", n) }
	whole := x(16 << 10)
	for name, c := range map[string]struct{ writes, want []string }{
		"at the limit":          {[]string{whole + "\n"}, []string{whole}},
		"past it":               {[]string{whole + "y\n"}, []string{whole, "y"}},
		"with no end":           {[]string{whole, whole, whole}, []string{whole, whole}},
		"not within a secret":   {[]string{x(16<<10-6) + secret + "\n"}, []string{x(16<<10-6) + "${KEY}"}},
		"nor between its parts": {[]string{whole + whole + x(16<<10-6) + secret[:6], secret[6:] + "\n"}, []string{whole, whole, x(16<<10-6) + "${KEY}"}},
	} {
		var got []string
		log := slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Key == "text" {
				got = append(got, a.Value.String())
			}
			return a
		}}))
		w := &stderrLog{log: log, secrets: redactor(&Spec{Env: map[string]string{"KEY": secret}})}
		for _, text := range c.writes {
			expect.Must(io.WriteString(w, text))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %d pieces, ending %q", name, len(got), strings.TrimLeft(strings.Join(got, ""), "x"))
		}
	}
}
