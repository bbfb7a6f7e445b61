package kedge

import (
	"context"
	"fmt"

	"github.com/kedge-mcp/kedge/mcp"
)

// AddMethod serves a method of your own or, if its name begins with
// "notifications/", receives a notification. In is decoded from the parameters
// and validated like a tool's arguments. Out must encode as a JSON object.
func AddMethod[In, Out any](s *Server, method string, fn func(context.Context, In) (Out, error)) {
	in := newInput[In](fmt.Sprintf("method %q", method), nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.methods == nil {
		s.methods = map[string]mcp.HandlerFunc{}
	}
	s.methods[method] = func(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
		params, err := in.decode(req.Params.JSON(), false)
		if err != nil {
			return nil, mcp.Errorf(mcp.CodeInvalidParams, "%s: %v", method, err)
		}
		out, err := fn(newCall(ctx, req), params)
		if err != nil {
			return nil, err
		}
		return mcp.NewObject(out)
	}
}
