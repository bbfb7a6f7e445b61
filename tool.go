package kedge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"

	"github.com/kedge-mcp/kedge/internal/jsonx"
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
		check(entry.label(), errors.New("a name has 1 to 128 letters, digits, dots, dashes or underscores"))
	}
	in := newInput[In](entry.label(), t.InputSchema)
	if t.InputSchema = in.JSON(); must(mcp.ParseObject(t.InputSchema)).Text("type") != "object" {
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
		if err == nil {
			return encode(out)
		}
		if failure := c.failure(err); errors.As(failure, new(*mcp.Error)) {
			return nil, failure
		}
		if errors.Is(err, context.Canceled) && c.Err() != nil {
			return nil, err // the transport knows why, and says it better
		}
		return toolError(err.Error()), nil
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
	t, err := use(s, &s.tools, req, KindTool, req.Target())
	if err != nil {
		return nil, err
	}
	args := req.Params.Get("arguments")
	if err := mirror.Check(req.Header, t.headers, args); err != nil {
		return nil, err
	}
	return t.run(newCall(ctx, req), args)
}

func toolError(text string) mcp.Object {
	return mcp.Object{textContent(text), {Name: "isError", Value: []byte("true")}}
}

// textContent is the content of most results, written without reflection.
func textContent[S ~string | ~[]byte](text S) mcp.Member {
	const before, after = `[{"type":"text","text":`, `}]`
	content := make([]byte, 0, len(before)+len(text)+len(text)/4+16)
	content = append(jsonx.AppendQuote(append(content, before...), text), after...)
	return mcp.Member{Name: "content", Value: content}
}

// toolEncoder chooses how an Out becomes a result, and sets t's output schema.
func toolEncoder[Out any](t *mcp.Tool) (func(Out) (mcp.Object, error), error) {
	var output *schema.Schema
	var err error
	switch any(*new(Out)).(type) {
	case string, mcp.Content, *mcp.Content, []mcp.Content:
		if t.OutputSchema != nil {
			return nil, errors.New("it has an output schema, so it must return structured content")
		}
	case mcp.Object, mcp.ToolResult, *mcp.ToolResult, nil: // with an interface type, each value decides
	default:
		if t.OutputSchema == nil {
			output, err = schema.ForOutput(reflect.TypeFor[Out]())
		}
	}
	if t.OutputSchema != nil {
		output, err = schema.Compile(t.OutputSchema)
	}
	if err != nil {
		return nil, err
	}
	if output != nil {
		t.OutputSchema = output.JSON()
	}
	return func(out Out) (mcp.Object, error) { return toolResult(out, output) }, nil
}

// toolResult makes a result of what a function returned. Output may be nil.
func toolResult(out any, output *schema.Schema) (mcp.Object, error) {
	encode := jsonx.Marshal
	if output != nil {
		encode = output.Encode
	}
	switch out := out.(type) {
	case string:
		if output == nil {
			return mcp.Object{textContent(out)}, nil
		}
	case mcp.Object:
		return out, nil
	case *mcp.ToolResult:
		return encodeToolResult(out, output)
	case mcp.ToolResult:
		return encodeToolResult(&out, output)
	case []mcp.Content:
		return encodeToolResult(&mcp.ToolResult{Content: out}, output)
	case mcp.Content:
		return toolResult([]mcp.Content{out}, output)
	case *mcp.Content:
		return toolResult(*cmp.Or(out, new(mcp.Text(""))), output)
	}
	structured, err := encode(out)
	if err != nil {
		return badOutput(err), nil
	}
	return mcp.Object{textContent(structured), {Name: "structuredContent", Value: structured}}, nil
}

func encodeToolResult(r *mcp.ToolResult, output *schema.Schema) (mcp.Object, error) {
	var result mcp.ToolResult
	if r != nil {
		result = *r
	}
	if output != nil && !result.IsError {
		if result.Structured == nil {
			return badOutput(errors.New("it has no structured content")), nil
		}
		if err := output.Validate(result.Structured); err != nil {
			return badOutput(err), nil
		}
	}
	if len(result.Content) == 0 && result.Structured != nil {
		result.Content = []mcp.Content{mcp.Text(string(result.Structured))}
	}
	return mcp.NewObject(result)
}

func badOutput(err error) mcp.Object {
	return toolError("The tool ran, but its result does not fit its output schema: " + err.Error())
}
