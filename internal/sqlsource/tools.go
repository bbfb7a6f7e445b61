package sqlsource

import (
	"context"
	"errors"
	"fmt"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	// hintTables is how many tables a description names.
	hintTables = 12
	// maxError bounds an error, which may quote what the caller sent.
	maxError = 2000
)

func (s *Source) instructions(c *catalog) string {
	return fmt.Sprintf("%s is a read-only %s database with %s. Use it for questions about that data. "+
		"describe_tables shows columns and relations, run_query answers with SQL, and search_records finds "+
		"rows by a name or word.", s.title, s.db.Dialect(), c.headline(hintTables))
}

func (s *Source) addTools(c *catalog) {
	has := "The database has " + c.headline(hintTables) + "."
	addTool(s, "describe_tables", "Describe tables",
		"Show the database's schema: its tables and views, their columns and how they relate. Use it before writing SQL. "+
			"With no arguments it gives an overview; name tables to get their types, keys and relations. "+has,
		s.describeTables)
	addTool(s, "run_query", "Run a SQL query",
		fmt.Sprintf("Run one read-only %s SELECT to list, filter, count, total, rank or compare records. "+
			"Joins, CTEs and window functions work. Returns at most %d rows. %s", s.db.Dialect(), s.opts.MaxRows, has),
		s.runQuery)
	addTool(s, "search_records", "Search records",
		"Find records that mention a name, word, code or email address, in every table at once, ignoring case and accents. "+
			"Use it to look someone or something up when the table or the exact spelling is unknown. "+
			"Returns each hit's table, key and matching text. "+has,
		s.searchRecords)
}

// addTool adds a read-only tool that runs under the cap on time.
func addTool[In, Out any](s *Source, name, title, description string, run func(context.Context, In) (Out, error)) {
	tool := mcp.Tool{
		Name: name, Title: title, Description: description,
		Annotations: mcp.ToolAnnotations{ReadOnly: true, Idempotent: true, Destructive: new(false), OpenWorld: new(false)},
	}
	kedge.AddTool(s.server, tool, func(ctx context.Context, in In) (Out, error) {
		ctx, cancel := context.WithTimeout(ctx, s.opts.Timeout)
		defer cancel()
		out, err := run(ctx, in)
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			err = fmt.Errorf("stopped at the time limit of %s with no result; filter on a key, check the join conditions, or add LIMIT", s.opts.Timeout)
		case err != nil && len(err.Error()) > maxError:
			err = errors.New(shorten(err.Error(), maxError))
		}
		return out, err
	})
}
