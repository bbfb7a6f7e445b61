package interop

import (
	"context"
	"encoding/json"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestGoSDKClient(t *testing.T) {
	eachWay(t, func(t *testing.T, revision, transport string) {
		var wire sdk.Transport = &sdk.CommandTransport{Command: kedgeServer(t)}
		if transport == "http" {
			wire = &sdk.StreamableClientTransport{Endpoint: kedgeURL(t)}
		}
		tourWithGoSDK(t, wire, revision).check(t, revision)
	})
}

func TestGoSDKClientOverLegacySSE(t *testing.T) {
	tourWithGoSDK(t, &sdk.SSEClientTransport{Endpoint: kedgeURL(t)}, handshake).check(t, handshake)
}

func tourWithGoSDK(t *testing.T, wire sdk.Transport, revision string) (seen tour) {
	ctx, heard := patience(t), newInbox()
	c := sdk.NewClient(&sdk.Implementation{Name: "tour", Version: "1.0.0"}, heard.goSDKOptions())
	session := must(c.Connect(ctx, wire, &sdk.ClientSessionOptions{ProtocolVersion: revision}))(t)
	defer session.Close()
	if err := session.Subscribe(ctx, &sdk.SubscribeParams{URI: watchedURI}); err != nil {
		t.Fatal(err)
	}
	call := func(name string, args any) *sdk.CallToolResult {
		return must(session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: args, Meta: sdk.Meta{"progressToken": name}}))(t)
	}
	text := func(r *sdk.CallToolResult) string { return r.Content[0].(*sdk.TextContent).Text }
	read := func(uri string) string {
		return must(session.ReadResource(ctx, &sdk.ReadResourceParams{URI: uri}))(t).Contents[0].Text
	}

	seen.Revision = session.InitializeResult().ProtocolVersion
	seen.Text = text(call("test_simple_text", nil))
	seen.Sum = int(must(call("add", addends).StructuredContent.(map[string]any)["sum"].(json.Number).Int64())(t))
	if result := call("test_error_handling", nil); result.IsError {
		seen.Failure = text(result)
	}
	call("test_tool_with_progress", nil)
	for range 3 {
		seen.Progress = append(seen.Progress, await(ctx, t, "progress", heard.progress))
	}
	seen.Answer = text(call("test_elicitation", question))
	seen.Question = await(ctx, t, "the question", heard.questions)
	seen.Resource, seen.Record = read("test://static-text"), read("test://template/7/data")
	prompt := must(session.GetPrompt(ctx, &sdk.GetPromptParams{Name: "test_prompt_with_arguments", Arguments: words}))(t)
	seen.Prompt = prompt.Messages[0].Content.(*sdk.TextContent).Text

	call("test_trigger_tool_change", nil)
	await(ctx, t, "word of the new tool", heard.toolsChanged)
	for _, tool := range must(session.ListTools(ctx, nil))(t).Tools {
		if tool.Name == "latest_edition" {
			seen.NewTool = tool.Description
		}
	}
	call("touch_watched_resource", nil)
	seen.Updated = await(ctx, t, "word of the resource", heard.updated)
	return seen
}

func (in inbox) goSDKOptions() *sdk.ClientOptions {
	return &sdk.ClientOptions{
		ElicitationHandler: func(_ context.Context, r *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			in.questions <- r.Params.Message
			return &sdk.ElicitResult{Action: "accept", Content: account}, nil
		},
		ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) {
			in.progress <- r.Params.Progress
		},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { in.toolsChanged <- struct{}{} },
		ResourceUpdatedHandler: func(_ context.Context, r *sdk.ResourceUpdatedNotificationRequest) {
			in.updated <- r.Params.URI
		},
	}
}
