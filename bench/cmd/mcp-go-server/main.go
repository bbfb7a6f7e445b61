// Mcp-go-server serves the application with mcp-go's default options, under
// which arguments are decoded but not validated.
package main

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/kedge-mcp/kedge/bench/internal/app"
	"github.com/kedge-mcp/kedge/bench/internal/child"
	"github.com/kedge-mcp/kedge/bench/internal/load"
)

func main() {
	flags := child.ParseServerFlags()
	h := &handlers{flags.Size}
	s := server.NewMCPServer("bench", "1.0.0", server.WithToolCapabilities(true), server.WithElicitation(),
		server.WithTaskCapabilities(false, true, true), server.WithCompletions(), server.WithPromptCompletionProvider(h))
	switch flags.Catalog {
	case app.Basic:
		h.addBasic(s)
	case app.Tools:
		for _, e := range flags.Size.SearchTools() {
			addTextTool(s, e, app.Find)
		}
	case app.Templates:
		addTemplates(s)
	}
	flags.Serve(child.Server{
		HTTP:  func() http.Handler { return server.NewStreamableHTTPServer(s) },
		Stdio: func() error { return server.ServeStdio(s) },
		InProcess: func(n int) (*load.Pool, error) {
			return load.Direct(n, func() load.Handle { return direct(s, h.Steps) }), nil
		},
		Change: func() { addTextTool(s, app.LateTool, app.Greet) },
	})
}

// handlers serve the application at one size.
type handlers struct{ app.Size }

func (h *handlers) addBasic(s *server.MCPServer) {
	addTextTool(s, app.GreetTool, app.Greet)
	addTextTool(s, app.TitleTool, app.AddTitle)
	addTextTool(s, app.ReportTool, h.Report, mcp.WithTaskSupport(mcp.TaskSupportOptional))
	s.AddTool(tool[app.Order](app.PriceTool, mcp.WithOutputSchema[app.Order]()),
		mcp.NewStructuredToolHandler(func(_ context.Context, _ mcp.CallToolRequest, o app.Order) (app.Order, error) {
			return app.Price(o), nil
		}))
	s.AddTool(tool[app.Person](app.ImportTool), mcp.NewTypedToolHandler(h.importContact))
	s.AddTool(tool[app.Person](app.InviteTool), mcp.NewTypedToolHandler(h.invite))
	s.AddResource(mcp.NewResource(app.HandbookURI, "handbook", mcp.WithMIMEType("text/plain")),
		func(_ context.Context, req mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			return contents(req, h.Handbook), nil
		})
	s.AddResource(mcp.NewResource(app.ScanURI, "scan", mcp.WithMIMEType("image/png")),
		func(context.Context, mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			blob := base64.StdEncoding.EncodeToString(h.Scan)
			return []mcp.ResourceContents{mcp.BlobResourceContents{URI: app.ScanURI, MIMEType: "image/png", Blob: blob}}, nil
		})
	s.AddPrompt(mcp.NewPrompt(app.ReviewPrompt.Name, mcp.WithPromptDescription(app.ReviewPrompt.Description),
		mcp.WithArgument("name", mcp.RequiredArgument())), h.review)
}

func addTemplates(s *server.MCPServer) {
	for _, t := range app.Tables() {
		s.AddResourceTemplate(mcp.NewResourceTemplate(t.Pattern, t.Name, mcp.WithTemplateMIMEType("text/plain")),
			func(_ context.Context, req mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
				return contents(req, t.Record(strings.TrimPrefix(req.Params.URI, t.Prefix))), nil
			})
	}
}

func (h *handlers) importContact(ctx context.Context, req mcp.CallToolRequest, p app.Person) (*mcp.CallToolResult, error) {
	for step := 1; step <= h.Steps; {
		err := server.ServerFromContext(ctx).SendProgressNotificationToClient(ctx, mcp.ProgressNotification{
			Params: mcp.ProgressNotificationParams{ProgressToken: req.Params.Meta.ProgressToken, Progress: float64(step), Total: float64(h.Steps)},
		})
		switch {
		case err == nil:
			step++
		case errors.Is(err, server.ErrNotificationChannelBlocked): // its queue holds 100, and does not wait
			time.Sleep(100 * time.Microsecond)
		default:
			return nil, err
		}
	}
	return mcp.NewToolResultText(app.Imported(p)), nil
}

func (h *handlers) invite(_ context.Context, req mcp.CallToolRequest, p app.Person) (*mcp.CallToolResult, error) {
	answer := server.ElicitationResponse(req.Params.InputResponses, app.VenueKey)
	if answer == nil {
		return server.NewInputRequestBuilder("").Elicit(app.VenueKey, mcp.ElicitationParams{
			Mode: mcp.ElicitationModeForm, Message: app.VenueQuestion, RequestedSchema: h.FormSchema,
		}).ToolResult(), nil
	}
	form, _ := answer.Content.(map[string]any)
	city, ok := form["city"].(string)
	if !ok {
		return nil, errors.New("the user gave no city")
	}
	return mcp.NewToolResultText(app.Invite(p, city)), nil
}

func (h *handlers) review(_ context.Context, req mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	content := mcp.NewTextContent(h.Review(app.Person{Name: req.Params.Arguments["name"]}))
	return mcp.NewGetPromptResult("", []mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, content)}), nil
}

func (h *handlers) CompletePromptArgument(_ context.Context, _ string, argument mcp.CompleteArgument, _ mcp.CompleteContext) (*mcp.Completion, error) {
	return &mcp.Completion{Values: h.Suggest(argument.Value)}, nil
}

func addTextTool[In any](s *server.MCPServer, e app.Entry, fn func(In) string, opts ...mcp.ToolOption) {
	s.AddTool(tool[In](e, opts...), mcp.NewTypedToolHandler(func(_ context.Context, _ mcp.CallToolRequest, in In) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText(fn(in)), nil
	}))
}

func tool[In any](e app.Entry, opts ...mcp.ToolOption) mcp.Tool {
	return mcp.NewTool(e.Name, append(opts, mcp.WithDescription(e.Description), mcp.WithInputSchema[In]())...)
}

func contents(req mcp.ReadResourceRequest, s string) []mcp.ResourceContents {
	return []mcp.ResourceContents{mcp.TextResourceContents{URI: req.Params.URI, MIMEType: "text/plain", Text: s}}
}
