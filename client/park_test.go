package client

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestParkedCallsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := kedge.NewServer("asker", "1", nil)
		kedge.AddTool(s, mcp.Tool{Name: "ask"}, func(ctx context.Context, _ struct{}) (struct{ Name string }, error) {
			return kedge.Ask[struct{ Name string }](ctx, "name", "Who?")
		})
		near, far := net.Pipe()
		go func() { _ = kedge.ServeStream(t.Context(), s, far, far) }()
		forms := mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapability{}}
		c := expect.Must(Connect(t.Context(), near, &Options{Revision: "2025-11-25", Capabilities: &forms}))
		defer c.Close()
		c.parked.calls = map[string]*parkedCall{}
		for i := range 9_999 {
			c.parked.calls[strconv.Itoa(i)] = nil
		}
		ask := func() (mcp.Object, error) {
			params := mcp.Object{{Name: "name", Value: []byte(`"ask"`)}}
			return c.Handle(t.Context(), &mcp.Request{Method: mcp.MethodCallTool, Params: params, Client: mcp.Client{Capabilities: forms}})
		}
		expect.Equal(t, mcp.NeedsInput(expect.Must(ask())), true)
		result, err := ask()
		expect.Contains(t, fmt.Sprint(string(result.JSON()), err), "10000 calls are waiting for answers")
	})
}
