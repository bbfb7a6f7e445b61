package sqlsource

import (
	"context"
	"fmt"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
	"github.com/kedge-mcp/kedge/mcp"
)

type questionInput struct {
	Question string `json:"question" minLength:"1" maxLength:"5000" doc:"What you want to know, in your own words."`
}

type subjectInput struct {
	Subject string `json:"subject" minLength:"1" maxLength:"500" doc:"A name, code or email address."`
}

type tableInput struct {
	Table string `json:"table" doc:"The table to check."`
}

// Each prompt brings what the model would otherwise spend its first calls on.
func (s *Source) addPrompts() {
	kedge.AddPrompt(s.server, mcp.Prompt{
		Name: "answer_question", Title: "Ask the data", Description: "Answer a question from the database, and show the SQL behind the answer.",
	}, forHost(s, func(ctx context.Context, in questionInput) (string, error) {
		overview, err := s.describeTables(ctx, describeInput{})
		return fmt.Sprintf("Answer this from the database %s: %s\n\nLet SQL do the counting and adding up, and check how a value is "+
			"spelled before you filter on it. Give the answer first, then the SQL and anything you had to assume. "+
			"Say so if a result was cut off.\n\n%s", s.title, in.Question, overview), err
	}))
	kedge.AddPrompt(s.server, mcp.Prompt{
		Name: "brief_me", Title: "Brief me", Description: "Gather what the database holds about a customer, product or anything else with a name.",
	}, forHost(s, func(ctx context.Context, in subjectInput) (string, error) {
		found, err := s.searchRecords(ctx, searchInput{Text: in.Subject})
		if err != nil {
			return "", err
		}
		overview, err := s.describeTables(ctx, describeInput{})
		return fmt.Sprintf("Brief me on %q from the database %s. If the records below are about different things, ask me which I mean. "+
			"Then follow its relations with SQL, and give the key facts, totals and latest activity in a few lines.\n\n"+
			"Records that mention it:\n%s\n\n%s", in.Subject, s.title, found.Get("structuredContent"), overview), err
	}))
	const checkTable = "check_table"
	kedge.AddPrompt(s.server, mcp.Prompt{
		Name: checkTable, Title: "Check data quality", Description: "Look for missing, duplicate, orphaned and implausible values in a table.",
	}, forHost(s, func(ctx context.Context, in tableInput) (string, error) {
		c, err := s.refresh(ctx)
		if err != nil {
			return "", err
		} else if c.find(in.Table) == nil {
			return "", mcp.Errorf(mcp.CodeInvalidParams, "no table %q. %s", phrase.Clip(in.Table, maxName), c.tableHint(in.Table))
		}
		detail, err := s.describeTables(ctx, describeInput{Tables: []string{in.Table}})
		return fmt.Sprintf("Check the quality of the data in this table of %s. With a few aggregate queries, look for missing values, "+
			"duplicates, references to rows that do not exist, one value spelled in several ways, and implausible numbers and dates. "+
			"List what you find, worst first, each with its count and the SQL that shows the rows.\n\n%s", s.title, detail), err
	}))
	kedge.AddCompletion(s.server, mcp.PromptRef(checkTable), "table", s.completeTable(func(*engine.Table) bool { return true }))
}
