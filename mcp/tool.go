package mcp

import (
	"encoding/json"
	"strings"
)

// A Tool is a function that the model may call.
type Tool struct {
	Name  string `json:"name"`
	Title string `json:"title,omitempty"`
	// Description says what the tool does and when to use it, in the words
	// that a user would choose. Hosts pick tools by it.
	Description  string          `json:"description,omitempty"`
	InputSchema  json.RawMessage `json:"inputSchema"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
	Annotations  ToolAnnotations `json:"annotations,omitzero"`
	Icons        []Icon          `json:"icons,omitempty"`
	Meta         Object          `json:"_meta,omitempty"`

	// Task has a server run calls in the background. It is not sent to clients.
	Task TaskSupport `json:"-"`
	// Scopes must all be held by whoever calls. They are not sent to clients.
	Scopes []string `json:"-"`
}

// ToolAnnotations are hints by which a host decides whether to ask before a
// call. The pointers are hints that hold unless set to false.
type ToolAnnotations struct {
	Title       string `json:"title,omitempty"`
	ReadOnly    bool   `json:"readOnlyHint,omitempty"`
	Destructive *bool  `json:"destructiveHint,omitempty"`
	Idempotent  bool   `json:"idempotentHint,omitempty"`
	OpenWorld   *bool  `json:"openWorldHint,omitempty"`
}

// A ToolResult is the result of [MethodCallTool].
type ToolResult struct {
	Content    []Content       `json:"content"`
	Structured json.RawMessage `json:"structuredContent,omitempty"`
	// IsError says that the tool failed, and Content says why.
	IsError bool   `json:"isError,omitempty"`
	Meta    Object `json:"_meta,omitempty"`
}

// Text returns the result's blocks of text, one a line.
func (r *ToolResult) Text() string {
	var texts []string
	for i := range r.Content {
		if c := &r.Content[i]; c.Type == ContentText {
			texts = append(texts, c.Text)
		}
	}
	return strings.Join(texts, "\n")
}
