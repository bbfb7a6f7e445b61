package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/kedge-mcp/kedge/internal/config"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/testenv"
)

// yamlChecker returns a function that holds YAML to the schema.
func yamlChecker(t *testing.T) func(text string) error {
	t.Helper()
	viaJSON := func(v any) any {
		data, err := jsonx.Marshal(v)
		if err == nil {
			v, err = jsonschema.UnmarshalJSON(bytes.NewReader(data))
		}
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("urn:kedge", viaJSON(config.FileSchema(settingSchemas()))); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("urn:kedge")
	date := regexp.MustCompile(`(?m): (\d{4}-\d\d-\d\d)( |$)`) // which is text in YAML 1.2, as editors read it
	return func(text string) error {
		var doc any
		if err := yaml.Unmarshal([]byte(date.ReplaceAllString(text, `: "$1"$2`)), &doc); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(viaJSON(doc))
	}
}

func TestTheManualFitsTheSchema(t *testing.T) {
	check, examples := yamlChecker(t), 0
	pages, _ := filepath.Glob(filepath.Join(testenv.Root(t), "docs", "*.md"))
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
			example, has := block[1], func(key string) bool { return strings.Contains("\n"+block[1], "\n"+key+":") }
			if !has("sources") && !has("serve") {
				continue
			}
			for key, line := range map[string]string{"version": "version: 1\n", "sources": "sources: {}\n"} {
				if !has(key) { // it shows a part of a file
					example += line
				}
			}
			if examples++; check(example) != nil {
				t.Errorf("%s: %v\n%s", page, check(example), block[1])
			}
		}
	}
	if examples == 0 {
		t.Error("the manual has no example")
	}
}

func TestTheSchemaAgreesWithTheReader(t *testing.T) {
	t.Setenv("N", "3")
	check, path := yamlChecker(t), filepath.Join(t.TempDir(), "kedge.yaml")
	const demo = "sources: {a: {demo: true}}\n"
	for text, valid := range map[string]bool{
		`sources: {a: {command: x, args: [1, y], env: {A: 1}, max-children: "${N}", idle-timeout: 1m30s}}`:         true,
		`sources: {a: {url: "http://127.0.0.1/", revision: "2025-11-25", tools: {t: {fixed: {n: [1]}}}, deny: x}}`: true,
		demo + "serve: {audit: off, allow-host: [a, b], search: true, rate-limit: 60, shutdown-delay: 0}":          true,
		"sources: {a: {}}":                               false,
		"sources: {a: {demo: true, db: x}}":              false,
		"sources: {a: {db: x, env: {A: b}}}":             false,
		"sources: {a: {command: x, isolation: users}}":   false,
		"sources: {a: {command: x, max-children: -1}}":   false,
		"sources: {a: {command: x, idle-timeout: long}}": false,
		"sources: {a: {demo: true, tools: {t: {x: y}}}}": false,
		demo + "serve: {log-format: xml}":                false,
		demo + "serve: {listen: [a, b]}":                 false,
		demo + "serve: {db: x}":                          false,
		demo + "source: {}":                              false,
	} {
		text = "version: 1\n" + text
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		var s serve
		flags := s.command().Flags()
		file, err := config.Load(path)
		if err == nil {
			err = applySettings(file, flags, s.source.choosing)
		}
		if (err == nil) != valid || (check(text) == nil) != valid {
			t.Errorf("%s\nthe reader says: %v\nthe schema says: %v", text, err, check(text))
		}
	}
}
