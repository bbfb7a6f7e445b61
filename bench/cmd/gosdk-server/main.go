// Gosdk-server serves the application with the official Go SDK.
package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kedge-mcp/kedge/bench/internal/app"
	"github.com/kedge-mcp/kedge/bench/internal/child"
	"github.com/kedge-mcp/kedge/bench/internal/load"
)

func main() {
	flags := child.ParseServerFlags()
	h := &handlers{flags.Size}
	s := mcp.NewServer(&mcp.Implementation{Name: "bench", Version: "1.0.0"}, &mcp.ServerOptions{CompletionHandler: h.complete})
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
	// The SDK serves 2026-07-28 only when stateless, and sessions only when not.
	// Its JSON replies are the cheaper kind, but cannot carry notifications or questions.
	// No stream here is quiet for long enough to need the timer that keeps it alive.
	opts := &mcp.StreamableHTTPOptions{Stateless: !flags.Sessions, JSONResponse: !flags.Streams, StreamKeepAlive: -1}
	flags.Serve(child.Server{
		HTTP: func() http.Handler {
			return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s }, opts)
		},
		Stdio: func() error { return s.Run(context.Background(), &mcp.StdioTransport{}) },
		InProcess: func(n int) (*load.Pool, error) { // what NewInMemoryTransports makes, less the client
			near, far := net.Pipe()
			_, err := s.Connect(context.Background(), &mcp.IOTransport{Reader: far, Writer: far}, nil)
			return load.Pipe(near, near, n), err
		},
		Change: func() { addTextTool(s, app.LateTool, app.Greet) },
	})
}

// handlers serve the application at one size.
type handlers struct{ app.Size }

func (h *handlers) addBasic(s *mcp.Server) {
	addTextTool(s, app.GreetTool, app.Greet)
	addTextTool(s, app.TitleTool, app.AddTitle)
	mcp.AddTool(s, tool(app.PriceTool), func(_ context.Context, _ *mcp.CallToolRequest, o app.Order) (*mcp.CallToolResult, app.Order, error) {
		return nil, app.Price(o), nil
	})
	mcp.AddTool(s, tool(app.ImportTool), h.importContact)
	mcp.AddTool(s, tool(app.InviteTool), h.invite)
	s.AddResource(&mcp.Resource{URI: app.HandbookURI, Name: "handbook", MIMEType: "text/plain"},
		func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return contents(req, h.Handbook), nil
		})
	s.AddResource(&mcp.Resource{URI: app.ScanURI, Name: "scan", MIMEType: "image/png"},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: app.ScanURI, MIMEType: "image/png", Blob: h.Scan}}}, nil
		})
	s.AddPrompt(&mcp.Prompt{
		Name: app.ReviewPrompt.Name, Description: app.ReviewPrompt.Description,
		Arguments: []*mcp.PromptArgument{{Name: "name", Required: true}},
	}, h.review)
}

func addTemplates(s *mcp.Server) {
	for _, t := range app.Tables() {
		s.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: t.Pattern, Name: t.Name, MIMEType: "text/plain"},
			func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
				return contents(req, t.Record(strings.TrimPrefix(req.Params.URI, t.Prefix))), nil
			})
	}
}

func (h *handlers) importContact(ctx context.Context, req *mcp.CallToolRequest, p app.Person) (*mcp.CallToolResult, any, error) {
	for step := range h.Steps {
		err := req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
			ProgressToken: req.Params.GetProgressToken(), Progress: float64(step + 1), Total: float64(h.Steps),
		})
		if err != nil {
			return nil, nil, err
		}
	}
	return text(app.Imported(p)), nil, nil
}

func (h *handlers) invite(_ context.Context, req *mcp.CallToolRequest, p app.Person) (*mcp.CallToolResult, any, error) {
	answer, ok := req.Params.InputResponses[app.VenueKey].(*mcp.ElicitResult)
	if !ok {
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{
			app.VenueKey: &mcp.ElicitParams{Message: app.VenueQuestion, RequestedSchema: h.FormSchema},
		}}, nil, nil
	}
	city, ok := answer.Content["city"].(string)
	if !ok {
		return nil, nil, errors.New("the user gave no city")
	}
	return text(app.Invite(p, city)), nil, nil
}

func (h *handlers) review(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	content := &mcp.TextContent{Text: h.Review(app.Person{Name: req.Params.Arguments["name"]})}
	return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: content}}}, nil
}

func (h *handlers) complete(_ context.Context, req *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
	return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: h.Suggest(req.Params.Argument.Value)}}, nil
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
