package kedge

import (
	"context"
	"fmt"

	"github.com/kedge-mcp/kedge/mcp"
)

// AddMethod serves a method of your own or, if its name begins with
// "notifications/", receives a notification. In is decoded from the parameters
// and validated like a tool's arguments. Out must encode as a JSON object.
//
// An error from fn fails the request. To choose its code, return a bare [*mcp.Error].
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
		c := newCall(ctx, req)
		out, err := fn(c, params)
		if err != nil {
			return nil, c.failure(err)
		}
		return mcp.NewObject(out)
	}
}
