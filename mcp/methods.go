package mcp

// The requests that a [Handler] receives. Transports answer the handshake
// era's own methods, such as initialize and ping, themselves.
const (
	MethodDiscover      = "server/discover"
	MethodListTools     = "tools/list"
	MethodCallTool      = "tools/call"
	MethodListResources = "resources/list"
	MethodListTemplates = "resources/templates/list"
	MethodReadResource  = "resources/read"
	MethodListPrompts   = "prompts/list"
	MethodGetPrompt     = "prompts/get"
	MethodComplete      = "completion/complete"
	// MethodListen runs until it is cancelled. Its first notification is
	// [NotifyAcknowledged], and changes follow.
	MethodListen = "subscriptions/listen"
)

// The questions that a server can put in an [InputRequest].
const (
	MethodElicit    = "elicitation/create"
	MethodSample    = "sampling/createMessage"
	MethodListRoots = "roots/list"
)

// The methods of notifications.
const (
	NotifyProgress         = "notifications/progress"
	NotifyLog              = "notifications/message"
	NotifyCancelled        = "notifications/cancelled"
	NotifyAcknowledged     = "notifications/subscriptions/acknowledged"
	NotifyToolsChanged     = "notifications/tools/list_changed"
	NotifyPromptsChanged   = "notifications/prompts/list_changed"
	NotifyResourcesChanged = "notifications/resources/list_changed"
	NotifyResourceUpdated  = "notifications/resources/updated"
	// NotifySessionEnded tells a Handler that [Request.Session] is over. It
	// comes from the transport and never crosses the wire.
	NotifySessionEnded = "notifications/kedge/session_ended"
	// NotifyAbandoned, likewise, tells it that the retry with the "requestState"
	// in its parameters will never come.
	NotifyAbandoned = "notifications/kedge/abandoned"
)

// Names within _meta.
const (
	MetaProgressToken = "progressToken"
	// MetaServerInfo, in a result, holds the server's [Implementation].
	MetaServerInfo = "io.modelcontextprotocol/serverInfo"
	// MetaCatalog, in a [Discovery], holds a string that changes whenever the
	// server's tools, resources or prompts do.
	MetaCatalog = "kedge/catalog"
)
