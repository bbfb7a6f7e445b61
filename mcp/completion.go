package mcp

// A Ref names the prompt or the template whose argument is being typed.
type Ref struct {
	Type string `json:"type"`
	Name string `json:"name,omitempty"`
	URI  string `json:"uri,omitempty"`
}

// PromptRef refers to the named prompt.
func PromptRef(name string) Ref { return Ref{Type: "ref/prompt", Name: name} }

// TemplateRef refers to the template with the given pattern.
func TemplateRef(uriTemplate string) Ref { return Ref{Type: "ref/resource", URI: uriTemplate} }

// CompleteParams are the parameters of [MethodComplete].
type CompleteParams struct {
	Ref      Ref             `json:"ref"`
	Argument PartialArgument `json:"argument"`
	Context  CompleteContext `json:"context,omitzero"`
}

// A PartialArgument is what the user has typed so far.
type PartialArgument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// CompleteContext holds the arguments that are already filled in.
type CompleteContext struct {
	Arguments map[string]string `json:"arguments,omitempty"`
}

// A Completion is the "completion" member of the result of [MethodComplete].
type Completion struct {
	// Values has at most 100 suggestions, best first.
	Values  []string `json:"values"`
	Total   int      `json:"total,omitempty"`
	HasMore bool     `json:"hasMore,omitempty"`
}
