package mcp

// Discovery is the result of [MethodDiscover]. Transports fill in the
// revisions, and build their answer to initialize from the rest.
type Discovery struct {
	SupportedVersions []string           `json:"supportedVersions,omitempty"`
	Capabilities      ServerCapabilities `json:"capabilities"`
	Instructions      string             `json:"instructions,omitempty"`
	Meta              Object             `json:"_meta,omitempty"`
}

// Info returns what the server says of itself.
func (d *Discovery) Info() Implementation {
	var info Implementation
	_ = d.Meta.Object(MetaServerInfo).Decode(&info) // for display only, so any part of it will do
	return info
}

// Implementation names a server or a client.
type Implementation struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	WebsiteURL  string `json:"websiteUrl,omitempty"`
	Icons       []Icon `json:"icons,omitempty"`
}

// An Icon is a picture that a host may show beside a name.
type Icon struct {
	Src      string   `json:"src"`
	MIMEType string   `json:"mimeType,omitempty"`
	Sizes    []string `json:"sizes,omitempty"`
	Theme    string   `json:"theme,omitempty"`
}
