package portable

import (
	"context"
	"encoding/json"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/host"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// Middleware lists next's tools in portable form, in one page, for Copilot Studio
// or, if always, for every client. A call by an alias reaches the tool under its
// own name. Arguments pass as they are.
func Middleware(next mcp.Handler, always bool) mcp.Handler {
	return &middleware{next, always, catalog.NewMemo(next, repairList)}
}

type middleware struct {
	next   mcp.Handler
	always bool
	lists  *catalog.Memo[*repairedList]
}

func (m *middleware) Handle(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	switch {
	case !m.always && !host.IsCopilotStudio(&req.Client):
	case req.Method == mcp.MethodListTools:
		list, result, err := m.lists.Get(ctx, req)
		if err != nil {
			return nil, err
		}
		if !m.always {
			result = result.Without("cacheScope") // other clients get another list
		}
		return result.With("tools", list.tools), nil
	case req.Method == mcp.MethodCallTool && aliasEnding.MatchString(req.Target()):
		list, _, err := m.lists.Get(ctx, req)
		if err != nil {
			return nil, err
		}
		if name, ok := list.names[req.Target()]; ok {
			req = new(*req)
			req.Params = req.Params.With("name", jsonx.Quote(name))
		}
	}
	return m.next.Handle(ctx, req)
}

// A repairedList is a list of tools in portable form.
type repairedList struct {
	tools json.RawMessage
	names map[string]string // by alias
}

func repairList(tools []mcp.Object) *repairedList {
	taken := make(map[string]bool, len(tools))
	for _, tool := range tools {
		taken[tool.Text("name")] = true
	}
	names, repaired := map[string]string{}, make([]json.RawMessage, len(tools))
	for i, tool := range tools {
		if name := tool.Text("name"); !isPortable(name) {
			alias := alias(name, taken)
			names[alias], taken[alias] = name, true
			tool = tool.With("name", jsonx.Quote(alias))
		}
		tool, _ = repairSchemas(tool)
		repaired[i] = tool.JSON()
	}
	return &repairedList{jsonx.Array(repaired), names}
}
