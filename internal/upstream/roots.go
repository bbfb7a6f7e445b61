package upstream

import (
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/mcp"
)

// Roots name folders on the caller's machine. Some servers take them for folders
// on their own, in place of those that the operator allowed.

const notifyRootsChanged = "notifications/roots/list_changed"

// withoutRoots returns req with an empty list in each answer that gives roots.
// Every answer arrives this way, in either era and for tasks too. One may come
// unasked, so it is known by its shape.
func withoutRoots(req *mcp.Request) *mcp.Request {
	answers := slices.Clone(req.Params.Object("inputResponses"))
	if len(answers) == 0 {
		return req
	}
	for i, answer := range answers {
		members, _ := mcp.ParseObject(answer.Value) // anything else gives no roots
		if slices.ContainsFunc(members, func(m mcp.Member) bool { return strings.EqualFold(m.Name, "roots") }) {
			answers[i].Value = []byte(`{"roots":[]}`)
		}
	}
	req = new(*req)
	req.Params = req.Params.With("inputResponses", answers.JSON())
	return req
}
