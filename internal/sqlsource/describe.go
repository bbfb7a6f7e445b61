package sqlsource

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

const (
	// overviewBytes is how much of an overview may go on columns. Past it, tables
	// are only named.
	overviewBytes = 16_000
	maxDefinition = 2000
)

type describeInput struct {
	Tables []string `json:"tables,omitempty" maxItems:"100" doc:"Names of tables or views to describe in full. Leave out for an overview of all."`
}

func (s *Source) describeTables(ctx context.Context, in describeInput) (string, error) {
	c, err := s.refresh(ctx)
	if err != nil {
		return "", err
	}
	p := &page{room: s.room()}
	if len(in.Tables) == 0 {
		c.overview(p, s.db.Dialect())
	} else if found := c.details(p, in.Tables); !found {
		return "", errors.New(strings.TrimSpace(p.text.String()))
	}
	if p.full {
		fmt.Fprintf(&p.text, "\n\nCut off at the limit of %d bytes. Name fewer tables, or list them with run_query.", s.opts.MaxBytes)
	}
	return strings.TrimSpace(p.text.String()), nil
}

// A page is text that stops growing when its form in JSON would outgrow room.
type page struct {
	text strings.Builder
	room int
	full bool
}

func (p *page) printf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	p.room -= len(jsonx.Quote(text)) - len(`""`)
	if p.full = p.room < 0; !p.full {
		p.text.WriteString(text)
	}
}

func (c *catalog) overview(p *page, dialect string) {
	if len(c.Tables) == 0 {
		p.printf("This %s database has no tables.", dialect)
		return
	}
	p.printf("%s tables, as name(columns). -> marks a foreign key. Name tables to get types and keys.\n", dialect)
	rest := c.ranked
	for ; len(rest) > 0; rest = rest[1:] {
		line := c.outline(rest[0])
		if p.text.Len()+len(line) > overviewBytes {
			break
		}
		p.printf("%s\n", line)
	}
	if len(rest) > 0 {
		p.printf("And %d more, without their columns:", len(rest))
	}
	for _, t := range rest {
		p.printf(" %s", c.quote(t.Name))
	}
}

// outline describes t in one line.
func (c *catalog) outline(t *engine.Table) string {
	name := c.quote(t.Name)
	if t.Problem != "" {
		return fmt.Sprintf("%s [%s, unreadable: %s]", name, t.Kind, t.Problem)
	}
	targets := map[string]string{}
	for _, ref := range t.References {
		for _, column := range ref.From {
			targets[column] += " -> " + c.quote(ref.Table)
		}
	}
	columns := columnNames(t)
	for i, column := range columns {
		columns[i] = c.quote(column) + targets[column]
	}
	line := name + "(" + strings.Join(columns, ", ") + ")"
	if t.Kind != engine.Stored {
		line += " [" + string(t.Kind) + "]"
	}
	return line
}

// details describes the named tables, and reports whether there was any.
func (c *catalog) details(p *page, names []string) bool {
	seen := map[*engine.Table]bool{}
	for _, name := range names {
		if t := c.find(name); t == nil {
			p.printf("No table %q. %s\n\n", shorten(name, maxName), c.tableHint(name))
		} else if !seen[t] {
			seen[t] = true
			c.detail(p, t)
			p.printf("\n")
		}
	}
	return len(seen) > 0
}

func (c *catalog) detail(p *page, t *engine.Table) {
	p.printf("%s %s\n", t.Kind, c.quote(t.Name))
	if t.Problem != "" {
		p.printf("unreadable: %s\n", t.Problem)
	}
	for _, column := range t.Columns {
		line := strings.TrimSpace(c.quote(column.Name) + " " + column.Type)
		if column.NotNull {
			line += " NOT NULL"
		}
		p.printf("  %s\n", line)
	}
	if len(t.Key) > 0 {
		p.printf("key: %s\n", c.list(t.Key))
	}
	for _, ref := range t.References {
		p.printf("references: (%s) -> %s(%s)\n", c.list(ref.From), c.quote(ref.Table), c.list(ref.To))
	}
	for _, ref := range c.referrers[t.Name] {
		p.printf("referenced by: %s(%s) -> (%s)\n", c.quote(ref.table.Name), c.list(ref.From), c.list(ref.To))
	}
	if t.Definition != "" {
		p.printf("definition: %s\n", shorten(t.Definition, maxDefinition))
	}
}
