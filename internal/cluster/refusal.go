package cluster

import "github.com/kedge-mcp/kedge/mcp"

// refusalsLogged is how many of one caller's refusals are logged in a minute.
// Those who are anonymous, or fail to authenticate, count as one caller.
const refusalsLogged = 100

// LogRefusal says why a request was refused, in one form for every layer. Caller may be nil.
func (n *Node) LogRefusal(caller *mcp.Caller, reason string, attrs ...any) {
	if n.refusals.Take(caller.Identity(), 1) > 0 {
		n.unlogged.Add(1)
		return
	}
	attrs = append([]any{"reason", reason}, attrs...)
	if caller != nil {
		attrs = append(attrs, "caller", caller.Subject)
	}
	if count := n.unlogged.Swap(0); count > 0 {
		attrs = append(attrs, "others_not_logged", count)
	}
	n.Log.Warn("request refused", attrs...)
}
