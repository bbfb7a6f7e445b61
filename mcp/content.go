package mcp

import (
	"encoding/json"
	"encoding/json/jsontext"
	"errors"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// The types of [Content]. The last two occur in sampling only.
const (
	ContentText       = "text"
	ContentImage      = "image"
	ContentAudio      = "audio"
	ContentLink       = "resource_link"
	ContentResource   = "resource"
	ContentToolUse    = "tool_use"
	ContentToolResult = "tool_result"
)

// Content is one block of a tool's result or of a message. Type says which
// fields apply; [Text], [Image], [Audio], [Link] and [Embed] set them.
type Content struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`

	Data     []byte `json:"data,omitempty"`
	MIMEType string `json:"mimeType,omitempty"`

	URI         string `json:"uri,omitempty"`
	Name        string `json:"name,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	Size        int64  `json:"size,omitempty"`
	Icons       []Icon `json:"icons,omitempty"`

	Resource *ResourceContents `json:"resource,omitempty"`

	// ID, Name and Input are the model's use of a tool.
	ID    string `json:"id,omitempty"`
	Input Object `json:"input,omitempty"`

	// These report back the result of that use.
	ToolUseID  string          `json:"toolUseId,omitempty"`
	Content    []Content       `json:"content,omitempty"`
	Structured json.RawMessage `json:"structuredContent,omitempty"`
	IsError    bool            `json:"isError,omitempty"`

	Annotations *Annotations `json:"annotations,omitempty"`
	Meta        Object       `json:"_meta,omitempty"`
}

// Text returns a block of text.
func Text(text string) Content { return Content{Type: ContentText, Text: text} }

// Image returns a picture.
func Image(data []byte, mimeType string) Content {
	return Content{Type: ContentImage, Data: data, MIMEType: mimeType}
}

// Audio returns a sound.
func Audio(data []byte, mimeType string) Content {
	return Content{Type: ContentAudio, Data: data, MIMEType: mimeType}
}

// Link returns a pointer to a resource that the client may read.
func Link(r Resource) Content {
	return Content{
		Type: ContentLink, URI: r.URI, Name: r.Name, Title: r.Title, Description: r.Description,
		MIMEType: r.MIMEType, Size: r.Size, Icons: r.Icons, Annotations: r.Annotations, Meta: r.Meta,
	}
}

// Embed returns a resource's contents in place.
func Embed(r ResourceContents) Content { return Content{Type: ContentResource, Resource: &r} }

// MarshalJSONTo writes the fields that c's type requires even when they are empty.
func (c Content) MarshalJSONTo(enc *jsontext.Encoder) error {
	if c.Type == "" {
		return errors.New("a block of content has no Type; make it with mcp.Text, Image, Audio, Link or Embed")
	}
	var missing Object
	require := func(kind string, empty bool, name, value string) {
		if c.Type == kind && empty {
			missing = missing.With(name, []byte(value))
		}
	}
	require(ContentText, c.Text == "", "text", `""`)
	for _, media := range []string{ContentImage, ContentAudio} {
		require(media, len(c.Data) == 0, "data", `""`)
		require(media, c.MIMEType == "", "mimeType", `"application/octet-stream"`)
	}
	require(ContentLink, c.Name == "", "name", `""`)
	require(ContentToolUse, len(c.Input) == 0, "input", `{}`)
	require(ContentToolResult, len(c.Content) == 0, "content", `[]`)

	type fields Content
	if missing == nil {
		return jsonx.Encode(enc, new(fields(c)))
	}
	present, err := NewObject(fields(c))
	if err != nil {
		return err
	}
	return enc.WriteValue(append(present, missing...).JSON())
}

// A Role is one side of a conversation.
type Role string

// The roles.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
)

// Annotations tell a host whom something is for and how much it matters.
type Annotations struct {
	Audience []Role `json:"audience,omitempty"`
	// Priority runs from 0, optional, to 1, required.
	Priority *float64 `json:"priority,omitempty"`
	// LastModified is in ISO 8601 form.
	LastModified string `json:"lastModified,omitempty"`
}
