// Command gosdk serves the tour with the official Go SDK, in one era only.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	transport := flag.String("transport", "stdio", "stdio or http")
	revision := flag.String("revision", "2026-07-28", "the one revision to speak")
	flag.Parse()
	if err := serve(newServer(*revision), *transport, *revision >= "2026-07-28"); err != nil {
		log.Fatal(err)
	}
}

func serve(s *sdk.Server, transport string, stateless bool) error {
	if transport == "stdio" {
		return s.Run(context.Background(), &sdk.StdioTransport{})
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	log.Printf("serving http://%s/mcp", listener.Addr())
	always := func(*http.Request) *sdk.Server { return s }
	return http.Serve(listener, sdk.NewStreamableHTTPHandler(always, &sdk.StreamableHTTPOptions{Stateless: stateless}))
}

func newServer(revision string) *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "go-sdk", Version: "1.0.0"}, &sdk.ServerOptions{
		SupportedProtocolVersions: []string{revision},
		SubscribeHandler:          func(context.Context, *sdk.SubscribeRequest) error { return nil },
		UnsubscribeHandler:        func(context.Context, *sdk.UnsubscribeRequest) error { return nil },
	})
	addTools(s)
	sdk.AddTool(s, &sdk.Tool{Name: "add"}, add)
	sdk.AddTool(s, &sdk.Tool{Name: "test_elicitation"}, askAccount)
	s.AddResource(&sdk.Resource{URI: "test://static-text", Name: "text"}, read)
	s.AddResourceTemplate(&sdk.ResourceTemplate{URITemplate: "test://template/{id}/data", Name: "record"}, read)
	s.AddPrompt(&sdk.Prompt{Name: "test_prompt_with_arguments", Arguments: []*sdk.PromptArgument{{Name: "arg1"}, {Name: "arg2"}}}, prompt)
	return s
}

// addTools adds those that take no arguments and return text.
func addTools(s *sdk.Server) {
	offer := func(name, text string, act func(context.Context, *sdk.CallToolRequest) error) {
		sdk.AddTool(s, &sdk.Tool{Name: name, Description: text},
			func(ctx context.Context, req *sdk.CallToolRequest, _ struct{}) (*sdk.CallToolResult, any, error) {
				return say(text), nil, act(ctx, req)
			})
	}
	nothing := func(context.Context, *sdk.CallToolRequest) error { return nil }
	offer("test_simple_text", "This is a simple text response for testing.", nothing)
	offer("test_tool_with_progress", "Done.", reportProgress)
	offer("test_error_handling", "Fail.", func(context.Context, *sdk.CallToolRequest) error {
		return errors.New("this tool always fails")
	})
	offer("test_trigger_tool_change", "Done.", func(context.Context, *sdk.CallToolRequest) error {
		offer("latest_edition", "This is edition 1.", nothing)
		return nil
	})
	offer("touch_watched_resource", "Done.", func(ctx context.Context, _ *sdk.CallToolRequest) error {
		return s.ResourceUpdated(ctx, &sdk.ResourceUpdatedNotificationParams{URI: "test://watched-resource"})
	})
}

func say(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

func reportProgress(ctx context.Context, req *sdk.CallToolRequest) error {
	for _, percent := range []float64{0, 50, 100} {
		report := &sdk.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken(), Progress: percent, Total: 100}
		if err := req.Session.NotifyProgress(ctx, report); err != nil {
			return err
		}
	}
	return nil
}

type addends struct {
	A int `json:"a"`
	B int `json:"b"`
}

type total struct {
	Sum int `json:"sum"`
}

func add(_ context.Context, _ *sdk.CallToolRequest, in addends) (*sdk.CallToolResult, total, error) {
	return nil, total{in.A + in.B}, nil
}

type question struct {
	Message string `json:"message"`
}

func askAccount(_ context.Context, req *sdk.CallToolRequest, q question) (*sdk.CallToolResult, any, error) {
	if answer, ok := req.Params.InputResponses["account"].(*sdk.ElicitResult); ok {
		return say(fmt.Sprintf("User response: %s <%s>", answer.Content["username"], answer.Content["email"])), nil, nil
	}
	text := map[string]any{"type": "string"}
	schema := map[string]any{"type": "object", "properties": map[string]any{"username": text, "email": text}}
	return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{
		"account": &sdk.ElicitParams{Message: q.Message, RequestedSchema: schema},
	}}, nil, nil
}

func read(_ context.Context, req *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
	text := "This is the content of the static text resource."
	if rest, ok := strings.CutPrefix(req.Params.URI, "test://template/"); ok {
		id := strings.TrimSuffix(rest, "/data")
		text = fmt.Sprintf(`{"id":%q,"data":%q}`, id, "Data for ID: "+id)
	}
	return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{URI: req.Params.URI, Text: text}}}, nil
}

func prompt(_ context.Context, req *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
	text := fmt.Sprintf("Prompt with arguments: arg1='%s', arg2='%s'", req.Params.Arguments["arg1"], req.Params.Arguments["arg2"])
	return &sdk.GetPromptResult{Messages: []*sdk.PromptMessage{{Role: "user", Content: &sdk.TextContent{Text: text}}}}, nil
}
