package redact_test

import (
	"testing"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/redact"
)

func TestReplacer(t *testing.T) {
	secrets := redact.Secrets{"sesame": "${A}", "sesame-seed": "${B}", "true": "${C}", "": "${D}"}
	secrets.Add(redact.Mark, redact.InHeader("bearer opensays")...)
	secrets.Add(redact.Mark, redact.InHeader("id=first; key=second")...)
	expect.Equal(t, secrets.Replacer(5).Replace("true: sesame-seed, sesame, bearer opensays, id=first; key=second"),
		"true: ${B}, ${A}, bearer [hidden], [hidden] [hidden]")
}

func TestPattern(t *testing.T) {
	secrets := redact.Secrets{"a": ""}
	expect.Equal(t, secrets.Pattern() == nil, true)
	secrets.Add("", "open.sesame-for-ada", "word", "\xff\xfe\xfd\xfc")
	expect.Equal(t, secrets.Pattern().ReplaceAllString(`a "open.sesame-f…" word, words, openXsesame`, "*"), `a "*" *, words, openXsesame`)
}
