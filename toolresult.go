package kedge

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/schema"
	"github.com/kedge-mcp/kedge/mcp"
)

// toolFailure makes a tool's error a result for the model to read, unless it
// fails the request itself.
func (c *call) toolFailure(err error) (mcp.Object, error) {
	if failure := c.failure(err); errors.As(failure, new(*mcp.Error)) {
		return nil, failure
	}
	if errors.Is(err, context.Canceled) && c.Err() != nil {
		return nil, err // the transport knows why, and says it better
	}
	return toolError(err.Error()), nil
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
