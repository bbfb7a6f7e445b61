package sqlsource

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// cutLength is what remains of a long value in a row that no reply could hold.
	cutLength = 200
	// maxLabel bounds the name of a result's column, which may be a whole expression.
	maxLabel = 200
)

type queryInput struct {
	SQL string `json:"sql" minLength:"1" doc:"One SELECT statement. Put text in single quotes, and names that need quoting in double quotes."`
}

// A queryResult is the shape of what a [collector] writes.
type queryResult struct {
	Columns   []string            `json:"columns"`
	Rows      [][]json.RawMessage `json:"rows" doc:"Each row's values, in the order of columns."`
	Truncated bool                `json:"truncated" doc:"Whether a limit left something out."`
	Note      string              `json:"note,omitempty" doc:"Which limit, and how to get the rest."`
}

func (s *Source) runQuery(ctx context.Context, in queryInput) (mcp.Object, error) {
	result, err := s.query(ctx, engine.Statement{SQL: in.SQL}, "Filter, aggregate, or page with ORDER BY, LIMIT and OFFSET.")
	if err != nil {
		return nil, s.withHint(ctx, err, in.SQL)
	}
	return result, nil
}

// query returns the result of st. Advice says how to get rows that a cap leaves out.
func (s *Source) query(ctx context.Context, st engine.Statement, advice string) (mcp.Object, error) {
	c := s.newCollector()
	switch err := s.db.Query(ctx, st, c); {
	case errors.Is(err, context.DeadlineExceeded) && c.rows > 0:
		c.limit = "the time limit of " + s.opts.Timeout.String()
	case err != nil:
		return nil, err
	case c.capacity < 0 || c.limit != "" && c.rows == 0:
		return nil, fmt.Errorf("not even one row fits the limit of %d bytes; select fewer columns", s.opts.MaxBytes)
	}
	return toolResult(c.finish(advice)), nil
}

// withHint adds what sql may have meant to an error about its names.
func (s *Source) withHint(ctx context.Context, err error, sql string) error {
	wrong, misnamed := errors.AsType[*engine.NameError](err)
	if !misnamed && !errors.Is(err, engine.ErrHidden) {
		return err
	}
	c, unread := s.refresh(ctx)
	var hint string
	switch {
	case unread != nil:
		return err
	case !misnamed:
		hint = strings.Join(append(c.columnLists(c.mentionedIn(sql)), "describe_tables shows all that is available."), " ")
	case wrong.Column:
		hint = c.columnHint(wrong.Name, sql)
	default:
		hint = c.tableHint(wrong.Name)
	}
	return fmt.Errorf("%w\n%s", err, hint)
}

// toolResult joins the text for the model, any further blocks, and the structured result.
func toolResult(text, structured []byte, blocks ...[]byte) mcp.Object {
	content := append(make([]byte, 0, len(text)+len(text)/8+32), `[{"type":"text","text":`...)
	content = append(jsonx.AppendQuote(content, text), '}')
	for _, block := range blocks {
		content = append(append(content, ','), block...)
	}
	return mcp.Object{{Name: "content", Value: append(content, ']')}, {Name: "structuredContent", Value: structured}}
}

// A collector writes a query's rows, as JSON and as CSV, until a cap bites.
type collector struct {
	opts      *Options
	json, csv []byte
	rows      int
	// capacity is the room for rows in a reply, and room what is left of it.
	capacity, room int
	// limit names the cap that stopped the rows, and cut says that values were shortened.
	limit string
	cut   bool
}

func (s *Source) newCollector() *collector { return &collector{opts: &s.opts, room: s.room()} }

func (c *collector) Columns(names []string) {
	header := make([]engine.Value, len(names))
	for i, name := range names {
		header[i] = engine.Value{Kind: engine.Text, Bytes: []byte(phrase.Clip(strings.ToValidUTF8(name, "\ufffd"), maxLabel))}
	}
	c.json, c.csv, c.capacity = append(make([]byte, 0, 512), `{"columns":`...), make([]byte, 0, 256), math.MaxInt
	c.room -= c.write(header, math.MaxInt)
	c.json, c.capacity = append(c.json, `,"rows":[`...), c.room
}

func (c *collector) Row(values []engine.Value) bool {
	if c.rows == c.opts.MaxRows {
		c.limit = "the limit of " + phrase.Count(c.opts.MaxRows, "row")
		return false
	}
	inJSON, inCSV := len(c.json), len(c.csv)
	size := c.write(values, math.MaxInt)
	cut := size > c.capacity
	if cut {
		c.json, c.csv = c.json[:inJSON], c.csv[:inCSV]
		size = c.write(values, cutLength)
	}
	if size > c.room {
		c.json, c.csv = c.json[:inJSON], c.csv[:inCSV]
		c.limit = fmt.Sprintf("the limit of %d bytes", c.opts.MaxBytes)
		return false
	}
	c.rows, c.room, c.cut = c.rows+1, c.room-size, c.cut || cut
	return true
}

// write appends a row, with values cut at n bytes, and returns what it adds to a
// reply. It gives up as soon as that is sure to pass c.capacity.
func (c *collector) write(values []engine.Value, n int) int {
	inJSON, inCSV := len(c.json), len(c.csv)
	if c.rows > 0 {
		c.json = append(c.json, ',')
	}
	c.json = append(c.json, '[')
	for i, v := range values {
		if len(c.json)-inJSON+min(len(v.Bytes), n) > c.capacity {
			return math.MaxInt
		}
		if i > 0 {
			c.json, c.csv = append(c.json, ','), append(c.csv, ',')
		}
		from := len(c.json)
		c.json = appendCut(c.json, v, n)
		c.csv = appendField(c.csv, v, c.json[from:])
	}
	if len(values) == 1 && values[0].Kind == engine.Null {
		c.csv = append(c.csv, "NULL"...) // and not a blank line
	}
	c.json, c.csv = append(c.json, ']'), append(c.csv, '\n')
	return len(c.json) - inJSON + quotedSize(c.csv[inCSV:])
}

// finish returns the text for the model and the structured result.
func (c *collector) finish(advice string) (text, structured []byte) {
	var notes []string
	if c.limit != "" {
		notes = append(notes, fmt.Sprintf("Stopped at %s, so any rows after the first %d are left out.", c.limit, c.rows), advice)
	}
	if c.cut {
		notes = append(notes, fmt.Sprintf("In rows too large for the limit of %d bytes, long values show only their "+
			"start and their length. Read such a value in parts with substr().", c.opts.MaxBytes))
	}
	text, structured = c.csv, strconv.AppendBool(append(c.json, `],"truncated":`...), notes != nil)
	switch note := strings.Join(slices.DeleteFunc(notes, func(s string) bool { return s == "" }), " "); {
	case note != "":
		text, structured = append(text, "\n"+note...), jsonx.AppendQuote(append(structured, `,"note":`...), note)
	case c.rows == 0:
		text = append(text, "(no rows)"...)
	default:
		text = text[:len(text)-1]
	}
	return text, append(structured, '}')
}
