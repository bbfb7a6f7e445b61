package sqlsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/fold"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

const (
	// overviewBytes is how much of an overview may go on columns, and how much
	// again on naming further tables.
	overviewBytes = 16_000
	maxDefinition = 2000
	maxComment    = 300
	// keywordDetails is how many of a keyword's tables are described in full.
	keywordDetails = 5
)

type describeInput struct {
	Tables  []string `json:"tables,omitempty" maxItems:"100" doc:"Names of tables or views to describe in full. Leave out for an overview of all."`
	Keyword string   `json:"keyword,omitempty" maxLength:"200" doc:"A word to look for in the names and comments of tables and columns, such as invoice."`
}

func (s *Source) describeTables(ctx context.Context, in describeInput) (string, error) {
	c, err := s.refresh(ctx)
	if err != nil {
		return "", err
	}
	p := &page{room: s.room()}
	in.Keyword = strings.TrimSpace(in.Keyword)
	if len(in.Tables) == 0 && in.Keyword == "" {
		c.overview(p, s.db.Dialect())
	} else if found := s.details(ctx, p, c, in); !found {
		return "", errors.New(strings.TrimSpace(p.text.String()))
	}
	if p.full {
		fmt.Fprintf(&p.text, "\n\nCut off at the limit of %d bytes. Name fewer tables, or give a keyword.", s.opts.MaxBytes)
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
		p.printf("This %s database has no tables that can be read.", dialect)
		return
	}
	p.printf("%s tables, as name(columns). -> marks a foreign key. Name tables to get types and keys.\n", dialect)
	c.outlines(p, c.ranked)
}

// outlines gives tables a line each, then only their names, then only their number.
func (c *catalog) outlines(p *page, rest []*engine.Table) {
	for end := p.text.Len() + overviewBytes; len(rest) > 0; rest = rest[1:] {
		line := c.outline(rest[0])
		if p.text.Len()+len(line) > end {
			p.printf("And %d more, without their columns:", len(rest))
			break
		}
		p.printf("%s\n", line)
	}
	for end := p.text.Len() + overviewBytes; len(rest) > 0 && p.text.Len() < end; rest = rest[1:] {
		p.printf(" %s", rest[0].SQL)
	}
	if len(rest) > 0 {
		p.printf("\nThe last %d are not named here. Find them by keyword.", len(rest))
	}
}

// outline describes t in one line.
func (c *catalog) outline(t *engine.Table) string {
	if t.Problem != "" {
		return fmt.Sprintf("%s [%s, unreadable: %s]", t.SQL, t.Kind, t.Problem)
	}
	targets := map[string]string{}
	for _, ref := range t.References {
		for _, column := range ref.From {
			targets[column] += " -> " + c.spell(ref.Table)
		}
	}
	columns := columnNames(t)
	for i, column := range columns {
		columns[i] = c.quote(column) + targets[column]
	}
	line := t.SQL + "(" + strings.Join(columns, ", ") + ")"
	if t.Kind != engine.Stored {
		line += " [" + string(t.Kind) + "]"
	}
	return line + remark(t.Comment, maxComment/3)
}

func remark(comment string, n int) string {
	if comment == "" {
		return ""
	}
	return " -- " + printable(phrase.Clip(comment, n))
}

// details describes the tables that in asks for, and reports whether there was any.
func (s *Source) details(ctx context.Context, p *page, c *catalog, in describeInput) bool {
	sampling, cancel := context.WithTimeout(ctx, sampleTime)
	defer cancel()
	seen := map[*engine.Table]bool{}
	show := func(t *engine.Table) {
		if !seen[t] && !p.full {
			seen[t] = true
			c.detail(p, t, s.sample(sampling, c, t))
		}
	}
	for _, name := range in.Tables {
		if t := c.find(name); t != nil {
			show(t)
		} else {
			p.printf("No table %q. %s\n\n", phrase.Clip(name, maxName), c.tableHint(name))
		}
	}
	if in.Keyword == "" {
		return len(seen) > 0
	}
	matching := c.matching(in.Keyword)
	if matching == nil {
		p.printf("No table, column or comment has %q. %s", in.Keyword, c.tableHint(in.Keyword))
	}
	for _, t := range matching[:min(keywordDetails, len(matching))] {
		show(t)
	}
	if len(matching) > keywordDetails {
		p.printf("These match too:\n")
		c.outlines(p, matching[keywordDetails:])
	}
	return len(seen) > 0
}

// matching returns the tables that have any word of keyword, best first: in their
// own name, then in a column's, then in a comment.
func (c *catalog) matching(keyword string) (tables []*engine.Table) {
	var folder fold.Folder
	folded := func(text string) string { return string(folder.Append(nil, []byte(text))) }
	words := strings.Fields(strings.ReplaceAll(folded(keyword), ",", " "))
	scores := map[*engine.Table]int{}
	for _, t := range c.ranked {
		comments := []string{t.Comment}
		for _, column := range t.Columns {
			comments = append(comments, column.Comment)
		}
		places := []string{folded(strings.Join(comments, " ")), folded(strings.Join(columnNames(t), " ")), folded(t.Name)}
		for _, word := range words {
			for i, place := range places {
				if strings.Contains(place, singular(word)) {
					scores[t] += 1 << i
				}
			}
			if singular(places[2]) == singular(word) {
				scores[t] += 1 << len(places)
			}
		}
		if scores[t] > 0 {
			tables = append(tables, t)
		}
	}
	slices.SortStableFunc(tables, func(a, b *engine.Table) int { return cmp.Compare(scores[b], scores[a]) })
	return tables
}

// singular returns what an English noun shares with its plural.
func singular(word string) string {
	for _, ending := range []string{"ies", "es", "s", "y", "e"} {
		if stem, ok := strings.CutSuffix(word, ending); ok && (len(stem) > 3 || len(stem) == 3 && ending == "s") {
			return stem
		}
	}
	return word
}

func (c *catalog) detail(p *page, t *engine.Table, data sample) {
	p.printf("%s %s%s%s\n", t.Kind, t.SQL, data.size, remark(t.Comment, maxComment))
	if t.Problem != "" {
		p.printf("unreadable: %s\n", t.Problem)
	}
	for _, column := range t.Columns {
		line := strings.TrimSpace(c.quote(column.Name) + " " + column.Type)
		if column.NotNull {
			line += " NOT NULL"
		}
		p.printf("  %s%s%s\n", line, data.enumeration(column), remark(column.Comment, maxComment))
	}
	if len(t.Key) > 0 {
		p.printf("key: %s\n", c.list(t.Key))
	}
	for _, ref := range t.References {
		p.printf("references: (%s) -> %s(%s)\n", c.list(ref.From), c.spell(ref.Table), c.list(ref.To))
	}
	for _, ref := range c.referrers[t.Name] {
		p.printf("referenced by: %s(%s) -> (%s)\n", ref.table.SQL, c.list(ref.From), c.list(ref.To))
	}
	if t.Definition != "" {
		p.printf("definition: %s\n", phrase.Clip(t.Definition, maxDefinition))
	}
	p.printf("\n")
}
