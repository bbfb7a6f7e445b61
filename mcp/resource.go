package mcp

import (
	"encoding/json/jsontext"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// A Resource is something to read, which the host or the user picks.
type Resource struct {
	URI         string       `json:"uri"`
	Name        string       `json:"name"`
	Title       string       `json:"title,omitempty"`
	Description string       `json:"description,omitempty"`
	MIMEType    string       `json:"mimeType,omitempty"`
	Size        int64        `json:"size,omitempty"`
	Annotations *Annotations `json:"annotations,omitempty"`
	Icons       []Icon       `json:"icons,omitempty"`
	Meta        Object       `json:"_meta,omitempty"`

	// Scopes must all be held to read or subscribe. They are not sent to clients.
	Scopes []string `json:"-"`
}

// A Template stands for every resource whose URI fits an RFC 6570 pattern.
type Template struct {
	URITemplate string       `json:"uriTemplate"`
	Name        string       `json:"name"`
	Title       string       `json:"title,omitempty"`
	Description string       `json:"description,omitempty"`
	MIMEType    string       `json:"mimeType,omitempty"`
	Annotations *Annotations `json:"annotations,omitempty"`
	Icons       []Icon       `json:"icons,omitempty"`
	Meta        Object       `json:"_meta,omitempty"`

	// Scopes must all be held to read, subscribe or complete. They are not sent to clients.
	Scopes []string `json:"-"`
}

// ResourceContents is a resource's bytes if Blob is not nil, and its text otherwise.
type ResourceContents struct {
	URI      string `json:"uri"`
	MIMEType string `json:"mimeType,omitempty"`
	Text     string `json:"text,omitempty"`
	Blob     []byte `json:"blob,omitzero"`
	Meta     Object `json:"_meta,omitempty"`
}

// MarshalJSONTo writes text or blob, even an empty one, and never both.
func (r ResourceContents) MarshalJSONTo(enc *jsontext.Encoder) error {
	type fields ResourceContents
	var text *string
	if r.Blob == nil {
		text = &r.Text
	}
	return jsonx.Encode(enc, &struct {
		fields
		Text *string `json:"text,omitzero"`
	}{fields(r), text})
}

// A ResourceResult is the result of [MethodReadResource].
type ResourceResult struct {
	Contents []ResourceContents `json:"contents"`
	CacheHint
	Meta Object `json:"_meta,omitempty"`
}

// A CacheHint says how a client may reuse a list or a resource. The zero value
// means not at all.
type CacheHint struct {
	// TTLMs is how many milliseconds the result stays fresh.
	TTLMs int64 `json:"ttlMs,omitempty"`
	// CacheScope is "public" if every caller gets this same result, and
	// "private", the default, otherwise.
	CacheScope string `json:"cacheScope,omitempty"`
}
