package authmeta

import (
	"fmt"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// CheckScopes reports the first of scopes that OAuth cannot carry (RFC 6749, 3.3).
func CheckScopes(scopes ...string) error {
	for _, scope := range scopes {
		if scope == "" || strings.ContainsFunc(scope, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' }) {
			return fmt.Errorf("%.100q is not a scope: give each on its own, in ASCII, with no space, quote or backslash", scope)
		}
	}
	return nil
}

// Granted returns the scopes that the claims of a token grant.
func Granted(claims mcp.Object) []string {
	return append(Words(claims.Get("scope")), Words(claims.Get("scp"))...)
}

// Words reads a claim that issuers write as an array of strings or as one
// string with spaces. Anything else has no words.
func Words(claim []byte) []string {
	if text, ok := jsonx.Unquote(claim); ok {
		return strings.Fields(text)
	}
	var words []string
	if claim == nil || jsonx.Unmarshal(claim, &words) != nil {
		return nil
	}
	return words
}

// SplitScope parts an Entra ID scope into its API, which is "" if it names none, and its name.
func SplitScope(scope string) (api, name string) {
	if api, name, _ = strings.CutLast(scope, "/"); api == "" || api == scope {
		return "", scope
	}
	return api, name
}
