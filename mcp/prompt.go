package mcp

// A Prompt is a ready-made opening for a conversation, which the user picks.
type Prompt struct {
	Name        string           `json:"name"`
	Title       string           `json:"title,omitempty"`
	Description string           `json:"description,omitempty"`
	Arguments   []PromptArgument `json:"arguments,omitempty"`
	Icons       []Icon           `json:"icons,omitempty"`
	Meta        Object           `json:"_meta,omitempty"`

	// Scopes must all be held to get or complete it. They are not sent to clients.
	Scopes []string `json:"-"`
}

// A PromptArgument is a blank in a [Prompt], filled with text.
type PromptArgument struct {
	Name        string `json:"name"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	Required    bool   `json:"required,omitempty"`
}

// A PromptResult is the result of [MethodGetPrompt].
type PromptResult struct {
	Description string          `json:"description,omitempty"`
	Messages    []PromptMessage `json:"messages"`
	Meta        Object          `json:"_meta,omitempty"`
}

// A PromptMessage is one turn of a prompt.
type PromptMessage struct {
	Role    Role    `json:"role"`
	Content Content `json:"content"`
}
