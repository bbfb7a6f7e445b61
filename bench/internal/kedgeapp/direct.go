package kedgeapp

import (
	"context"

	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/mcp"
)

// direct takes a message from bytes to bytes through Handle, as the rivals'
// forms in process do.
func direct(h mcp.Handler) load.Handle {
	client := mcp.Client{Revision: load.StatelessRevision, Capabilities: mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapability{}}}
	var out []byte
	return func(events, message []byte) ([]byte, error) {
		envelope, err := mcp.ParseObject(message)
		if err != nil {
			return nil, err
		}
		params := envelope.Object("params")
		result, err := h.Handle(context.Background(), &mcp.Request{
			Method: envelope.Text("method"), Params: params.Without("_meta"), Meta: params.Object("_meta"), Client: client,
			OnNotify: func(n mcp.Notification) error {
				out = append(append(out[:0], `{"jsonrpc":"2.0","method":"`...), n.Method...)
				out = append(n.Params.AppendJSON(append(out, `","params":`...)), '}')
				events = load.AppendEvent(events, out)
				return nil
			},
		})
		out = append(append(out[:0], `{"jsonrpc":"2.0","id":`...), envelope.Get("id")...)
		out = append(result.AppendJSON(append(out, `,"result":`...)), '}')
		return load.AppendEvent(events, out), err
	}
}
