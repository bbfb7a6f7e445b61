package sqlsource

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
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

type queryResult struct {
	Columns   []string            `json:"columns"`
	Rows      [][]json.RawMessage `json:"rows" doc:"Each row's values, in the order of columns."`
	Truncated bool                `json:"truncated" doc:"Whether a limit left something out."`
	Note      string              `json:"note,omitempty" doc:"Which limit, and how to get the rest."`
}

func (s *Source) runQuery(ctx context.Context, in queryInput) (queryResult, error) {
	c := &collector{opts: &s.opts, room: s.room()}
	err := s.db.Query(ctx, in.SQL, c)
	if wrong, ok := errors.AsType[*engine.NameError](err); ok {
		return queryResult{}, s.suggestName(ctx, wrong, in.SQL)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded) && len(c.result.Rows) > 0:
		c.stop("the time limit of " + s.opts.Timeout.String())
	case err != nil:
		return queryResult{}, err
	case c.capacity < 0 || c.result.Truncated && len(c.result.Rows) == 0:
		return queryResult{}, fmt.Errorf("not even one row fits the limit of %d bytes; select fewer columns", s.opts.MaxBytes)
	}
	if c.cut {
		c.result.Truncated = true
		c.result.Note = strings.TrimSpace(fmt.Sprintf("%s In rows too large for the limit of %d bytes, long values show only their "+
			"start and their length. Read such a value in parts with substr().", c.result.Note, s.opts.MaxBytes))
	}
	return c.result, nil
}

func (s *Source) suggestName(ctx context.Context, wrong *engine.NameError, sql string) error {
	c, err := s.refresh(ctx)
	if err != nil {
		return wrong
	}
	var hint string
	if wrong.Column {
		hint = c.columnHint(wrong.Name, sql)
	} else {
		hint = c.tableHint(wrong.Name)
	}
	return fmt.Errorf("%w\n%s", wrong, hint)
}

// A collector keeps a query's rows until a cap bites.
type collector struct {
	opts   *Options
	result queryResult
	// capacity is the room for rows in a reply, and room what is left of it.
	capacity, room int
	cut            bool
	// values backs the rows' JSON.
	values []byte
}

func (c *collector) Columns(names []string) {
	for _, name := range names {
		name = shorten(name, maxLabel)
		c.result.Columns = append(c.result.Columns, name)
		c.room -= cost(jsonx.Quote(name)) + cost([]byte(","))
	}
	c.capacity = c.room
}

func (c *collector) Row(values []engine.Value) bool {
	if len(c.result.Rows) == c.opts.MaxRows {
		return c.stop("the limit of " + count(c.opts.MaxRows, "row"))
	}
	row, size := c.encode(values, math.MaxInt)
	cut := size > c.capacity
	if cut {
		row, size = c.encode(values, cutLength)
	}
	if size > c.room {
		return c.stop(fmt.Sprintf("the limit of %d bytes", c.opts.MaxBytes))
	}
	c.result.Rows, c.room, c.cut = append(c.result.Rows, row), c.room-size, c.cut || cut
	return true
}

// encode returns a row, with values cut at n bytes, and its cost. It gives up
// as soon as the cost is sure to pass c.capacity.
func (c *collector) encode(values []engine.Value, n int) ([]json.RawMessage, int) {
	row := make([]json.RawMessage, len(values))
	start, punctuation := len(c.values), 2*(len(values)+len("[]"))
	for i, v := range values {
		from := len(c.values)
		if from-start+min(len(v.Bytes), n) > c.capacity {
			c.values = c.values[:start]
			return nil, math.MaxInt
		}
		c.values = appendCut(c.values, v, n)
		row[i] = c.values[from:]
	}
	size := cost(c.values[start:]) + punctuation
	if size > c.capacity {
		c.values = c.values[:start]
	}
	return row, size
}

func (c *collector) stop(limit string) bool {
	c.result.Truncated = true
	c.result.Note = fmt.Sprintf("Stopped at %s, so any rows after the first %d are left out. "+
		"Filter, aggregate, or page with ORDER BY, LIMIT and OFFSET.", limit, len(c.result.Rows))
	return false
}
