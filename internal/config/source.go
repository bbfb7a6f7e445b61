package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/gateway"
	"github.com/kedge-mcp/kedge/internal/sqlsource"
	"github.com/kedge-mcp/kedge/internal/upstream"
)

// A Source is one thing to serve, and how to present it.
type Source struct {
	Name     string
	Disabled bool `yaml:"disabled"`
	Backend
	gateway.Curation
}

// A Backend is what has to be opened for a source. A reload keeps a source
// running unless this has changed.
//
// A key tagged for:"KEY" goes only with that key, and one that is for itself
// makes a kind of source. To add a kind, add its keys here and a case where the
// serve command opens backends. A path:"true" value is made absolute.
type Backend struct {
	Command     []string           `yaml:"command" for:"command"`
	Args        []string           `yaml:"args" for:"command"` // moved to Command on loading
	Env         map[string]string  `yaml:"env" for:"command"`
	Dir         string             `yaml:"dir" for:"command" path:"true"`
	MaxChildren int                `yaml:"max-children" for:"command,url"`
	IdleTimeout time.Duration      `yaml:"idle-timeout" for:"command,url"`
	Isolation   upstream.Isolation `yaml:"isolation" for:"command,url"`
	Revision    string             `yaml:"revision" for:"command,url"`
	RemoteRoots bool               `yaml:"remote-roots" for:"command,url"`

	URL     string            `yaml:"url" for:"url"`
	Headers map[string]string `yaml:"headers" for:"url"`
	OAuth   *OAuth            `yaml:"oauth" for:"url"`

	DB   string `yaml:"db" for:"db"`
	Demo bool   `yaml:"demo" for:"demo"`
	sqlsource.Config

	Files         string `yaml:"files" for:"files" path:"true"`
	MaxReplyBytes int    `yaml:"max-reply-bytes" for:"files,db,demo"`
}

// OAuth is how the gateway signs in to an upstream: as itself if there is a
// secret, and otherwise with the tokens that `kedge login` stored.
type OAuth struct {
	Issuer       string   `yaml:"issuer"`
	ClientID     string   `yaml:"client-id"`
	ClientSecret string   `yaml:"client-secret"`
	Scopes       []string `yaml:"scopes"`
	TokenFile    string   `yaml:"token-file" path:"true"`
}

// Kinds returns the keys that make b a kind of source. There should be one.
func (b *Backend) Kinds() []string {
	v := reflect.ValueOf(*b)
	return slices.DeleteFunc(kinds(), func(key string) bool { return v.FieldByIndex(backendField(key).Index).IsZero() })
}

func kinds() (keys []string) {
	for _, f := range fieldsOf(reflect.TypeFor[Backend]()) {
		if f.Tag.Get("for") == keyOf(f) {
			keys = append(keys, keyOf(f))
		}
	}
	return keys
}

// backendField returns the field with that key, or the zero one.
func backendField(key string) reflect.StructField {
	for _, f := range fieldsOf(reflect.TypeFor[Backend]()) {
		if keyOf(f) == key {
			return f
		}
	}
	return reflect.StructField{}
}

// IsUpstream reports whether b is another MCP server.
func (b *Backend) IsUpstream() bool { return b.Command != nil || b.URL != "" }

// Validate returns what is wrong with b.
func (b *Backend) Validate() error {
	switch {
	case b.URL != "" && authmeta.WebURL(b.URL) == nil:
		return errors.New("the URL must start with http:// or https://, and name a host")
	case b.Command != nil && (len(b.Command) == 0 || b.Command[0] == ""):
		return errors.New("the command is empty")
	case b.Revision != "" && !slices.Contains(client.Revisions(), b.Revision):
		return fmt.Errorf("the revision must be one of %v", client.Revisions())
	case b.OAuth != nil && b.OAuth.ClientSecret != "" && (b.OAuth.ClientID == "" || b.OAuth.Issuer == ""):
		return errors.New("a client-secret needs its client-id, and the issuer that may receive it")
	}
	for _, name := range slices.Sorted(maps.Keys(b.Headers)) {
		if name == "" || strings.ContainsAny(name, " :\r\n") || strings.ContainsAny(b.Headers[name], "\r\n") {
			return fmt.Errorf("the header %q must have a plain name, and a value of one line", name)
		}
	}
	return b.Isolation.Validate()
}

// settle completes a source from a file whose paths start at dir.
func (s *Source) settle(dir string) error {
	if err := errors.Join(s.Backend.Validate(), s.Curation.Validate(), s.Config.Validate()); err != nil {
		return fmt.Errorf("source %s: %w", s.Name, err)
	}
	if s.DB != "" && sqlsource.IsFile(s.DB) {
		s.DB = resolve(dir, s.DB)
	}
	if s.Command == nil {
		return nil
	}
	s.Command, s.Args = append(s.Command, s.Args...), nil
	if filepath.Base(s.Command[0]) != s.Command[0] {
		s.Command[0] = resolve(dir, s.Command[0])
	}
	if s.Dir == "" {
		s.Dir = dir
	}
	return nil
}
