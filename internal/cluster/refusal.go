package cluster

import "github.com/kedge-mcp/kedge/mcp"

// LogRefusal says why a request was refused, in one form for every layer. Caller may be nil.
func (n *Node) LogRefusal(caller *mcp.Caller, reason string, attrs ...any) {
	attrs = append([]any{"reason", reason}, attrs...)
	if caller != nil {
		attrs = append(attrs, "caller", caller.Subject)
	}
	n.Log.Warn("request refused", attrs...)
}
