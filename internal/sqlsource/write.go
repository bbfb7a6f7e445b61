package sqlsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/mcp"
)

// A writeResult has, besides the count, the rows that the last statement returned.
type writeResult struct {
	Changed int `json:"changed" doc:"How many rows were added, changed or removed."`
	queryResult
}

func (w *Write) limit() int { return cmp.Or(w.MaxChanges, 1) }

// confirm returns nil once the write may go ahead.
func (s *Source) confirm(ctx context.Context, name string, q Query, arguments mcp.Object) error {
	if q.Write.Confirm == "never" {
		return nil
	}
	question := fmt.Sprintf("%s? This changes up to %s in %s.", cmp.Or(q.Title, "Run "+name), phrase.Count(q.Write.limit(), "row"), s.title)
	for _, argument := range arguments { // as JSON, so that no value can pose as another line
		question += fmt.Sprintf("\n%s: %s", argument.Name, printable(phrase.Clip(string(jsonx.Canonical(argument.Value)), maxKey)))
	}
	_, err := kedge.Ask[struct{}](ctx, "confirm", question)
	refusal, _ := errors.AsType[*mcp.Error](err)
	switch {
	case errors.Is(err, kedge.ErrDeclined):
		return errors.New("the user declined, so nothing was changed")
	case refusal == nil || refusal.Code != mcp.CodeMissingCapability:
		return err
	case q.Write.Confirm == "require":
		return errors.New("nothing was changed: this tool needs the user's confirmation, and this host cannot ask for it")
	}
	return nil
}

func (s *Source) write(ctx context.Context, q Query, args map[string]engine.Value) (mcp.Object, error) {
	statements := make([]engine.Statement, len(q.SQL))
	for i, sql := range q.SQL {
		statements[i] = engine.Statement{SQL: sql, Args: args}
	}
	c := s.newCollector()
	changed, err := s.writer.Write(ctx, statements, q.Write.limit(), c)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("nothing was changed: stopped at the time limit of %s", s.opts.Timeout)
	} else if err != nil {
		return nil, err
	}
	rows, structured := c.finish("")
	text := []byte("Changed " + phrase.Count(changed, "row") + ".")
	if c.rows > 0 {
		text = append(append(text, '\n'), rows...)
	}
	return toolResult(text, fmt.Appendf(nil, `{"changed":%d,%s`, changed, structured[1:])), nil
}
