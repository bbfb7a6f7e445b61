// Package kedgeapp registers the application with Kedge.
package kedgeapp

import (
	"context"
	"net/http"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/bench/internal/app"
	"github.com/kedge-mcp/kedge/bench/internal/child"
	"github.com/kedge-mcp/kedge/mcp"
)

// Serve serves the catalogue that flags name. Opts may be nil.
func Serve(flags child.ServerFlags, opts *kedge.HTTPOptions) {
	s := kedge.NewServer("bench", "1.0.0", nil)
	switch flags.Catalog {
	case app.Basic:
		addBasic(s)
	case app.Tools:
		for _, e := range app.SearchTools() {
			kedge.AddTool(s, tool(e), infallible(app.Find))
		}
	case app.Templates:
		addTemplates(s)
	}
	flags.Serve(child.Server{
		HTTP:   func() http.Handler { return kedge.NewHTTPHandler(s, opts) },
		Stdio:  func() error { return kedge.ServeStdio(context.Background(), s) },
		Change: func() { kedge.AddTool(s, tool(app.LateTool), infallible(app.Greet)) },
	})
}

func addBasic(s *kedge.Server) {
	kedge.AddTool(s, tool(app.GreetTool), infallible(app.Greet))
	kedge.AddTool(s, tool(app.PriceTool), infallible(app.Price))
	kedge.AddTool(s, tool(app.TitleTool), infallible(app.AddTitle))
	kedge.AddTool(s, tool(app.ImportTool), importContact)
	kedge.AddTool(s, tool(app.InviteTool), invite)
	kedge.AddResource(s, mcp.Resource{URI: app.HandbookURI, Name: "handbook", MIMEType: "text/plain"},
		func(context.Context, string) (string, error) { return app.Handbook, nil })
	kedge.AddPrompt(s, mcp.Prompt{Name: app.ReviewPrompt.Name, Description: app.ReviewPrompt.Description}, infallible(app.Review))
	kedge.AddCompletion(s, mcp.PromptRef(app.ReviewPrompt.Name), "name",
		func(_ context.Context, typed string, _ map[string]string) ([]string, error) {
			return app.Suggest(typed), nil
		})
}

func addTemplates(s *kedge.Server) {
	type key struct {
		ID string `json:"id"`
	}
	for _, t := range app.Tables() {
		kedge.AddTemplate(s, mcp.Template{URITemplate: t.Pattern, Name: t.Name, MIMEType: "text/plain"},
			func(_ context.Context, k key) (string, error) { return t.Record(k.ID), nil })
	}
}

func importContact(ctx context.Context, p app.Person) (string, error) {
	for step := range app.ImportSteps {
		kedge.Progress(ctx, float64(step+1), app.ImportSteps, "")
	}
	return app.Imported(p), nil
}

func invite(ctx context.Context, p app.Person) (string, error) {
	venue, err := kedge.Ask[app.Venue](ctx, app.VenueKey, app.VenueQuestion)
	if err != nil {
		return "", err
	}
	return app.Invite(p, venue), nil
}

func tool(e app.Entry) mcp.Tool { return mcp.Tool{Name: e.Name, Description: e.Description} }

func infallible[In, Out any](fn func(In) Out) func(context.Context, In) (Out, error) {
	return func(_ context.Context, in In) (Out, error) { return fn(in), nil }
}
