package mcp

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// The values of a result's "resultType" member. An absent one means complete.
const (
	ResultComplete      = "complete"
	ResultInputRequired = "input_required"
)

// InputRequired is the result of a tools/call, resources/read or prompts/get
// that has questions for the client. The client answers by sending the request
// again with the parameters that [InputRequired.Answered] adds.
type InputRequired struct {
	Requests map[string]InputRequest `json:"inputRequests,omitempty"`
	// State comes back as the retry's "requestState". Transports seal it, so a
	// Handler gets only state that it issued for this caller and these
	// arguments. Unless the server runs with no store, it gets it only once.
	State string `json:"requestState,omitempty"`
}

// MayAsk reports whether a request of method may end in an [InputRequired].
func MayAsk(method string) bool {
	return method == MethodCallTool || method == MethodReadResource || method == MethodGetPrompt
}

// NeedsInput reports whether result is an [InputRequired].
func NeedsInput(result Object) bool {
	raw := result.Get("resultType")
	return raw != nil && string(raw) != `"`+ResultComplete+`"` && result.Text("resultType") == ResultInputRequired
}

// Result returns in as a Handler does, with an error that is always nil.
func (in InputRequired) Result() (Object, error) {
	var result, requests Object // built by hand, so that a long form is not parsed again
	for _, key := range slices.Sorted(maps.Keys(in.Requests)) {
		q := in.Requests[key]
		requests = append(requests, Member{key, Object{{"method", jsonx.Quote(q.Method)}, {"params", q.Params.JSON()}}.JSON()})
	}
	if requests != nil {
		result = append(result, Member{"inputRequests", requests.JSON()})
	}
	if in.State != "" {
		result = append(result, Member{"requestState", jsonx.Quote(in.State)})
	}
	return append(result, Member{"resultType", jsonx.Quote(ResultInputRequired)}), nil
}

// Answered returns the parameters of the retry: params with the answers, each
// under its question's key, and with in's state.
func (in InputRequired) Answered(params, answers Object) Object {
	params = params.Without("inputResponses", "requestState")
	if len(answers) > 0 {
		params = params.With("inputResponses", answers.JSON())
	}
	if in.State != "" {
		params = params.With("requestState", jsonx.Quote(in.State))
	}
	return params
}

// An InputRequest is one question: [MethodElicit], [MethodSample] or [MethodListRoots].
type InputRequest struct {
	Method string `json:"method"`
	Params Object `json:"params"`
}

// ElicitParams ask the user to fill in a form or, with Mode "url", to visit a page.
type ElicitParams struct {
	Mode    string          `json:"mode,omitempty"`
	Message string          `json:"message"`
	Schema  json.RawMessage `json:"requestedSchema,omitempty"`
	URL     string          `json:"url,omitempty"`
}

// What a user can do with a question.
const (
	ActionAccept  = "accept"
	ActionDecline = "decline"
	ActionCancel  = "cancel"
)

// An ElicitResult is the user's answer. Content is the form, if accepted.
type ElicitResult struct {
	Action  string `json:"action"`
	Content Object `json:"content,omitzero"`
}

// A Root is a folder or file that the client offers as a place to work.
type Root struct {
	URI  string `json:"uri"`
	Name string `json:"name,omitempty"`
	Meta Object `json:"_meta,omitempty"`
}

// RootsResult is the answer to [MethodListRoots].
type RootsResult struct {
	Roots []Root `json:"roots"`
}
