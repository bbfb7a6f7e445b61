package cli

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/spf13/cobra"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/cli/input"
	"github.com/kedge-mcp/kedge/internal/display"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/mcp"
)

func newList() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [flags] (URL | -- COMMAND…)",
		Short: "Show a server's tools, resources and prompts",
		Long:  "Show a server's tools, resources, resource templates and prompts.",
		Example: `  kedge list http://127.0.0.1:8080/mcp
  kedge list --trace -- kedge serve --demo --stdio
  kedge list --json http://127.0.0.1:8080/mcp | jq -r '.tools[].name'`,
	}
	return clientCommand(cmd, defaultTimeout, func(t *target, words []string) error {
		if len(words) > 0 {
			return usagef("list takes one server and nothing else")
		}
		return t.converse(list)
	})
}

// A listing is all that a server offers.
type listing struct {
	Server       mcp.Implementation     `json:"server"`
	Revision     string                 `json:"revision"`
	Capabilities mcp.ServerCapabilities `json:"capabilities"`
	Instructions string                 `json:"instructions,omitempty"`
	Tools        []mcp.Tool             `json:"tools"`
	Resources    []mcp.Resource         `json:"resources"`
	Templates    []mcp.Template         `json:"resourceTemplates"`
	Prompts      []mcp.Prompt           `json:"prompts"`
}

func list(ctx context.Context, c *conversation) error {
	all, err := c.catalog(ctx)
	if err != nil {
		return err
	}
	if c.json {
		return c.out.JSON(all)
	}
	c.out.Text(display.Inline(c.describeServer()))
	c.out.Paragraph(0, all.Instructions)
	section(c.out, "tool", all.Tools, printTool)
	section(c.out, "resource", all.Resources, func(p *display.Printer, r mcp.Resource) {
		printEntry(p, r.URI, r.Description, cmp.Or(r.Title, r.Name), r.MIMEType)
	})
	section(c.out, "resource template", all.Templates, func(p *display.Printer, t mcp.Template) {
		printEntry(p, t.URITemplate, t.Description, cmp.Or(t.Title, t.Name), t.MIMEType)
	})
	section(c.out, "prompt", all.Prompts, printPrompt)
	if len(all.Tools)+len(all.Resources)+len(all.Templates)+len(all.Prompts) == 0 {
		c.out.Text("\nIt offers no tools, resources or prompts.")
	}
	return nil
}

func (c *conversation) describeServer() string {
	info, era := c.client.Discovery().Info(), "handshake"
	if c.client.Stateless() {
		era = "stateless"
	}
	name := cmp.Or(display.Join(" ", info.Name, info.Version), "an unnamed server")
	return fmt.Sprintf("%s, revision %s (%s era)", name, c.client.Revision(), era)
}

func (c *conversation) catalog(ctx context.Context) (*listing, error) {
	d := c.client.Discovery()
	all := &listing{Server: d.Info(), Revision: c.client.Revision(), Capabilities: d.Capabilities, Instructions: d.Instructions}
	return all, cmp.Or(
		collect(&all.Tools, d.Capabilities.Tools != nil, c.client.Tools(ctx)),
		collect(&all.Resources, d.Capabilities.Resources != nil, c.client.Resources(ctx)),
		collect(&all.Templates, d.Capabilities.Resources != nil, c.client.Templates(ctx)),
		collect(&all.Prompts, d.Capabilities.Prompts != nil, c.client.Prompts(ctx)),
	)
}

func collect[T any](into *[]T, offered bool, entries iter.Seq2[T, error]) error {
	if !offered {
		return nil
	}
	for entry, err := range entries {
		if catalog.NotServed(err) {
			return nil
		}
		if err != nil {
			return err
		}
		*into = append(*into, entry)
	}
	return nil
}

func section[T any](p *display.Printer, noun string, entries []T, show func(*display.Printer, T)) {
	if len(entries) > 0 {
		p.Text("\n" + phrase.Count(len(entries), noun))
	}
	for _, entry := range entries {
		show(p, entry)
	}
}

func printEntry(p *display.Printer, name, description string, notes ...string) {
	p.Text("\n  " + display.Inline(annotated(name, notes...)))
	p.Paragraph(4, description)
}

func printArgument(p *display.Printer, name, description string, required bool, notes ...string) {
	if required {
		notes = append(notes, "required")
	}
	p.Text("    • " + display.Inline(annotated(name, notes...)))
	p.Paragraph(6, description)
}

func annotated(name string, notes ...string) string {
	if text := display.Join(", ", notes...); text != "" {
		return name + " (" + text + ")"
	}
	return name
}

func printTool(p *display.Printer, tool mcp.Tool) {
	var effect string
	switch hints := tool.Annotations; {
	case hints.ReadOnly:
		effect = "read-only"
	case hints.Destructive != nil && *hints.Destructive:
		effect = "destructive"
	}
	printEntry(p, tool.Name, tool.Description, effect)
	for _, f := range input.Schema(tool.InputSchema).Properties() {
		var fallback string
		if value := f.Default(); value != nil {
			fallback = "default " + display.Value(value)
		}
		printArgument(p, f.Name, f.Text("description"), f.Required, f.Type(), fallback)
	}
}

func printPrompt(p *display.Printer, prompt mcp.Prompt) {
	printEntry(p, prompt.Name, prompt.Description)
	for _, a := range prompt.Arguments {
		printArgument(p, a.Name, a.Description, a.Required)
	}
}
