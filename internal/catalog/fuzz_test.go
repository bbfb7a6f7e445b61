package catalog_test

import (
	"bytes"
	"testing"

	"github.com/kedge-mcp/kedge/internal/catalog"
)

func FuzzLockFile(f *testing.F) {
	f.Add(`{"kedgeLock":1,"instructions":"Hi","tools":[{"name":"a","inputSchema":{"type":"object","properties":{"n":{"$ref":"#/$defs/n"}},"$defs":{"n":{"enum":[1.0,"x"]}}}}],`+
		`"prompts":[{"name":"p","arguments":[{"name":"x","required":true}]}],"resourceTemplates":[{"uriTemplate":"a://{b}","name":"t"}]}`,
		`{"result":{"tools":[{"name":"a","_meta":{"x":1},"inputSchema":{"required":["n"],"properties":{"n":{"anyOf":[{"$ref":"#"},{"minimum":1e3}]}}}}]}}`)
	f.Add(`[{"name":"a"},{"name":"a","title":"b"}]`, `[]`)
	f.Fuzz(func(t *testing.T, text, otherText string) {
		c, err := catalog.Parse([]byte(text))
		if err != nil {
			return
		}
		locked, err := catalog.Parse(c.Lock())
		if err != nil {
			t.Fatalf("its lock file does not parse: %v\n%s", err, c.Lock())
		}
		if changes := catalog.Diff(locked, c); len(changes) > 0 || !bytes.Equal(locked.Lock(), c.Lock()) {
			t.Errorf("it differs from its own lock file: %v\n%s", changes, c.Lock())
		}
		if other, err := catalog.Parse([]byte(otherText)); err == nil {
			catalog.Diff(c, other)
		}
	})
}
