package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"
	"github.com/tailscale/hujson"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// A hostServer is an entry of a host's file. Hosts add keys of their own, so
// unknown ones are passed over. The transport is found by asking the server,
// so "type" is among them.
type hostServer struct {
	Command       string     `json:"command"`
	Args          []hostText `json:"args"`
	Env           mcp.Object `json:"env"`
	EnvFile       string     `json:"envFile"`
	Cwd           string     `json:"cwd"`
	URL           string     `json:"url"`
	ServerURL     string     `json:"serverUrl"`
	HTTPURL       string     `json:"httpUrl"`
	Headers       mcp.Object `json:"headers"`
	Disabled      bool       `json:"disabled"`
	DisabledTools []string   `json:"disabledTools"`
}

// hostText is a string, or a number or boolean that stands for one.
type hostText string

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (t *hostText) UnmarshalJSON(data []byte) error {
	*t = hostText(jsonx.Spell(data))
	return nil
}

// A hostInput is a value that VS Code would ask its user for.
type hostInput struct {
	ID      string  `json:"id"`
	Default *string `json:"default"`
}

// A host is what the variables of a host's file refer to.
type host struct {
	workspace string
	inputs    []hostInput
}

func (f *File) readHost(text []byte) error {
	standard, err := hujson.Standardize(append(text, '\n')) // which ends a last comment
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	root, err := mcp.ParseObject(standard)
	if err != nil {
		return err
	}
	if nested := root.Object("mcp"); nested.Get("servers") != nil { // VS Code's settings.json
		root = nested
	}
	servers := slices.Concat(root.Object("mcpServers"), root.Object("servers"))
	if len(servers) == 0 {
		return errors.New(`it lists no servers under "mcpServers" or "servers"; a file in Kedge's own format ends in .yaml`)
	}
	h := host{workspace: filepath.Dir(f.Path)}
	if folder := filepath.Base(h.workspace); folder == ".vscode" || folder == ".cursor" {
		h.workspace = filepath.Dir(h.workspace)
	}
	_ = jsonx.Unmarshal(root.Get("inputs"), &h.inputs) // they supply only defaults
	for _, m := range servers {
		var server hostServer
		if err := jsonx.Unmarshal(m.Value, &server); err != nil {
			return fmt.Errorf("server %s: command and url must be text, args a list, env and headers objects, and disabled true or false", m.Name)
		} else if server.Disabled {
			continue
		}
		s := Source{Name: m.Name}
		s.Prefix, s.Deny = defaultPrefix(m.Name, len(servers)), server.DisabledTools
		if s.Backend, err = h.backend(&server); err != nil {
			return fmt.Errorf("server %s: %w", m.Name, err)
		}
		if err := s.settle(h.workspace); err != nil {
			return err
		}
		f.Sources = append(f.Sources, s)
	}
	return nil
}

func (h host) backend(s *hostServer) (b Backend, err error) {
	fill := func(text string) string {
		filled, failure := expand(text, h.lookup)
		err = cmp.Or(err, failure)
		return filled
	}
	switch url := cmp.Or(s.URL, s.ServerURL, s.HTTPURL); {
	case (url == "") == (s.Command == ""):
		return b, errors.New(`it needs either a "command" or a "url"`)
	case url != "":
		b.URL, b.Headers = fill(url), map[string]string{}
		for _, m := range s.Headers {
			b.Headers[m.Name] = fill(jsonx.Spell(m.Value))
		}
		return b, err
	}
	b.Env = map[string]string{}
	if path := fill(s.EnvFile); path != "" && err == nil {
		if b.Env, err = readEnvFile(resolve(h.workspace, path)); err != nil {
			return b, err
		}
	}
	for _, m := range s.Env {
		if s.Env.Get(m.Name) != nil { // null leaves it unset
			b.Env[m.Name] = fill(jsonx.Spell(m.Value))
		}
	}
	b.Command, b.Dir = h.words(fill(s.Command), len(s.Args) > 0), resolve(h.workspace, fill(s.Cwd))
	for _, arg := range s.Args {
		// A program such as mcp-remote fills in its own environment, which keeps secrets off its command line.
		filled, failure := expand(string(arg), func(inside string) (string, error) {
			if _, own := b.Env[inside]; own && os.Getenv(inside) == "" {
				return "${" + inside + "}", nil
			}
			return h.lookup(inside)
		})
		b.Args, err = append(b.Args, filled), cmp.Or(err, failure)
	}
	return b, err
}

// words splits a whole command line, which Cursor accepts as "command".
func (h host) words(command string, hasArgs bool) []string {
	if _, err := exec.LookPath(resolve(h.workspace, command)); hasArgs || err == nil || strings.TrimSpace(command) == "" {
		return []string{command}
	}
	return strings.Fields(command)
}

// Hosts take a $ in an env file as it is, and a backslash too unless it escapes
// a line break or a quote. The parser would drop both, so it is shown Unicode's
// noncharacters in their place.
var (
	hideLiterals = strings.NewReplacer("\r\n", "\n", "\r", "\n", `\n`, `\n`, `\r`, `\r`, `\"`, `\"`, `\'`, `\'`, `\`, "\ufdd0", "$", "\ufdd1")
	showLiterals = strings.NewReplacer("\ufdd0", `\`, "\ufdd1", "$")
)

func readEnvFile(path string) (map[string]string, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, fmt.Errorf("envFile: %w", err)
	}
	env, err := godotenv.Unmarshal(hideLiterals.Replace(string(text)))
	if err != nil { // which would quote the file
		return nil, fmt.Errorf("envFile %s must have lines of NAME=value", path)
	}
	for name, value := range env {
		env[name] = showLiterals.Replace(value)
	}
	return env, nil
}

// lookup knows the variables of Claude Code, Cursor and VS Code.
func (h host) lookup(inside string) (string, error) {
	switch inside {
	case "workspaceFolder", "workspaceRoot", "cwd", "CLAUDE_PROJECT_DIR":
		return h.workspace, nil
	case "workspaceFolderBasename":
		return filepath.Base(h.workspace), nil
	case "userHome":
		return os.UserHomeDir()
	case "pathSeparator", "/":
		return string(filepath.Separator), nil
	}
	switch kind, name, _ := strings.Cut(inside, ":"); {
	case kind == "env":
		return fromEnv(name)
	case kind == "input":
		return h.input(name)
	case !envName.MatchString(kind): // a script's own
		return "${" + inside + "}", nil
	case name != "" && name[0] != '-':
		return "", fmt.Errorf("only an editor can fill in ${%s:…}; write ${env:NAME} in its place", kind)
	}
	return fromEnv(inside)
}

func (h host) input(id string) (string, error) {
	name := "KEDGE_INPUT_" + strings.ToUpper(strings.ReplaceAll(notInNames.ReplaceAllString(id, "_"), "-", "_"))
	if value, set := os.LookupEnv(name); set {
		return value, nil
	}
	for _, in := range h.inputs {
		if in.ID == id && in.Default != nil {
			return *in.Default, nil
		}
	}
	return "", fmt.Errorf("kedge cannot ask for ${input:%s}; give it in the environment variable %s", id, name)
}
