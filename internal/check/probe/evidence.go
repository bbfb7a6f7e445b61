// Package probe finds out how a server behaves, by talking to it as hosts do.
// It records what it saw, and leaves judging that to package check.
package probe

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"

	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/redact"
	"github.com/kedge-mcp/kedge/mcp"
)

// Evidence is all that is known of a server.
type Evidence struct {
	// URL is nil unless the server has one. It has no user and no query.
	URL *url.URL
	// Catalog has the tools that any client is offered. It is nil if they are unknown.
	Catalog *catalog.Catalog
	// CopilotTools, unless nil, are those that Copilot Studio is offered.
	CopilotTools []mcp.Object

	Revisions, Capabilities []string
	// Steps are the handshake, as it went for the client that Caller names.
	Caller string
	Steps  []Step

	// Resource and Issuer are the links of the OAuth chain that could be read.
	Resource *authmeta.Resource
	Issuer   *authmeta.Server
	// Scopes are those that clients are told to ask for.
	Scopes []string
	// ResultSize is the length in bytes of the called tool's result.
	ResultSize int

	// Faults holds a line for each time that one was seen.
	Faults map[Fault][]string
	// Skipped says what could not be tried, and why.
	Skipped []string

	secrets *regexp.Regexp
}

// A Step is a request and its reply.
type Step struct {
	// ToIssuer says that it went to the authorization server.
	ToIssuer bool   `json:"toIssuer,omitempty"`
	Request  string `json:"request"`
	// Reply is "" for a notification that can have none.
	Reply  string `json:"reply"`
	Failed bool   `json:"failed"`
}

// A Fault is one way for a server to misbehave.
type Fault int

// The faults. Package check says what each means.
const (
	Unreachable Fault = iota
	NotSignedIn
	NoKey
	Refused
	Slow
	InvalidMessage
	StrayOutput
	ListFails
	CallFails
	Paged
	UndeclaredTools
	Unanswered

	Handshake
	LegacyTransport
	NoHandshake
	StringID
	OldRevision
	CounterOffer
	VersionHeader
	ExtraFields
	MediaTypes
	TrailingSlash
	NullID
	StaleSession
	Streamed
	BearerPrefix
	FailureStatus
	BlankInputs

	SessionLost
	SingleSession
	Buffered
	AnyOrigin
	ListDiffers
	OrderDiffers

	NoChallenge
	ResourceMetadata
	OwnIssuer
	IssuerMetadata
)

// maxNotes bounds the lines kept for one fault.
const maxNotes = 20

func (e *Evidence) note(f Fault, format string, args ...any) {
	line := fmt.Sprintf("%.400s", fmt.Sprintf(format, args...))
	if e.Faults == nil {
		e.Faults = map[Fault][]string{}
	}
	if len(e.Faults[f]) < maxNotes && !slices.Contains(e.Faults[f], line) {
		e.Faults[f] = append(e.Faults[f], line)
	}
}

func (e *Evidence) skip(format string, args ...any) {
	if line := fmt.Sprintf("%.400s", fmt.Sprintf(format, args...)); !slices.Contains(e.Skipped, line) {
		e.Skipped = append(e.Skipped, line)
	}
}

func (e *Evidence) saw(f Fault) bool { return e.Faults[f] != nil }

// Redact hides the credentials and session ids that were sent, which a server
// may quote back. All text from the evidence goes through it to be shown.
func (e *Evidence) Redact(text string) string {
	if e.secrets == nil {
		return text
	}
	return e.secrets.ReplaceAllLiteralString(text, redact.Mark)
}
