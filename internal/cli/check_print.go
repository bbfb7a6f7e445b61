package cli

import (
	"fmt"
	"strings"

	"github.com/kedge-mcp/kedge/internal/check"
	"github.com/kedge-mcp/kedge/internal/display"
)

// shownPlaces is how many of a finding's places are printed without --all.
const shownPlaces = 3

func printReport(p *display.Printer, title string, r *check.Report, all bool) {
	p.Text(display.Inline(display.Join(": ", title, r.Server)))
	for _, fact := range r.Facts() {
		p.Text(display.Inline(fmt.Sprintf("  %-14s%s", fact.Name, fact.Value)))
	}
	if len(r.Handshake) > 0 {
		p.Text("\nHandshake, as " + r.Caller)
	}
	for _, step := range r.Handshake {
		mark := "ok"
		if step.Failed {
			mark = "FAIL"
		}
		p.Text(display.Inline(fmt.Sprintf("  %-5s %s", mark, display.Join(" → ", step.Request, step.Reply))))
	}
	for i := range r.Findings {
		printFinding(p, r, &r.Findings[i], all)
	}
	if r.Config != "" {
		p.Text("\nFor kedge serve --config kedge.yaml, start with this file and merge in the lines above:")
		printLines(p, 4, r.Config)
	}
	p.Text("")
	for _, skipped := range r.Skipped {
		p.Paragraph(0, "Not checked: "+display.Inline(skipped))
	}
	p.Text(r.Verdict())
}

func printFinding(p *display.Printer, r *check.Report, f *check.Finding, all bool) {
	places := f.Places
	if !all {
		places = f.Sample(shownPlaces)
	}
	p.Text("\n" + annotated(strings.ToUpper(string(f.Severity))+" "+f.ID, display.Join("; ", f.Extent(), check.HostNames(f.Hosts))))
	for _, place := range places {
		p.Text("  • " + display.Inline(display.Join(": ", display.Join(" ", place.Tool, place.Path), place.Detail)))
	}
	if more := len(f.Places) - len(places); more > 0 {
		p.Text(fmt.Sprintf("  • and %d more (--all)", more))
	}
	p.Paragraph(2, f.Why)
	p.Paragraph(2, "Fix: "+f.Fix)
	if lines := r.Cure(places); f.Gateway {
		p.Text("  Or put kedge serve in front, with the kedge.yaml below.")
	} else if strings.Count(lines, "\n") == 1 {
		p.Text("  Or in kedge.yaml:  " + lines)
	} else if lines != "" {
		p.Text("  Or in kedge.yaml:")
		printLines(p, 4, lines)
	}
}

// printLines does not wrap, so that they can be copied.
func printLines(p *display.Printer, indent int, text string) {
	for line := range strings.Lines(text) {
		p.Text(strings.Repeat(" ", indent) + line)
	}
}
