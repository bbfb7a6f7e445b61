package oauth

import (
	"errors"
	"fmt"

	"github.com/kedge-mcp/kedge/internal/redact"
)

// ErrSignInRequired says that only a new sign-in would help, and that the grant
// is [Stored].
var ErrSignInRequired = errors.New("sign in first")

// An Error is a refusal by an authorization server or by the MCP server.
type Error struct {
	Code        string // such as "access_denied" or "insufficient_scope"
	Description string // in the server's words; may be empty
}

func (e *Error) Error() string {
	if e.Description == "" {
		return fmt.Sprintf("%.100q", e.Code)
	}
	return fmt.Sprintf("%.100q: %.600q", e.Code, e.Description)
}

// refusal returns an Error without the given secrets, which some servers echo.
func refusal(code, description string, secrets ...string) *Error {
	sent := redact.Secrets{}
	sent.Add("[secret]", secrets...)
	hide := sent.Replacer(1).Replace
	return &Error{Code: hide(code), Description: hide(description)}
}
