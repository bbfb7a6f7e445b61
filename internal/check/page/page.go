// Package page writes the report of a check as one HTML page, which has no script
// and loads nothing.
package page

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/kedge-mcp/kedge/internal/check"
	"github.com/kedge-mcp/kedge/internal/display"
)

// A finding shows its first places, and folds the others away, up to a bound.
const openPlaces, maxPlaces = 5, 200

var (
	//go:embed page.html
	source string
	//go:embed page.css
	style string

	layout = template.Must(template.New("page").Funcs(template.FuncMap{
		"text": display.Inline, "lines": display.Plain, "hosts": check.HostNames,
	}).Parse(source))
)

type finding struct {
	*check.Finding
	Open, Folded []check.Place
	// Omitted counts the places that are not on the page.
	Omitted int
	// Lines cure the open places, and MoreLines the folded ones too.
	Lines, MoreLines string
}

// Write writes the page for r.
func Write(w io.Writer, title string, r *check.Report) error {
	var findings []finding
	for i := range r.Findings {
		f := &r.Findings[i]
		places := f.Places[:min(len(f.Places), maxPlaces)]
		open := places[:min(len(places), openPlaces)]
		shown := finding{f, open, places[len(open):], len(f.Places) - len(places), r.Cure(open), r.Cure(places)}
		if shown.MoreLines == shown.Lines {
			shown.MoreLines = ""
		}
		findings = append(findings, shown)
	}
	return layout.Execute(w, struct {
		*check.Report
		Title    string
		Style    template.CSS
		Shown    []finding
		Sequence *sequence
		HeatMap  *heatMap
	}{r, title, template.CSS(style), findings, newSequence(r), newHeatMap(r.Map())})
}

// clip fits text on a line, for SVG does not wrap.
func clip(text string, width int) string { return display.Clip(display.Inline(text), width) }
