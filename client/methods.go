package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// CallTool calls a tool with args, which must encode as a JSON object or be
// nil. A tool that ran and failed is a result with IsError set, not an error.
func (c *Client) CallTool(ctx context.Context, name string, args any) (*mcp.ToolResult, error) {
	result, err := c.callTool(ctx, name, args)
	return decode[mcp.ToolResult](mcp.MethodCallTool, result, err)
}

// Call calls a tool and returns its structured result as a T, or else decodes
// its text as JSON. If T is string, it returns the text. A tool that ran and
// failed is a [*ToolError].
func Call[T any](ctx context.Context, c *Client, name string, args any) (T, error) {
	var out T
	result, err := c.callTool(ctx, name, args)
	text, wantsText := any(&out).(*string)
	data := result.Get("structuredContent")
	if failed := string(result.Get("isError")) == "true"; data == nil || wantsText || failed {
		if !failed {
			result = result.Without("structuredContent", "_meta") // only the text is left to read
		}
		full, err := decode[mcp.ToolResult](mcp.MethodCallTool, result, err)
		switch {
		case err != nil:
			return out, err
		case full.IsError:
			return out, &ToolError{name, full}
		case len(full.Content) > 0 || data == nil:
			data = []byte(full.Text())
		}
	}
	if wantsText {
		*text = string(data)
	} else if err := jsonx.Unmarshal(data, &out); err != nil {
		return out, &Error{Op: mcp.MethodCallTool, Err: fmt.Errorf("the result of %s, %.100q, is not a %T: %w", name, []byte(data), out, err)}
	}
	return out, nil
}

func (c *Client) callTool(ctx context.Context, name string, args any) (mcp.Object, error) {
	params, err := toolParams(name, args)
	if err != nil {
		return nil, err
	}
	result, err := c.do(ctx, mcp.MethodCallTool, params)
	if requiresTask(err) {
		result, err = c.doWithTasks(ctx, mcp.MethodCallTool, params)
	}
	if err != nil {
		return nil, err
	}
	return c.settle(ctx, result)
}

func toolParams(name string, args any) (mcp.Object, error) {
	arguments, err := jsonx.Marshal(args)
	switch {
	case err != nil:
	case string(arguments) == "null":
		arguments = []byte("{}")
	case arguments[0] != '{':
		err = fmt.Errorf("they must encode as a JSON object, which this %T does not", args)
	}
	if err != nil {
		return nil, unsendable(mcp.MethodCallTool, err)
	}
	return mcp.Object{{Name: "name", Value: jsonx.Quote(name)}, {Name: "arguments", Value: arguments}}, nil
}

// ReadResource reads the resource at uri.
func (c *Client) ReadResource(ctx context.Context, uri string) (*mcp.ResourceResult, error) {
	result, err := c.do(ctx, mcp.MethodReadResource, mcp.Object{{Name: "uri", Value: jsonx.Quote(uri)}})
	return decode[mcp.ResourceResult](mcp.MethodReadResource, result, err)
}

// GetPrompt fills in the named prompt.
func (c *Client) GetPrompt(ctx context.Context, name string, args map[string]string) (*mcp.PromptResult, error) {
	result, err := c.Request(ctx, mcp.MethodGetPrompt, struct {
		Name      string            `json:"name"`
		Arguments map[string]string `json:"arguments"`
	}{name, args})
	return decode[mcp.PromptResult](mcp.MethodGetPrompt, result, err)
}

// Complete suggests values for an argument of a prompt or a template.
func (c *Client) Complete(ctx context.Context, params mcp.CompleteParams) (*mcp.Completion, error) {
	result, err := c.Request(ctx, mcp.MethodComplete, params)
	return decode[mcp.Completion](mcp.MethodComplete, result.Object("completion"), err)
}

// Request calls any method, and answers the server's questions on the way. The
// params must encode as a JSON object or be nil, and may include _meta.
func (c *Client) Request(ctx context.Context, method string, params any) (mcp.Object, error) {
	object, err := mcp.NewObject(params)
	if err != nil {
		return nil, unsendable(method, err)
	}
	return c.do(ctx, method, object)
}

// Notify sends a notification, whose method must begin with "notifications/".
func (c *Client) Notify(ctx context.Context, method string, params any) error {
	if !mcp.IsNotification(method) {
		return &Error{Op: method, SafeToRetry: true, Err: errors.New(`a notification's method must begin with "notifications/"`)}
	}
	_, err := c.Request(ctx, method, params)
	return err
}

func decode[T any](method string, result mcp.Object, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	out := new(T)
	if kind := result.Get("resultType"); kind != nil && string(kind) != `"`+mcp.ResultComplete+`"` {
		err = fmt.Errorf("its type is %.100s", kind)
	} else {
		err = result.Decode(out)
	}
	if err != nil {
		return nil, &Error{Op: method, SafeToRetry: onlyReads(method), Err: fmt.Errorf("the server's result cannot be read: %w", err)}
	}
	return out, nil
}

func unsendable(method string, err error) error {
	return &Error{Op: method, SafeToRetry: true, Err: fmt.Errorf("the arguments cannot be sent: %w", err)}
}
