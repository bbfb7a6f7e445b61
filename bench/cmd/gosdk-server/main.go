// Gosdk-server serves the application with the official Go SDK.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kedge-mcp/kedge/bench/internal/app"
	"github.com/kedge-mcp/kedge/bench/internal/child"
)

func main() {
	flags := child.ParseServerFlags()
	s := mcp.NewServer(&mcp.Implementation{Name: "bench", Version: "1.0.0"}, &mcp.ServerOptions{CompletionHandler: complete})
	switch flags.Catalog {
	case app.Basic:
		addBasic(s)
	case app.Tools:
		for _, e := range app.SearchTools() {
			addTextTool(s, e, app.Find)
		}
	case app.Templates:
		addTemplates(s)
	}
	// The SDK serves 2026-07-28 only when stateless, and sessions only when not.
	// Its JSON replies are the cheaper kind, but cannot carry notifications.
	opts := &mcp.StreamableHTTPOptions{Stateless: !flags.Sessions, JSONResponse: !flags.Streams}
	flags.Serve(child.Server{
		HTTP: func() http.Handler {
			return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s }, opts)
		},
		Stdio:  func() error { return s.Run(context.Background(), &mcp.StdioTransport{}) },
		Change: func() { addTextTool(s, app.LateTool, app.Greet) },
	})
}

func addBasic(s *mcp.Server) {
	addTextTool(s, app.GreetTool, app.Greet)
	addTextTool(s, app.TitleTool, app.AddTitle)
	mcp.AddTool(s, tool(app.PriceTool), func(_ context.Context, _ *mcp.CallToolRequest, o app.Order) (*mcp.CallToolResult, app.Order, error) {
		return nil, app.Price(o), nil
	})
	mcp.AddTool(s, tool(app.ImportTool), importContact)
	mcp.AddTool(s, tool(app.InviteTool), invite)
	s.AddResource(&mcp.Resource{URI: app.HandbookURI, Name: "handbook", MIMEType: "text/plain"},
		func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return contents(req, app.Handbook), nil
		})
	s.AddPrompt(&mcp.Prompt{
		Name: app.ReviewPrompt.Name, Description: app.ReviewPrompt.Description,
		Arguments: []*mcp.PromptArgument{{Name: "name", Required: true}},
	}, review)
}

func addTemplates(s *mcp.Server) {
	for _, t := range app.Tables() {
		s.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: t.Pattern, Name: t.Name, MIMEType: "text/plain"},
			func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
				return contents(req, t.Record(strings.TrimPrefix(req.Params.URI, t.Prefix))), nil
			})
	}
}

func importContact(ctx context.Context, req *mcp.CallToolRequest, p app.Person) (*mcp.CallToolResult, any, error) {
	for step := range app.ImportSteps {
		err := req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
			ProgressToken: req.Params.GetProgressToken(), Progress: float64(step + 1), Total: app.ImportSteps,
		})
		if err != nil {
			return nil, nil, err
		}
	}
	return text(app.Imported(p)), nil, nil
}

func invite(_ context.Context, req *mcp.CallToolRequest, p app.Person) (*mcp.CallToolResult, any, error) {
	answer, ok := req.Params.InputResponses[app.VenueKey].(*mcp.ElicitResult)
	if !ok {
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{
			app.VenueKey: &mcp.ElicitParams{Message: app.VenueQuestion, RequestedSchema: json.RawMessage(app.VenueSchema)},
		}}, nil, nil
	}
	city, ok := answer.Content["city"].(string)
	if !ok {
		return nil, nil, errors.New("the user gave no city")
	}
	return text(app.Invite(p, app.Venue{City: city})), nil, nil
}

func review(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	content := &mcp.TextContent{Text: app.Review(app.Person{Name: req.Params.Arguments["name"]})}
	return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: content}}}, nil
}

func complete(_ context.Context, req *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
	return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: app.Suggest(req.Params.Argument.Value)}}, nil
}

func addTextTool[In any](s *mcp.Server, e app.Entry, fn func(In) string) {
	mcp.AddTool(s, tool(e), func(_ context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		return text(fn(in)), nil, nil
	})
}

func tool(e app.Entry) *mcp.Tool { return &mcp.Tool{Name: e.Name, Description: e.Description} }

func text(s string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: s}}}
}

func contents(req *mcp.ReadResourceRequest, s string) *mcp.ReadResourceResult {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: req.Params.URI, MIMEType: "text/plain", Text: s}}}
}
