package gateway_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/kedge-mcp/kedge/internal/gateway"
	"github.com/kedge-mcp/kedge/mcp"
)

type namedSession struct {
	mcp.Session
	id string
}

func (s namedSession) ID() string { return s.id }

func TestASessionsCatalogueIsForgottenAtItsEnd(t *testing.T) {
	var lists atomic.Int32
	source := mcp.HandlerFunc(func(_ context.Context, req *mcp.Request) (mcp.Object, error) {
		if req.Method == mcp.MethodListTools {
			lists.Add(1)
		}
		return mcp.ParseObject([]byte(`{"tools":[{"name":"a","inputSchema":{"type":"object"}}],"capabilities":{"tools":{}}}`))
	})
	g, err := gateway.New(gateway.Config{Sources: []gateway.Source{{Name: "own", Handler: source, PerSession: true}}}, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	for _, step := range []struct {
		session, method string
		lists           int32
	}{
		{"one", mcp.MethodCallTool, 1},
		{"two", mcp.MethodCallTool, 2},
		{"one", mcp.NotifySessionEnded, 2},
		{"two", mcp.MethodCallTool, 2},
		{"one", mcp.MethodCallTool, 3},
	} {
		req := &mcp.Request{Method: step.method, Params: mcp.Object{{Name: "name", Value: []byte(`"a"`)}}, Session: namedSession{id: step.session}}
		if _, err := g.Handle(t.Context(), req); err != nil || lists.Load() != step.lists {
			t.Fatalf("%+v: got %d lists and %v", step, lists.Load(), err)
		}
	}
}
