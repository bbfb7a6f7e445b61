package probe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// A Call is a tool that the user has allowed to be called.
type Call struct {
	Tool string
	// Arguments makes them, given the tool's input schema.
	Arguments func(json.RawMessage) (mcp.Object, error)
}

// tryCall calls the tool once as it was given and then, only if it is read-only,
// once as Copilot Studio would fill in its inputs.
func (p *prober) tryCall(ctx context.Context, h mcp.Handler) {
	if p.Call == nil {
		return
	}
	p.called = true
	tool := catalog.Tools.Index(p.CopilotTools)[p.Call.Tool]
	if tool == nil {
		p.misuse = fmt.Errorf("the server offers Copilot Studio no tool named %q", p.Call.Tool)
		return
	}
	arguments, err := p.Call.Arguments(tool.Get("inputSchema"))
	if err != nil {
		p.misuse = err
		return
	}
	result, err := p.call(ctx, h, "", arguments)
	p.ResultSize = len(result.JSON())
	refused, _ := errors.AsType[statusError](err)
	switch _, silent := errors.AsType[silence](err); {
	case silent:
		p.note(Slow, "%s: %v", p.Call.Tool, err)
	case refused.status != 0 && !isBusy(err) && !p.saw(SessionLost) && refused.status != http.StatusUnauthorized && refused.status != http.StatusForbidden:
		p.note(FailureStatus, "%s: %v", p.Call.Tool, err)
	case errors.Is(err, errTooLong):
		p.ResultSize = jsonrpc.MaxSize
	case err != nil && result == nil && !isRefusal(err):
		p.note(CallFails, "%s: %v", p.Call.Tool, err)
	case err != nil:
		p.skip("blank inputs, since %s failed without them: %v", p.Call.Tool, err)
	case !catalog.IsReadOnly(tool):
		p.skip("blank inputs, since %s is not marked read-only, and so is called only once", p.Call.Tool)
	default:
		p.tryBlanks(ctx, h, tool, arguments)
	}
}

// isRefusal reports whether err is the server's answer, and not the lack of one.
func isRefusal(err error) bool {
	_, byStatus := errors.AsType[statusError](err)
	_, byMessage := errors.AsType[*mcp.Error](err)
	return byStatus || byMessage
}

func (p *prober) tryBlanks(ctx context.Context, h mcp.Handler, tool, arguments mcp.Object) {
	blanks := withBlanks(tool.Object("inputSchema"), arguments)
	if string(blanks.JSON()) == string(arguments.JSON()) {
		return
	}
	if _, err := p.call(ctx, h, ", with blank inputs", blanks); err != nil && !isBusy(err) && !p.saw(SessionLost) {
		p.note(BlankInputs, "%s with %.150s: %v", p.Call.Tool, blanks.Without(texts(arguments)...).JSON(), err)
	}
}

// texts names the arguments that are strings, which are the user's and may be private.
func texts(arguments mcp.Object) (names []string) {
	for _, a := range arguments {
		if arguments.Text(a.Name) != "" {
			names = append(names, a.Name)
		}
	}
	return names
}

func (p *prober) call(ctx context.Context, h mcp.Handler, how string, arguments mcp.Object) (mcp.Object, error) {
	result, err := p.ask(ctx, h, &mcp.Request{Method: mcp.MethodCallTool, Client: mcp.Client{Info: copilotStudio}, Params: mcp.Object{
		{Name: "name", Value: jsonx.Quote(p.Call.Tool)}, {Name: "arguments", Value: arguments.JSON()},
	}}, p.Wait)
	var decoded mcp.ToolResult
	if invalid := result.Decode(&decoded); err == nil && (invalid != nil || result.Get("content") == nil) {
		p.note(InvalidMessage, "the result of %s has no valid content", p.Call.Tool)
	} else if decoded.IsError {
		err = fmt.Errorf("the tool says %.200q", decoded.Text())
	}
	step := Step{Request: mcp.MethodCallTool + " " + p.Call.Tool + how, Reply: fmt.Sprintf("a result of %d bytes", len(result.JSON()))}
	if err != nil {
		step.Reply, step.Failed = err.Error(), true
	}
	p.Steps = append(p.Steps, step)
	return result, err
}

// withBlanks writes booleans as numbers, and gives each absent input a blank.
func withBlanks(input, arguments mcp.Object) mcp.Object {
	properties := input.Object("properties")
	for _, property := range properties {
		value := "null"
		switch given, kind := string(arguments.Get(property.Name)), properties.Object(property.Name).Text("type"); {
		case given == "true" && kind == "boolean":
			value = "1"
		case given == "false" && kind == "boolean":
			value = "0"
		case given != "":
			continue
		case kind == "string":
			value = `""`
		case kind == "array":
			value = "[]"
		}
		arguments = arguments.With(property.Name, []byte(value))
	}
	return arguments
}
