// Package kedgeapp registers the application with Kedge.
package kedgeapp

import (
	"context"
	"net/http"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/bench/internal/app"
	"github.com/kedge-mcp/kedge/bench/internal/child"
	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/mcp"
)

// Serve serves the catalogue that flags name. Opts may be nil.
func Serve(flags child.ServerFlags, opts *kedge.HTTPOptions) {
	s := kedge.NewServer("bench", "1.0.0", nil)
	switch flags.Catalog {
	case app.Basic:
		addBasic(s, flags.Size)
	case app.Tools:
		for _, e := range flags.Size.SearchTools() {
			kedge.AddTool(s, tool(e), infallible(app.Find))
		}
	case app.Templates:
		addTemplates(s)
	}
	flags.Serve(child.Server{
		HTTP:      func() http.Handler { return kedge.NewHTTPHandler(s, opts) },
		Stdio:     func() error { return kedge.ServeStdio(context.Background(), s) },
		InProcess: func(n int) (*load.Pool, error) { return load.Direct(n, func() load.Handle { return direct(s) }), nil },
		Change:    func() { kedge.AddTool(s, tool(app.LateTool), infallible(app.Greet)) },
	})
}

func addBasic(s *kedge.Server, size app.Size) {
	kedge.AddTool(s, tool(app.GreetTool), infallible(app.Greet))
	kedge.AddTool(s, tool(app.PriceTool), infallible(app.Price))
	kedge.AddTool(s, tool(app.TitleTool), infallible(app.AddTitle))
	kedge.AddTool(s, tool(app.ImportTool), func(ctx context.Context, p app.Person) (string, error) {
		for step := range size.Steps {
			kedge.Progress(ctx, float64(step+1), float64(size.Steps), "")
		}
		return app.Imported(p), nil
	})
	if size.Large {
		kedge.AddTool(s, tool(app.InviteTool), invite[app.Booking])
	} else {
		kedge.AddTool(s, tool(app.InviteTool), invite[app.Venue])
	}
	report := tool(app.ReportTool)
	report.Task = mcp.TaskOptional
	kedge.AddTool(s, report, infallible(size.Report))
	kedge.AddResource(s, mcp.Resource{URI: app.HandbookURI, Name: "handbook", MIMEType: "text/plain"},
		func(context.Context, string) (string, error) { return size.Handbook, nil })
	kedge.AddResource(s, mcp.Resource{URI: app.ScanURI, Name: "scan", MIMEType: "image/png"},
		func(context.Context, string) ([]byte, error) { return size.Scan, nil })
	kedge.AddPrompt(s, mcp.Prompt{Name: app.ReviewPrompt.Name, Description: app.ReviewPrompt.Description}, infallible(size.Review))
	kedge.AddCompletion(s, mcp.PromptRef(app.ReviewPrompt.Name), "name",
		func(_ context.Context, typed string, _ map[string]string) ([]string, error) {
			return size.Suggest(typed), nil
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

func invite[Form interface{ Where() string }](ctx context.Context, p app.Person) (string, error) {
	venue, err := kedge.Ask[Form](ctx, app.VenueKey, app.VenueQuestion)
	if err != nil {
		return "", err
	}
	return app.Invite(p, venue.Where()), nil
}

func tool(e app.Entry) mcp.Tool { return mcp.Tool{Name: e.Name, Description: e.Description} }

func infallible[In, Out any](fn func(In) Out) func(context.Context, In) (Out, error) {
	return func(_ context.Context, in In) (Out, error) { return fn(in), nil }
}
