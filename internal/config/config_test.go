package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/kedge-mcp/kedge/internal/config"
	"github.com/kedge-mcp/kedge/internal/expect"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, path, text string) *config.File {
	t.Helper()
	f, err := config.Load(write(t, path, text))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

const sample = `version: 1
serve:
  listen: ${PORT_UNSET:-127.0.0.1:9000}
  allow-host: [a, b]
sources:
  Our tools: &base
    command: ./bin/server
    args: [007, no, "$${HOME}", "${TRICKY}"]
    idle-timeout: 5m
    max-children: ${COUNT}
    deny: delete_*
    tools:
      get:
        fixed: {id: 9007199254740995123, zip: 01234, on: True, day: 2026-01-02, key: "${TRICKY}", list: [1.50, ~]}
  twin:
    <<: *base
    prefix: ""
    dir: work
  old: {disabled: true, url: "${UNSET}"}
  sales: {db: data/sales.sqlite}
`

const tricky = "a: [b]\n  - \"${COUNT}\" # c"

func TestYAML(t *testing.T) {
	t.Setenv("TRICKY", tricky)
	t.Setenv("COUNT", "3")
	dir := t.TempDir()
	f := load(t, filepath.Join(dir, "kedge.yaml"), sample)
	expect.Equal(t, f.Settings, []config.Setting{{"listen", []string{"127.0.0.1:9000"}, 3}, {"allow-host", []string{"a", "b"}, 4}})
	expect.Equal(t, len(f.Sources), 3)
	ours, twin, sales := f.Sources[0], f.Sources[1], f.Sources[2]
	expect.Equal(t, ours.Backend, config.Backend{
		Command: []string{filepath.Join(dir, "bin", "server"), "007", "no", "${HOME}", tricky},
		Dir:     dir, IdleTimeout: 5 * time.Minute, MaxChildren: 3,
	})
	expect.Equal(t, string(ours.Tools["get"].Fixed.JSON()),
		fmt.Sprintf(`{"id":9007199254740995123,"zip":"01234","on":true,"day":"2026-01-02","key":%q,"list":[1.50,null]}`, tricky))
	expect.Equal(t, []string{ours.Prefix, twin.Prefix, sales.Prefix}, []string{"Our_tools_", "", "sales_"})
	expect.Equal(t, []string{twin.Dir, twin.Deny[0], sales.DB}, []string{filepath.Join(dir, "work"), "delete_*", filepath.Join(dir, "data", "sales.sqlite")})

	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for _, saved := range []string{"\ufeff" + sample, strings.ReplaceAll(sample, "\n", "\r\n"), utf16} {
		expect.Equal(t, load(t, f.Path, saved), f)
	}
}

func TestMistakes(t *testing.T) {
	t.Setenv("SECRET", "sesame")
	const head = "version: 1\nsources:\n  s:\n"
	for text, want := range map[string]string{
		"":                                   "it is empty",
		"sources: {s: {demo: true}}":         ":1: start the file with `version: 1`",
		"version: 2\nfuture: x":              "upgrade kedge",
		"version: 1\nsources:\n\ts: {}":      ":3: this line has a tab",
		"version: 1":                         "no source",
		"version: 1\nSources: {}":            `:2: unknown key "Sources" in the file; did you mean sources?`,
		"version: 1\n---\nversion: 1":        "a second document",
		"version: 1\nversion: 1":             "already defined",
		head + "    comand: x":               `:4: unknown key "comand" in source s; did you mean command?`,
		head + "    prefix: x":               ":3: source s needs exactly one of command, url, db",
		head + "    url: ${SECRET}":          "must start with http",
		head + "    url: ${UNSET}":           ":4: the environment variable UNSET is not set",
		head + "    demo: true\n    env: {}": ":5: env goes with command",
		// An allow whose items are all commented out must not allow everything.
		head + "    demo: true\n    allow:\n":                     ":5: allow has no value",
		head + "    demo: true\n    tools: {t: {scope: x}}":       "did you mean scopes?",
		head + "    demo: true\n    tools: {t: {resource: x}}":    "resource must be a URI",
		head + "    command: x\n    idle-timeout: ${SECRET}":      ":5: idle-timeout must be a duration",
		head + "    command: x\n    isolation: all":               "not one of user",
		head + "    command: [x, {a: b}]":                         "must be a single value",
		head + "    url: http://a\n    oauth: {client-secret: x}": "needs its client-id",
		`{"mcpServers": {"s": {"command": "x",, }}}`:              "line 1, column 38",
		`{"mcpServers": {"s": {"args": []}}}`:                     `server s: it needs either a "command" or a "url"`,
		`{"servers": {"s": {"url": "${input:api-key}"}}}`:         "KEDGE_INPUT_API_KEY",
		`{"servers": {"s": {"command": "${config:python}"}}}`:     "only an editor",
		`{"theme": "dark"}`:                                       "lists no servers",
	} {
		_, err := config.Load(write(t, filepath.Join(t.TempDir(), "config"), text))
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "sesame") {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestMistakesInYAMLItself(t *testing.T) {
	const head = "version: 1\nsources:\n  s:\n    command: x\n"
	aliases, merges := "a0: &a0 [x]\n", "a0: &a0 {x: 1}\n"
	for i := 1; i < 14; i++ {
		many := strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9)
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, many)
		merges += fmt.Sprintf("a%d: &a%[1]d {<<: [%s]}\n", i, many)
	}
	for text, want := range map[string]string{
		head + "    command: y":           `:5: mapping key "command" already defined at line 4`,
		head + "   args: y":               ":5: did not find expected key; check the indentation",
		head + "    args: \"sesame\n\n\n": ":5: found unexpected end of stream",
		head + "    args: [${HOME}]":      "${ in 'single quotes'",
		head + "    args: *sesame":        ":5: no anchor has the name",
		head + "    args: {{ sesame }}":   ":5: a key must be a single value",
		head + "    args: !!int sesame":   "does not fit the !! tag",
		head + "    <<: sesame":           ":5: map merge requires map",
		head + "    remote-roots: sesame": ":5: remote-roots must be true or false",
		"sources: &a\n  s: *a":            ":2: anchor 'a' value contains itself",
		"s: &a\n  <<: *a":                 ":2: merge-key: cyclic merge alias",
		aliases:                           "excessive aliasing",
		merges:                            "excessive aliasing",
		"a: " + strings.Repeat("[", 1e5):  ":1: exceeded max depth",
	} {
		_, err := config.Load(write(t, filepath.Join(t.TempDir(), "kedge.yaml"), text))
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "sesame") || strings.Contains(got, "go-yaml") {
			t.Errorf("%.200s\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestMergesAndBooleans(t *testing.T) {
	f := load(t, filepath.Join(t.TempDir(), "kedge.yaml"), `version: 1
sources:
  a: &a {command: first, remote-roots: Off}
  b: &b {command: second, remote-roots: yes, revision: 2025-06-18}
  both: {<<: [*a, *b]}
  own: {<<: *b, command: third}`)
	var got []string
	for _, s := range f.Sources {
		got = append(got, fmt.Sprint(s.Command, " ", s.RemoteRoots, " ", s.Revision))
	}
	expect.Equal(t, got, []string{"[first] false ", "[second] true 2025-06-18", "[first] false 2025-06-18", "[third] true 2025-06-18"})
}

func TestVSCode(t *testing.T) {
	t.Setenv("KEDGE_INPUT_API_KEY", "sesame")
	t.Setenv("LEVEL", "debug")
	dir := t.TempDir()
	write(t, filepath.Join(dir, ".env"), "\ufeff# keys\r\nexport A=\"one two\"\r\nPORT=1\r\n")
	f := load(t, filepath.Join(dir, ".vscode", "mcp.json"), `{
	// Asked for once.
	"inputs": [{"type": "promptString", "id": "api-key", "password": true}, {"id": "region", "default": "eu"},],
	"servers": {
		"local": {
			"type": "stdio", "command": "node", "args": ["${workspaceFolder}${/}main.js", 8080],
			"envFile": "${workspaceFolder}/.env", "env": {"PORT": 2, "GONE": null, "LEVEL": "${env:LEVEL}"}, "dev": {"watch": "*"},
		},
		/* remote */ "remote": {"type": "http", "url": "https://${input:region}.example/mcp", "headers": {"Authorization": "Bearer ${input:api-key}"}},
	},
} // end`)
	expect.Equal(t, f.Sources[0].Backend, config.Backend{
		Command: []string{"node", filepath.Join(dir, "main.js"), "8080"}, Dir: dir,
		Env: map[string]string{"A": "one two", "PORT": "2", "LEVEL": "debug"},
	})
	expect.Equal(t, f.Sources[1].Backend, config.Backend{URL: "https://eu.example/mcp", Headers: map[string]string{"Authorization": "Bearer sesame"}})
}

func TestAnEnvFileKeepsItsText(t *testing.T) {
	lines := []string{"# keys", `A=pa$SW0RD`, `B="$2b$10$Xyz ${A}"`, `C="C:\Users\me"`, `D="one\ntwo \"2\" too"`, `E='$A\n'`}
	for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, ".env"), strings.Join(lines, lineEnd))
		f := load(t, filepath.Join(dir, "mcp.json"), `{"servers": {"local": {"command": "node", "envFile": ".env"}}}`)
		expect.Equal(t, f.Sources[0].Env, map[string]string{
			"A": "pa$SW0RD", "B": "$2b$10$Xyz ${A}", "C": `C:\Users\me`, "D": "one\ntwo \"2\" too", "E": `$A\n`,
		})
	}
}

