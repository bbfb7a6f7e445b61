package authmeta

import (
	"net/http"
	"regexp"
	"strings"
)

// A Challenge is what a response's Bearer and DPoP challenges say, taken
// together (RFC 6750, RFC 9449, RFC 9728).
type Challenge struct {
	Bearer, DPoP     bool // the schemes on offer
	Error            string
	Description      string
	Scopes           []string
	ResourceMetadata string // the URL of the protected-resource metadata
}

var (
	// An item is a parameter or a lone word, which is a scheme. Unquoted values
	// run to the next comma or space, since servers send URLs that way.
	challengeItem = regexp.MustCompile(`([^\s,="]+)(\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?`)
	quotedPair    = regexp.MustCompile(`\\(.)`)
)

const maxChallenge = 64 << 10

// ParseChallenge reads the WWW-Authenticate fields of h and ignores other
// schemes. Where a parameter is repeated, the first counts.
func ParseChallenge(h http.Header) Challenge {
	text := strings.Join(h.Values("WWW-Authenticate"), ",")
	var c Challenge
	params := map[string]string{}
	inOAuth := false
	for _, item := range challengeItem.FindAllStringSubmatch(text[:min(len(text), maxChallenge)], -1) {
		name := strings.ToLower(item[1])
		switch {
		case item[2] == "":
			inOAuth = name == "bearer" || name == "dpop"
			c.Bearer = c.Bearer || name == "bearer"
			c.DPoP = c.DPoP || name == "dpop"
		case inOAuth && params[name] == "":
			params[name] = quotedPair.ReplaceAllString(item[3], "$1") + item[4]
		}
	}
	c.Error, c.Description = params["error"], params["error_description"]
	c.ResourceMetadata = params["resource_metadata"]
	if scope := params["scope"]; scope != "" {
		c.Scopes = strings.Fields(scope)
	}
	return c
}
