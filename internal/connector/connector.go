// Package connector writes the Power Platform custom connector through which
// Copilot Studio reaches an MCP server. None of its types can hold a secret.
package connector

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/mcp"
)

// The most characters that Microsoft's rules for publishing allow.
const (
	maxName        = 30
	maxDescription = 500
)

// A Connector is all that its two files say.
type Connector struct {
	Name string
	// Description is how an agent decides whether to ask the server.
	Description string
	// URL comes from [ParsePublicURL].
	URL  *url.URL
	Auth Auth
}

// ParsePublicURL parses a URL at which Power Platform can call a server.
func ParsePublicURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch { // no error quotes it, since it may hold a secret
	case err != nil || u.Scheme != "https" || u.Hostname() == "":
		return nil, errors.New("it must be an https:// URL, such as https://mcp.example.com/mcp")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("it cannot have a user name, a ? or a #; credentials belong in the connection")
	case authmeta.OnLoopback(u):
		return nil, errors.New("it names this machine, which Power Platform cannot reach; give the address of a proxy or a tunnel")
	case strings.Contains(u.Hostname(), ":"):
		return nil, errors.New("it needs a host name, since Swagger 2.0 cannot hold an IPv6 address")
	}
	return u, nil
}

var notInNames = regexp.MustCompile(`[^\pL\pM\pN_-]+`)

// Describe fills in what c lacks from what the server says of itself, which may
// be nil. It reports whether the description says anything about the server.
func (c *Connector) Describe(server *mcp.Discovery) (described bool) {
	server = cmp.Or(server, new(mcp.Discovery))
	info := server.Info()
	for _, name := range []string{info.Title, info.Name, c.URL.Hostname()} {
		c.Name = cmp.Or(c.Name, shorten(notInNames.ReplaceAllString(name, " "), maxName))
	}
	c.Description = cmp.Or(c.Description, shorten(info.Description, maxDescription), shorten(server.Instructions, maxDescription))
	described = c.Description != ""
	c.Description = cmp.Or(c.Description, fmt.Sprintf("The tools of the MCP server at %s.", c.URL.Host))
	return described
}

// shorten returns text on one line, less the words that pass size characters.
func shorten(text string, size int) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Bidi_Control) })
	runes := []rune(strings.Join(words, " "))
	if len(runes) <= size {
		return string(runes)
	}
	if space := strings.LastIndexByte(string(runes[:size+1]), ' '); space > size/2 {
		return string(runes)[:space]
	}
	return string(runes[:size])
}