func TestClaudeAndCursor(t *testing.T) {
	f := load(t, filepath.Join(t.TempDir(), "claude_desktop_config.json"), `{"globalShortcut": "", "mcpServers": {
		"bridge": {"command": "npx", "args": ["--header", "Authorization:${AUTH_HEADER}", "${UNSET:-x}", "${1}"], "env": {"AUTH_HEADER": "sesame"}},
		"off": {"command": "${UNSET}", "disabled": true},
		"whole.line": {"command": "npx -y server", "disabledTools": ["rm"], "autoApprove": []}}}`)
	expect.Equal(t, f.Sources[0].Command, []string{"npx", "--header", "Authorization:${AUTH_HEADER}", "x", "${1}"})
	expect.Equal(t, f.Sources[1].Command, []string{"npx", "-y", "server"})
	expect.Equal(t, []string{f.Sources[1].Prefix, f.Sources[1].Deny[0]}, []string{"whole_line_", "rm"})
}

func TestTheManualsExamplesLoad(t *testing.T) {
	t.Setenv("TRACKER_TOKEN", "sesame")
	for _, page := range []string{"config.md", "gateway.md"} {
		text, err := os.ReadFile(filepath.Join("..", "..", "docs", page))
		if err != nil {
			t.Fatal(err)
		}
		_, example, _ := strings.Cut(string(text), "```yaml")
		example, _, _ = strings.Cut(example, "```")
		f := load(t, filepath.Join(t.TempDir(), "kedge.yaml"), example)
		expect.Equal(t, f.Sources[len(f.Sources)-1].Name, "tracker")
	}
}
