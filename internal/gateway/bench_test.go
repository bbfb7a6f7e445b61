package gateway_test

import (
	"context"
	"testing"

	"github.com/kedge-mcp/kedge/internal/gateway"
	"github.com/kedge-mcp/kedge/mcp"
)

// BenchmarkCall measures what the gateway adds to a call, in front of a source
// that costs nothing.
func BenchmarkCall(b *testing.B) {
	described := &plain{tools: `{"name":"search","inputSchema":{"type":"object","required":["q"],"properties":{"q":{"type":"string"},"limit":{"type":"integer","maximum":100}}}}`}
	result := object(`{"content":[{"type":"text","text":"found"}]}`)
	source := mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
		if req.Method == mcp.MethodCallTool {
			return result, nil
		}
		return described.Handle(ctx, req)
	})
	for name, sources := range map[string][]gateway.Source{
		"search":   {{Handler: source}},
		"b_search": {prefixed("a", source), prefixed("b", source)},
	} {
		b.Run(name, func(b *testing.B) {
			g := serve(b, sources...)
			req := &mcp.Request{Method: mcp.MethodCallTool, Params: object(`{"name":"` + name + `","arguments":{"q":"anchors","limit":10}}`)}
			b.ReportAllocs()
			for b.Loop() {
				if got, err := g.Handle(b.Context(), req); err != nil || got.Get("isError") != nil {
					b.Fatal(string(got.JSON()), err)
				}
			}
		})
	}
}
