package mcp

// ServerCapabilities are what a server offers. Nil means not offered.
type ServerCapabilities struct {
	Tools        *ListCapability     `json:"tools,omitempty"`
	Prompts      *ListCapability     `json:"prompts,omitempty"`
	Resources    *ResourceCapability `json:"resources,omitempty"`
	Completions  *struct{}           `json:"completions,omitempty"`
	Logging      *struct{}           `json:"logging,omitempty"`
	Extensions   Object              `json:"extensions,omitempty"`
	Experimental Object              `json:"experimental,omitempty"`
}

// ListCapability offers a list, and perhaps notice of changes to it.
type ListCapability struct {
	ListChanged bool `json:"listChanged,omitempty"`
}

// ResourceCapability offers resources.
type ResourceCapability struct {
	ListChanged bool `json:"listChanged,omitempty"`
	Subscribe   bool `json:"subscribe,omitempty"`
}

// Serves reports whether c covers method. Methods that belong to no capability
// are always covered.
func (c *ServerCapabilities) Serves(method string) bool {
	switch method {
	case MethodListTools, MethodCallTool:
		return c.Tools != nil
	case MethodListPrompts, MethodGetPrompt:
		return c.Prompts != nil
	case MethodListResources, MethodListTemplates, MethodReadResource:
		return c.Resources != nil
	case MethodComplete:
		return c.Completions != nil
	}
	return true
}

// Offered returns the part of want that a server with these capabilities sends.
func (c *ServerCapabilities) Offered(want Subscription) Subscription {
	want.Tools = want.Tools && c.Tools != nil && c.Tools.ListChanged
	want.Prompts = want.Prompts && c.Prompts != nil && c.Prompts.ListChanged
	want.Resources = want.Resources && c.Resources != nil && c.Resources.ListChanged
	if c.Resources == nil || !c.Resources.Subscribe {
		want.URIs = nil
	}
	return want
}

// ClientCapabilities are the questions that a client can answer. Nil means
// that it cannot.
type ClientCapabilities struct {
	Elicitation  *ElicitationCapability `json:"elicitation,omitempty"`
	Sampling     *SamplingCapability    `json:"sampling,omitempty"`
	Roots        *ListCapability        `json:"roots,omitempty"`
	Extensions   Object                 `json:"extensions,omitempty"`
	Experimental Object                 `json:"experimental,omitempty"`
}

// ElicitationCapability lists the ways to ask the user. With neither set, it
// means forms.
type ElicitationCapability struct {
	Form *struct{} `json:"form,omitempty"`
	URL  *struct{} `json:"url,omitempty"`
}

// SamplingCapability lists what a request to the client's model may use.
type SamplingCapability struct {
	Context *struct{} `json:"context,omitempty"`
	Tools   *struct{} `json:"tools,omitempty"`
}

// Check returns nil if a client with these capabilities may be asked q, and an
// [*Error] that names the missing capability if not.
func (c *ClientCapabilities) Check(q InputRequest) error {
	switch q.Method {
	case MethodElicit:
		e, byURL := c.Elicitation, q.Params.Text("mode") == "url"
		switch {
		case byURL && (e == nil || e.URL == nil):
			return missing("send the user to a web page", `{"elicitation":{"url":{}}}`)
		case !byURL && (e == nil || e.Form == nil && e.URL != nil):
			return missing("ask the user a question", `{"elicitation":{"form":{}}}`)
		}
	case MethodSample:
		context := q.Params.Text("includeContext")
		switch {
		case c.Sampling == nil:
			return missing("ask the client's model", `{"sampling":{}}`)
		case c.Sampling.Tools == nil && (q.Params.Get("tools") != nil || q.Params.Get("toolChoice") != nil):
			return missing("give tools to the client's model", `{"sampling":{"tools":{}}}`)
		case c.Sampling.Context == nil && context != "" && context != "none":
			return missing("give context to the client's model", `{"sampling":{"context":{}}}`)
		}
	case MethodListRoots:
		if c.Roots == nil {
			return missing("list the client's roots", `{"roots":{}}`)
		}
	default:
		return Errorf(CodeInternal, "%.100q is not a question that a server can ask", q.Method)
	}
	return nil
}

// CheckTasks returns nil if a client with these capabilities supports tasks,
// and an [*Error] that names the missing capability if not.
func (c *ClientCapabilities) CheckTasks() error {
	if c.Extensions.Get(ExtensionTasks) == nil {
		return missing("run as a task", `{"extensions":{"`+ExtensionTasks+`":{}}}`)
	}
	return nil
}

func missing(action, capability string) *Error {
	err := Errorf(CodeMissingCapability, "this request needs to %s, but the client did not declare the capability %s", action, capability)
	err.Data = Object{{"requiredCapabilities", []byte(capability)}}.JSON()
	return err
}
