package sqlsource

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/internal/schema"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/mcp"
)

// The general tools.
const (
	describeTool = "describe_tables"
	queryTool    = "run_query"
	searchTool   = "search_records"
)

const (
	// hintTables is how many tables a description names.
	hintTables = 12
	// maxError bounds an error, which may quote what the caller sent.
	maxError = 2000
)

var readOnly = mcp.ToolAnnotations{ReadOnly: true, Idempotent: true, Destructive: new(false), OpenWorld: new(false)}

func (s *Source) instructions(c *catalog) string {
	named := mention(slices.Sorted(maps.Keys(s.opts.Queries)), hintTables, strings.Clone)
	if !s.opts.general() {
		return fmt.Sprintf("%s is a database with these tools: %s.", s.title, named)
	}
	kind := s.db.Dialect()
	if s.writer == nil {
		kind = "read-only " + kind
	}
	text := fmt.Sprintf("%s is a %s database with %s. Use it for questions about that data. "+
		"describe_tables shows columns and relations, run_query answers with SQL, and search_records finds "+
		"rows by a name or word.", s.title, kind, c.headline(hintTables))
	if named != "" {
		text += " Prefer these where they fit: " + named + "."
	}
	return text
}

func (s *Source) addTools(c *catalog) {
	has := "The database has " + c.headline(hintTables) + "."
	kedge.AddTool(s.server, mcp.Tool{
		Name: describeTool, Title: "Describe tables", Annotations: readOnly,
		Description: "Show the database's schema: its tables and views, their columns and how they relate. Use it before writing SQL. " +
			"With no arguments it gives an overview; name tables or give a keyword to get types, keys, relations, sizes and typical values. " + has,
	}, timed(s, s.describeTables))
	kedge.AddTool(s.server, mcp.Tool{
		Name: queryTool, Title: "Run a SQL query", Annotations: readOnly, OutputSchema: outputSchema[queryResult](),
		Description: fmt.Sprintf("Run one read-only %s SELECT to list, filter, count, total, rank or compare records. "+
			"Joins, CTEs and window functions work. Returns at most %d rows, as CSV in which NULL is empty. %s", s.db.Dialect(), s.opts.MaxRows, has),
	}, timed(s, s.runQuery))
	kedge.AddTool(s.server, mcp.Tool{
		Name: searchTool, Title: "Search records", Annotations: readOnly, OutputSchema: outputSchema[searchResult](),
		Description: "Find records that mention a name, word, code or email address, in every table at once, ignoring case and accents. " +
			"Use it to look someone or something up when the table or the exact spelling is unknown. " +
			"Returns each hit's table, key and matching text, and a link to the whole row. " + has,
	}, timed(s, s.searchRecords))
}

// outputSchema is for a tool that encodes its own result, shaped like a T.
func outputSchema[T any]() json.RawMessage {
	s, err := schema.ForOutput(reflect.TypeFor[T]())
	if err != nil {
		panic(err) // a mistake in T
	}
	return s.JSON()
}

// timed runs a function under the cap on time, and keeps its errors short.
func timed[In, Out any](s *Source, run func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (Out, error) {
		ctx, cancel := context.WithTimeout(ctx, s.opts.Timeout)
		defer cancel()
		out, err := run(ctx, in)
		switch {
		case err == nil:
		case errors.Is(err, context.DeadlineExceeded):
			err = fmt.Errorf("stopped at the time limit of %s with no result; filter on a key, check the join conditions, or add LIMIT", s.opts.Timeout)
		case errors.As(err, new(*engine.Refusal)):
			s.logTrouble(ctx, err)
		case len(err.Error()) > maxError:
			err = errors.New(phrase.Clip(err.Error(), maxError))
		}
		return out, err
	}
}
