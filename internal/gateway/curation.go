package gateway

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"

	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/mcp"
)

// Curation decides what clients see of a source. The zero value shows all of it
// as it is. Names and URIs here are the source's own.
type Curation struct {
	// Prefix goes before the names of tools and prompts.
	Prefix string `yaml:"prefix"`
	// Allow, unless nil, is all that is served, and Deny is taken from that. In
	// a pattern * stands for any text. One with a colon is for URIs, and any
	// other for the names of tools and prompts.
	Allow []string `yaml:"allow"`
	Deny  []string `yaml:"deny"`
	// Scopes are needed to use anything of the source.
	Scopes []string            `yaml:"scopes"`
	Tools  map[string]ToolRule `yaml:"tools"`
}

// A ToolRule changes one tool.
type ToolRule struct {
	// Name replaces the whole name, prefix included.
	Name        string `yaml:"name"`
	Title       string `yaml:"title"`
	Description string `yaml:"description"`
	// Parameters are new descriptions, by parameter.
	Parameters map[string]string `yaml:"parameters"`
	// Examples are requests that the tool is the answer to.
	Examples []string `yaml:"examples"`
	Scopes   []string `yaml:"scopes"`
	// Fixed are arguments that every call gets, and that callers neither see nor give.
	Fixed mcp.Object `yaml:"fixed"`
	// Pinned keeps the tool in the list when the rest is behind a search.
	Pinned bool `yaml:"pinned"`
	// Resource is the URI at which the tool's result is served, in place of the tool.
	Resource string `yaml:"resource"`
}

var nameText = regexp.MustCompile(`^[A-Za-z0-9_./-]{0,128}$`)

// Validate returns what is wrong with c.
func (c *Curation) Validate() error {
	if !nameText.MatchString(c.Prefix) {
		return errors.New("a prefix has only letters, digits, dots, dashes and underscores")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Tools)) {
		if err := c.Tools[name].validate(); err != nil {
			return fmt.Errorf("tool %s: %w", name, err)
		}
	}
	return authmeta.CheckScopes(c.Scopes...)
}

func (r ToolRule) validate() error {
	if !nameText.MatchString(r.Name) {
		return errors.New("a name has up to 128 letters, digits, dots, dashes and underscores")
	}
	if u, err := url.Parse(r.Resource); r.Resource != "" && (err != nil || u.Scheme == "") {
		return errors.New("resource must be a URI, such as docs://guide")
	}
	return authmeta.CheckScopes(r.Scopes...)
}

// Pinned returns the served names of the pinned tools.
func (c *Curation) Pinned() []string {
	var names []string
	for name, rule := range c.Tools {
		if rule.Pinned {
			names = append(names, c.toolName(name))
		}
	}
	slices.Sort(names)
	return names
}

// toolName returns the name under which the source's tool is served.
func (c *Curation) toolName(name string) string {
	if renamed := c.Tools[name].Name; renamed != "" {
		return renamed
	}
	return c.Prefix + name
}

// restricts reports whether c keeps any part of the source from some caller.
func (c *Curation) restricts() bool {
	for _, rule := range c.Tools {
		if len(rule.Scopes)+len(rule.Fixed) > 0 {
			return true
		}
	}
	return c.Allow != nil || len(c.Deny) > 0
}
