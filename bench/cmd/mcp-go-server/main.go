// Mcp-go-server serves the application with mcp-go's default options, under
// which arguments are decoded but not validated.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/kedge-mcp/kedge/bench/internal/app"
	"github.com/kedge-mcp/kedge/bench/internal/child"
)

func main() {
	flags := child.ParseServerFlags()
	s := server.NewMCPServer("bench", "1.0.0", server.WithToolCapabilities(true), server.WithElicitation(),
		server.WithCompletions(), server.WithPromptCompletionProvider(completer{}))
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
	flags.Serve(child.Server{
		HTTP:   func() http.Handler { return server.NewStreamableHTTPServer(s) },
		Stdio:  func() error { return server.ServeStdio(s) },
		Change: func() { addTextTool(s, app.LateTool, app.Greet) },
	})
}

func addBasic(s *server.MCPServer) {
	addTextTool(s, app.GreetTool, app.Greet)
	addTextTool(s, app.TitleTool, app.AddTitle)
	s.AddTool(tool[app.Order](app.PriceTool, mcp.WithOutputSchema[app.Order]()),
		mcp.NewStructuredToolHandler(func(_ context.Context, _ mcp.CallToolRequest, o app.Order) (app.Order, error) {
			return app.Price(o), nil
		}))
	s.AddTool(tool[app.Person](app.ImportTool), mcp.NewTypedToolHandler(importContact))
	s.AddTool(tool[app.Person](app.InviteTool), mcp.NewTypedToolHandler(invite))
	s.AddResource(mcp.NewResource(app.HandbookURI, "handbook", mcp.WithMIMEType("text/plain")),
		func(_ context.Context, req mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			return contents(req, app.Handbook), nil
		})
	s.AddPrompt(mcp.NewPrompt(app.ReviewPrompt.Name, mcp.WithPromptDescription(app.ReviewPrompt.Description),
		mcp.WithArgument("name", mcp.RequiredArgument())), review)
}

func addTemplates(s *server.MCPServer) {
	for _, t := range app.Tables() {
		s.AddResourceTemplate(mcp.NewResourceTemplate(t.Pattern, t.Name, mcp.WithTemplateMIMEType("text/plain")),
			func(_ context.Context, req mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
				return contents(req, t.Record(strings.TrimPrefix(req.Params.URI, t.Prefix))), nil
			})
	}
}

func importContact(ctx context.Context, req mcp.CallToolRequest, p app.Person) (*mcp.CallToolResult, error) {
	for step := range app.ImportSteps {
		err := server.ServerFromContext(ctx).SendNotificationToClient(ctx, "notifications/progress", map[string]any{
			"progressToken": req.Params.Meta.ProgressToken, "progress": step + 1, "total": app.ImportSteps,
		})
		if err != nil {
			return nil, err
		}
	}
	return mcp.NewToolResultText(app.Imported(p)), nil
}

func invite(_ context.Context, req mcp.CallToolRequest, p app.Person) (*mcp.CallToolResult, error) {
	answer := server.ElicitationResponse(req.Params.InputResponses, app.VenueKey)
	if answer == nil {
		return server.NewInputRequestBuilder("").Elicit(app.VenueKey, mcp.ElicitationParams{
			Mode: mcp.ElicitationModeForm, Message: app.VenueQuestion, RequestedSchema: json.RawMessage(app.VenueSchema),
		}).ToolResult(), nil
	}
	form, _ := answer.Content.(map[string]any)
	city, ok := form["city"].(string)
	if !ok {
		return nil, errors.New("the user gave no city")
	}
	return mcp.NewToolResultText(app.Invite(p, app.Venue{City: city})), nil
}

func review(_ context.Context, req mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	content := mcp.NewTextContent(app.Review(app.Person{Name: req.Params.Arguments["name"]}))
	return mcp.NewGetPromptResult("", []mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, content)}), nil
}

type completer struct{}

func (completer) CompletePromptArgument(_ context.Context, _ string, argument mcp.CompleteArgument, _ mcp.CompleteContext) (*mcp.Completion, error) {
	return &mcp.Completion{Values: app.Suggest(argument.Value)}, nil
}

func addTextTool[In any](s *server.MCPServer, e app.Entry, fn func(In) string) {
	s.AddTool(tool[In](e), mcp.NewTypedToolHandler(func(_ context.Context, _ mcp.CallToolRequest, in In) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText(fn(in)), nil
	}))
}

func tool[In any](e app.Entry, opts ...mcp.ToolOption) mcp.Tool {
	return mcp.NewTool(e.Name, append(opts, mcp.WithDescription(e.Description), mcp.WithInputSchema[In]())...)
}

func contents(req mcp.ReadResourceRequest, s string) []mcp.ResourceContents {
	return []mcp.ResourceContents{mcp.TextResourceContents{URI: req.Params.URI, MIMEType: "text/plain", Text: s}}
}
