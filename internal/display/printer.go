package display

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// A Printer writes results. [Printer.Flush] reports any error in writing.
type Printer struct {
	w     *bufio.Writer
	width int
}

// NewPrinter returns a Printer for a terminal with that many columns, or for a
// file or a pipe if width is 0.
func NewPrinter(w io.Writer, width int) *Printer { return &Printer{bufio.NewWriter(w), width} }

// Flush writes what has been printed.
func (p *Printer) Flush() error { return p.w.Flush() }

// write takes text that is safe already.
func (p *Printer) write(parts ...string) {
	for _, part := range parts {
		_, _ = p.w.WriteString(part) // the error sticks until Flush
	}
}

// Text prints text, and ends its last line.
func (p *Printer) Text(text string) {
	if p.write(Plain(text)); !strings.HasSuffix(text, "\n") {
		p.write("\n")
	}
}

// Paragraph prints prose with an indent, wrapped to a width that reads well.
func (p *Printer) Paragraph(indent int, text string) {
	const widest, narrowest = 100, 20
	width := max(min(cmp.Or(p.width, widest), widest)-indent, narrowest)
	for line := range strings.Lines(Plain(strings.TrimSpace(text))) {
		for _, part := range wrap(strings.TrimRight(line, "\r\n"), width) {
			p.write(strings.Repeat(" ", indent), part, "\n")
		}
	}
}

// JSON prints a value: indented on a terminal, and on one line elsewhere.
func (p *Printer) JSON(v any) error {
	data, err := jsonx.Marshal(v)
	if err != nil {
		return err
	}
	if p.width > 0 {
		data = jsonx.Indent(data)
	}
	p.Text(string(data))
	return nil
}

// ToolResult prints a result's blocks, and its structured content in place of
// the block that copies it.
func (p *Printer) ToolResult(result *mcp.ToolResult) {
	blocks, table := result.Content, tableOf(result.Structured)
	if result.Structured != nil {
		canonical := jsonx.Canonical(result.Structured)
		blocks = slices.DeleteFunc(slices.Clone(blocks), func(c mcp.Content) bool {
			return c.Type == mcp.ContentText && (bytes.Equal(jsonx.Canonical([]byte(c.Text)), canonical) || table.isCSV(c.Text))
		})
	}
	toldInWords := len(blocks) == len(result.Content) &&
		slices.ContainsFunc(blocks, func(c mcp.Content) bool { return c.Type == mcp.ContentText })
	switch {
	case table != nil:
		p.table(table)
	case result.Structured != nil && !toldInWords:
		p.Text(string(jsonx.Indent(result.Structured)))
	}
	for _, block := range blocks {
		p.Content(block)
	}
}

// Prompt prints a prompt's messages, each under its role.
func (p *Printer) Prompt(result *mcp.PromptResult) {
	for i, message := range result.Messages {
		if i > 0 {
			p.write("\n")
		}
		p.write(Inline(string(message.Role)), ":\n")
		p.Content(message.Content)
	}
}

// Content prints a block of text, and describes any other.
func (p *Printer) Content(c mcp.Content) {
	switch {
	case c.Type == mcp.ContentText:
		p.Text(c.Text)
	case c.Type == mcp.ContentLink:
		p.label("link", c.URI, cmp.Or(c.Title, c.Name))
	case c.Resource != nil:
		p.Resource(*c.Resource)
	default:
		p.label(c.Type, c.MIMEType, size(len(c.Data)))
	}
}

// Resource names a resource, and prints it if it is text.
func (p *Printer) Resource(r mcp.ResourceContents) {
	if r.Blob != nil {
		p.label("binary resource", r.URI, r.MIMEType, size(len(r.Blob)))
		return
	}
	p.label("resource", r.URI, r.MIMEType)
	p.Text(r.Text)
}

func (p *Printer) label(kind string, facts ...string) {
	p.write("[", Inline(kind), ": ", Inline(Join(", ", facts...)), "]\n")
}

// Value returns a JSON value on one line, without the quotes if it is text.
func Value(value json.RawMessage) string {
	if text, ok := jsonx.Unquote(value); ok {
		return Inline(text)
	}
	if compact, err := jsonx.Marshal(value); err == nil {
		value = compact
	}
	return Inline(string(value))
}
