package kedge

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/kedge-mcp/kedge/internal/mirror"
	"github.com/kedge-mcp/kedge/internal/schema"
	"github.com/kedge-mcp/kedge/mcp"
)

type tool struct {
	listing
	headers []schema.HeaderParam
	run     func(c *call, args []byte) (mcp.Object, error)
}

var toolName = regexp.MustCompile(`^[A-Za-z0-9_./-]{1,128}$`)

// AddTool offers fn to the model.
//
// The input schema is made from In and its field tags, unless t brings one.
// Arguments that do not fit it never reach fn.
//
// Out decides the form of the result:
//   - a string is text;
//   - [mcp.Content], or a slice of it, is those blocks;
//   - [*mcp.ToolResult] gives full control, and [mcp.Object] is sent as it is;
//   - anything else is structured content, with an output schema and a copy as text.
//
// An error from fn becomes a result that the model reads, so its text should
// say what to do instead. Only a bare [*mcp.Error], or an [*mcp.ScopeError],
// fails the request itself.
func AddTool[In, Out any](s *Server, t mcp.Tool, fn func(context.Context, In) (Out, error)) {
	entry := Entry{KindTool, t.Name, t.Scopes}
	if !toolName.MatchString(t.Name) {
		check(entry.label(), errors.New("a name has 1 to 128 letters, digits, dots, slashes, dashes or underscores"))
	}
	in := newInput[In](entry.label(), t.InputSchema)
	t.InputSchema = in.JSON()
	if must(mcp.ParseObject(t.InputSchema)).Text("type") != "object" {
		check(entry.label(), errors.New(`an input schema must have "type":"object"`))
	}
	headers, err := schema.HeaderParams(t.InputSchema)
	check(entry.label(), err)
	encode, err := toolEncoder[Out](&t)
	check(entry.label(), err)

	added := &tool{newListing(entry, t), headers, func(c *call, args []byte) (mcp.Object, error) {
		arg, err := in.decode(args, t.Annotations.ReadOnly)
		if err != nil {
			// The caller may know an older shape, so it is given today's.
			return toolError(fmt.Sprintf("The arguments do not fit %s, which has not run: %v\nIts current input schema: %s", t.Name, err, t.InputSchema)), nil
		}
		if result, err := s.startTask(c, t.Task, t.Scopes); result != nil || err != nil {
			return result, err
		}
		out, err := fn(c, arg)
		if result, asking := c.questions(err); asking {
			return result, nil
		}
		if err != nil {
			return c.toolFailure(err)
		}
		return encode(out)
	}}
	if t.Task != "" {
		s.hasTasks.Store(true)
	}
	s.edit(mcp.NotifyToolsChanged, func() bool {
		s.capabilities.Tools = &mcp.ListCapability{ListChanged: true}
		return s.tools.set(t.Name, added)
	})
}

// RemoveTool withdraws the named tool, if there is one. Calls under way finish.
func (s *Server) RemoveTool(name string) {
	s.edit(mcp.NotifyToolsChanged, func() bool { return s.tools.set(name, nil) })
}

func (s *Server) callTool(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
	t, err := s.use(&s.tools, req, KindTool, req.Target())
	if err != nil {
		return nil, err
	}
	args := req.Params.Get("arguments")
	if err := mirror.Check(req.Header, t.headers, args); err != nil {
		return nil, err
	}
	return t.run(newCall(ctx, req), args)
}
