package sqlsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/mcp"
)

// A Query is a tool made from SQL, which writes its parameters as @name.
type Query struct {
	Title       string `yaml:"title"`
	Description string `yaml:"description"`
	// SQL is one statement, or for a write any number.
	SQL        []string             `yaml:"sql"`
	Parameters map[string]Parameter `yaml:"parameters"`
	// Write, if set, lets it change rows.
	Write *Write `yaml:"write"`
}

// A Write is the terms on which a [Query] changes rows.
type Write struct {
	// MaxChanges caps the rows that one call changes. The default is 1.
	MaxChanges int `yaml:"max-changes"`
	// Confirm is "ask", the default, which asks the user if the host can;
	// "require", which refuses if it cannot; or "never".
	Confirm string `yaml:"confirm"`
	// Destructive holds unless it is set to false, for a tool that only adds.
	Destructive *bool `yaml:"destructive"`
	Idempotent  bool  `yaml:"idempotent"`
}

// portableName matches the names that every host takes.
var portableName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,47}$`)

func (q Query) validate(name string) error {
	switch {
	case !portableName.MatchString(name):
		return errors.New("a name starts with a letter, and has at most 48 letters, digits, dashes and underscores")
	case strings.TrimSpace(q.Description) == "":
		return errors.New("it needs a description, by which the model picks it")
	case len(q.SQL) == 0:
		return errors.New("it needs sql")
	case len(q.SQL) > 1 && q.Write == nil:
		return errors.New("only a write may have several statements")
	case q.Write != nil && !slices.Contains([]string{"", "ask", "require", "never"}, q.Write.Confirm):
		return errors.New("confirm must be ask, require or never")
	}
	_, err := inputSchema(q.Parameters)
	return err
}

// addQueries has the database check each query, and offers it.
func (s *Source) addQueries(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(s.opts.Queries)) {
		q := s.opts.Queries[name]
		input, err := inputSchema(q.Parameters)
		if err == nil {
			err = s.check(ctx, q)
		}
		if err != nil {
			return fmt.Errorf("query %s: %w", name, forOperator(err))
		}
		tool := mcp.Tool{Name: name, Title: q.Title, Description: q.Description, InputSchema: input, OutputSchema: outputSchema[queryResult](), Annotations: readOnly}
		if q.Write != nil {
			tool.OutputSchema = outputSchema[writeResult]()
			tool.Annotations = mcp.ToolAnnotations{Destructive: cmp.Or(q.Write.Destructive, new(true)), Idempotent: q.Write.Idempotent, OpenWorld: new(false)}
		}
		kedge.AddTool(s.server, tool, func(ctx context.Context, arguments mcp.Object) (mcp.Object, error) {
			return s.runNamed(ctx, name, q, arguments)
		})
	}
	return nil
}

func (s *Source) check(ctx context.Context, q Query) error {
	var checker engine.Checker = s.db
	if q.Write != nil {
		checker = s.writer
	}
	unused := maps.Clone(q.Parameters)
	for _, sql := range q.SQL {
		names, err := checker.Check(ctx, sql)
		if errors.Is(err, engine.ErrReadOnly) && q.Write == nil {
			return fmt.Errorf("%w\nA query that changes rows needs `write: {max-changes: 1}`", err)
		} else if err != nil {
			return s.withHint(ctx, err, sql)
		}
		for _, name := range names {
			if _, declared := q.Parameters[name]; !declared {
				return fmt.Errorf("its SQL has @%s, which is not among its parameters", name)
			}
			delete(unused, name)
		}
	}
	if len(unused) > 0 { // an unused claim would restrict nothing
		return fmt.Errorf("its SQL does not use the parameter @%s", slices.Min(slices.Collect(maps.Keys(unused))))
	}
	return nil
}

func (s *Source) runNamed(ctx context.Context, name string, q Query, arguments mcp.Object) (mcp.Object, error) {
	args, err := bindParameters(q.Parameters, arguments, kedge.RequestFrom(ctx).Caller)
	if err != nil {
		return nil, err
	}
	if q.Write == nil {
		return timed(s, func(ctx context.Context, st engine.Statement) (mcp.Object, error) {
			return s.query(ctx, st, "Narrow the arguments.")
		})(ctx, engine.Statement{SQL: q.SQL[0], Args: args})
	}
	if err := s.confirm(ctx, name, q, arguments); err != nil {
		return nil, err
	}
	return timed(s, func(ctx context.Context, q Query) (mcp.Object, error) { return s.write(ctx, q, args) })(ctx, q)
}
