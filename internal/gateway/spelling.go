package gateway

import (
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/mcp"
)

// deciding are the parameters that say what a request reaches, and on whose behalf.
var deciding = []string{"name", "arguments", "uri", "ref", "type", "taskId", "notifications", "requestState", "inputResponses", "_meta"}

// checkSpelling refuses a parameter that the gateway would pass on unread, and
// that a source might read in place of the one that was checked. Go's JSON
// library and others match names in any case, and let the last one win.
func checkSpelling(req *mcp.Request) error {
	switch req.Method {
	case mcp.MethodComplete:
		return checkNames(slices.Concat(req.Params, req.Params.Object("ref")))
	case mcp.MethodCallTool, mcp.MethodReadResource, mcp.MethodGetPrompt, mcp.MethodListen,
		mcp.MethodGetTask, mcp.MethodUpdateTask, mcp.MethodCancelTask:
		return checkNames(req.Params)
	}
	return nil
}

func checkNames(params mcp.Object) error {
	for _, m := range params {
		for _, name := range deciding {
			if m.Name != name && strings.EqualFold(m.Name, name) {
				return mcp.Errorf(mcp.CodeInvalidParams, "the parameter %q is %q in other letter case; send only %[2]q", m.Name, name)
			}
		}
	}
	return nil
}
