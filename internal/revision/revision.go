// Package revision is the one place that knows the protocol's revisions by
// number. The era adapters, on the server and in the client, ask it what each
// one has.
package revision

import (
	"slices"

	"github.com/kedge-mcp/kedge/mcp"
)

// A Revision is a version of the protocol. They are dates, and order as text.
type Revision string

const (
	november2024 Revision = "2024-11-05"
	march2025    Revision = "2025-03-26"
	june2025     Revision = "2025-06-18"
	november2025 Revision = "2025-11-25"
	july2026     Revision = "2026-07-28"

	// LatestHandshake is the newest revision that opens with initialize.
	LatestHandshake = november2025
	// LatestStateless is the newest revision without it.
	LatestStateless = july2026
)

// All lists the supported revisions, newest first.
var All = []Revision{july2026, november2025, june2025, march2025, november2024}

// Known reports whether r is supported.
func (r Revision) Known() bool { return slices.Contains(All, r) }

// Handshake reports whether r is a supported revision that opens with initialize.
func (r Revision) Handshake() bool { return r <= LatestHandshake && r.Known() }

// Stateless reports whether r is a supported revision with no handshake.
func (r Revision) Stateless() bool { return r > LatestHandshake && r.Known() }

// HasBatches reports whether r allows JSON-RPC batches.
func (r Revision) HasBatches() bool { return r == march2025 }

// HasAudio reports whether r has audio content.
func (r Revision) HasAudio() bool { return r >= march2025 }

// HasCompletionsCapability reports whether servers of r declare completion.
func (r Revision) HasCompletionsCapability() bool { return r >= march2025 }

// HasResourceLinks reports whether r has resource_link content.
func (r Revision) HasResourceLinks() bool { return r >= june2025 }

// HasStructuredContent reports whether tools of r have structured results.
func (r Revision) HasStructuredContent() bool { return r >= june2025 }

// HasElicitation reports whether a server of r can ask the user.
func (r Revision) HasElicitation() bool { return r >= june2025 }

// HasRichQuestions reports whether r has elicitation by URL, multiple choice,
// and sampling with tools or with several blocks in a message.
func (r Revision) HasRichQuestions() bool { return r >= november2025 }

// HasPrimingEvents reports whether clients of r expect an event with no data.
func (r Revision) HasPrimingEvents() bool { return r == november2025 }

// Narrow returns as much of c as a client of r can declare.
func (r Revision) Narrow(c mcp.ClientCapabilities) mcp.ClientCapabilities {
	if r.HasRichQuestions() {
		return c
	}
	if c.Sampling != nil {
		c.Sampling = &mcp.SamplingCapability{}
	}
	if c.Elicitation != nil {
		c.Elicitation = &mcp.ElicitationCapability{}
	}
	if !r.HasElicitation() {
		c.Elicitation = nil
	}
	return c
}

// The methods that only the handshake era has.
const (
	MethodInitialize  = "initialize"
	MethodPing        = "ping"
	MethodSetLevel    = "logging/setLevel"
	MethodSubscribe   = "resources/subscribe"
	MethodUnsubscribe = "resources/unsubscribe"
	NotifyInitialized = "notifications/initialized"
)

// CodeResourceNotFound is the handshake era's code for an unknown resource.
const CodeResourceNotFound = -32002

// The names in _meta by which the stateless era does without a handshake.
const (
	MetaVersion        = "io.modelcontextprotocol/protocolVersion"
	MetaClientInfo     = "io.modelcontextprotocol/clientInfo"
	MetaCapabilities   = "io.modelcontextprotocol/clientCapabilities"
	MetaLogLevel       = "io.modelcontextprotocol/logLevel"
	MetaSubscriptionID = "io.modelcontextprotocol/subscriptionId"
)
