package mcp

import (
	"encoding/json/jsontext"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// SampleParams ask the client's model for the next message of a conversation.
type SampleParams struct {
	Messages       []SampleMessage   `json:"messages"`
	MaxTokens      int               `json:"maxTokens"`
	SystemPrompt   string            `json:"systemPrompt,omitempty"`
	Temperature    *float64          `json:"temperature,omitempty"`
	StopSequences  []string          `json:"stopSequences,omitempty"`
	Preferences    *ModelPreferences `json:"modelPreferences,omitempty"`
	IncludeContext string            `json:"includeContext,omitempty"`
	Tools          []Tool            `json:"tools,omitempty"`
	ToolChoice     *ToolChoice       `json:"toolChoice,omitempty"`
	Metadata       Object            `json:"metadata,omitempty"`
}

// A SampleMessage is one turn of that conversation.
type SampleMessage struct {
	Role    Role   `json:"role"`
	Content Blocks `json:"content"`
}

// A SampleResult is the model's message.
type SampleResult struct {
	Role       Role   `json:"role"`
	Content    Blocks `json:"content"`
	Model      string `json:"model"`
	StopReason string `json:"stopReason,omitempty"`
}

// ModelPreferences guide the client's choice of model. Priorities run from 0 to 1.
type ModelPreferences struct {
	Hints        []ModelHint `json:"hints,omitempty"`
	Cost         float64     `json:"costPriority,omitempty"`
	Speed        float64     `json:"speedPriority,omitempty"`
	Intelligence float64     `json:"intelligencePriority,omitempty"`
}

// A ModelHint is a part of a model's name.
type ModelHint struct {
	Name string `json:"name,omitempty"`
}

// ToolChoice says whether the model uses tools: "auto", "required" or "none".
type ToolChoice struct {
	Mode string `json:"mode,omitempty"`
}

// Blocks is the content of a sampled message. A single block is written bare,
// the form that every revision reads.
type Blocks []Content

// MarshalJSONTo implements [encoding/json/v2.MarshalerTo].
func (b Blocks) MarshalJSONTo(enc *jsontext.Encoder) error {
	if len(b) == 1 {
		return b[0].MarshalJSONTo(enc)
	}
	return jsonx.Encode(enc, []Content(b))
}

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (b *Blocks) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '{' {
		*b = make(Blocks, 1)
		return jsonx.Unmarshal(data, &(*b)[0])
	}
	return jsonx.Unmarshal(data, (*[]Content)(b))
}
