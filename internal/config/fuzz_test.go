package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/config"
)

func FuzzLoad(f *testing.F) {
	f.Add("version: 1\nserve: {store: '${STORE:-memory}', scope: [a, b]}\nsources:\n  a: &base\n    command: [x, $${y}]\n    idle-timeout: 1m\n" +
		"    tools: {t: {fixed: {n: 1e3, list: [&n null, *n, {x: TRUE}]}}}\n  b: {<<: *base, disabled: true}\n  c: {db: ~/a.sqlite}\n---\n")
	f.Add("version: 1\nsources:\n  a: &a {url: 'https://a', headers: {A: b}, oauth: {scopes: c}, <<: [*a]}\n")
	f.Add(`/* host */ {"inputs":[{"id":"k","default":"v"}],"servers":{"a":{"command":"x -y","env":{"K":"${input:k}","N":1},},"b":{"url":"https://${env:H:-a}/"}}}`)
	path := filepath.Join(f.TempDir(), "config")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "envfile") {
			return // it would read whatever file the text names
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		switch file, err := config.Load(path); {
		case err != nil && !strings.HasPrefix(err.Error(), path):
			t.Errorf("the error does not name the file: %v", err)
		case err == nil && len(file.Sources) == 0:
			t.Error("it loaded with no source")
		}
	})
}
