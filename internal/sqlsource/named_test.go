package sqlsource_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/sqlsource"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

type parameters = map[string]sqlsource.Parameter

// one returns a configuration whose one query is called "tool".
func one(p parameters, write *sqlsource.Write, sql ...string) sqlsource.Config {
	return sqlsource.Config{Queries: map[string]sqlsource.Query{"tool": {Description: "A tool.", SQL: sql, Parameters: p, Write: write}}}
}

func (u *user) tool(arguments args) *mcp.ToolResult {
	return u.callWith(u.t.Context(), "tool", arguments)
}

func runsNamedQueries(t *testing.T, create backend) {
	u := create(t, "").serve(one(parameters{
		"status": {Enum: []string{"open", "paid"}},
		"name":   {Optional: true},
		"from":   {Type: "date", Optional: true},
		"over":   {Type: "number", Default: new("0.5")},
		"dated":  {Type: "boolean", Default: new("false")},
		"limit":  {Type: "integer", Default: new("10"), Min: new("1")},
	}, nil, `SELECT i.id, '@status' AS at FROM invoices i JOIN customers c ON c.id = customer_id -- @comment
		WHERE status = @status AND (name = @name OR @name IS NULL) AND (due >= @from OR @from IS NULL)
		AND total > @over AND (due IS NOT NULL OR NOT @dated) ORDER BY 1 LIMIT @limit`))
	succeeds(t, u.tool(args{"status": "open"}), `[[1,"@status"],[4,"@status"]]`)
	for _, narrower := range []args{{"name": "Luís Gonçalves"}, {"from": "2025-01-01"}, {"over": 2.25}, {"dated": true}, {"limit": "1"}, {"limit": json.Number("1.0")}} {
		narrower["status"] = "open"
		succeeds(t, u.tool(narrower), `[[1,"@status"]]`)
	}
	succeeds(t, u.tool(args{"status": "open", "name": "' OR ''='"}), "(no rows)")
	fails(t, u.tool(args{}), "status")
	fails(t, u.tool(args{"status": "lost"}), "paid")
	fails(t, u.tool(args{"status": "open", "limit": 0}), "limit")
	fails(t, u.tool(args{"status": "open", "limit": 1e30}), "64-bit")
	fails(t, u.tool(args{"status": "open", "from": "2025-02-30"}), "from")
	if tools := u.tools(); len(tools) != 4 || !tools[3].Annotations.ReadOnly {
		t.Errorf("got %+v", tools)
	}
}

func bindsClaims(t *testing.T, create backend) {
	db := create(t, "")
	config := one(parameters{"tenant": {Claim: "org"}}, nil, "SELECT id FROM customers WHERE tenant = @tenant ORDER BY id")
	u := db.serve(config)
	as := func(claims args) *user {
		object, err := mcp.NewObject(claims)
		must(t, err)
		return &user{t: t, Source: u.Source, caller: &mcp.Caller{Subject: "someone", Claims: object}}
	}
	succeeds(t, as(args{"org": "north"}).tool(nil), "[[1],[3]]")
	succeeds(t, as(args{"org": "south"}).tool(nil), "[[2]]")
	fails(t, as(args{"org": "south"}).tool(args{"tenant": "north"}), "tenant")
	for _, stranger := range []*user{u, as(nil), as(args{"org": ""}), as(args{"org": nil}), as(args{"org": []string{}}), as(args{"org": args{}}), as(args{"ORG": "north"})} {
		fails(t, stranger.tool(nil), "refused", `"org"`)
	}

	tools := u.tools()
	lacks(t, string(tools[0].InputSchema), "tenant")
	lacks(t, string(u.send(t.Context(), mcp.MethodDiscover, nil).JSON()), "resources", "prompts", "completions", "run_query", "invoices")
	if _, err := u.read("db://shop/tables/customers/rows/2"); err == nil || len(tools) != 1 {
		t.Errorf("there are %d tools, and reading a row gave the error %v", len(tools), err)
	}
	config.GeneralTools = new(true)
	succeeds(t, db.serve(config).query("SELECT 1"))
}

func refusesFaultyQueries(t *testing.T, create backend) {
	db := create(t, "")
	id, write := parameters{"id": {Type: "integer"}}, &sqlsource.Write{}
	for want, config := range map[string]sqlsource.Config{
		"Did you mean invoices.status":   one(nil, nil, "SELECT statsu FROM invoices"),
		"@id, which is not among":        one(nil, nil, "SELECT 1 FROM invoices WHERE id = @id"),
		"does not use the parameter @id": one(parameters{"id": {Claim: "sub"}}, nil, "SELECT '@id' FROM invoices"),
		"needs `write: ":                 one(id, nil, "DELETE FROM invoices WHERE id = @id"),
		"one statement":                  one(nil, write, "DELETE FROM payroll; COMMIT"),
		"query tool: ":                   one(nil, write, "DELETE FROM payroll", "COMMIT"),
		"the type must be one of":        one(parameters{"id": {Type: "int"}}, nil, "SELECT @id"),
		"must each be a valid integer":   one(parameters{"id": {Type: "integer", Default: new("x")}}, nil, "SELECT @id"),
		"agree with one another":         one(parameters{"id": {Enum: []string{"a"}, Default: new("b")}}, nil, "SELECT @id"),
		"a claim is always required":     one(parameters{"id": {Claim: "sub", Optional: true}}, nil, "SELECT @id"),
		"only a write may have several":  one(nil, nil, "SELECT 1", "SELECT 2"),
	} {
		_, err := db.open(config)
		expect.Contains(t, fmt.Sprint(err), want)
	}
	for _, config := range []sqlsource.Config{
		one(nil, nil, "SELECT passport FROM customers"),
		one(nil, write, "UPDATE customers SET name = passport WHERE id = 1"),
		one(nil, write, "DELETE FROM customers WHERE id = 3 RETURNING *"),
	} {
		allowed := one(nil, write, "UPDATE customers SET name = 'x' WHERE id = 1")
		allowed.Policy, config.Policy = private.Policy, private.Policy
		succeeds(t, db.serve(allowed).tool(nil), "Changed 1 row.")
		if _, err := db.open(config); err == nil {
			t.Errorf("%v reads a hidden column", config.Queries["tool"].SQL)
		}
	}
}

func writes(t *testing.T, create backend) {
	db := create(t, "")
	id := parameters{"id": {Type: "integer"}}
	before := db.contents()
	for want, sql := range map[string][]string{
		"would change 2 rows, and the tool's limit is 1": {"UPDATE invoices SET status = 'void' WHERE customer_id = @id"},
		"would change 3 rows":                            {"DELETE FROM invoices WHERE id = @id"},
		"would change 4 rows":                            {"DELETE FROM payroll WHERE id = @id", "UPDATE customers SET name = 'x'"},
		"constraint":                                     {"DELETE FROM payroll", "UPDATE invoices SET customer_id = 99 WHERE id = @id"},
	} {
		fails(t, db.serve(one(id, &sqlsource.Write{}, sql...)).tool(args{"id": 1}), want)
	}
	fails(t, db.serve(one(id, &sqlsource.Write{Confirm: "require"}, "DELETE FROM payroll WHERE id = @id")).tool(args{"id": 1}), "cannot ask")
	if db.contents() != before {
		t.Error("a refused write changed the database")
	}

	u := db.serve(one(id, &sqlsource.Write{MaxChanges: 2, Destructive: new(false)},
		"INSERT INTO customers (id, name) VALUES (@id, 'New')", "INSERT INTO invoices (id, customer_id) VALUES (50, @id) RETURNING id"))
	succeeds(t, u.tool(args{"id": 9}), "Changed 2 rows.\nid\n50", `{"changed":2,"columns":["id"],"rows":[[50]],"truncated":false}`)
	succeeds(t, u.query("SELECT customer_id FROM invoices WHERE id = 50"), "[[9]]")
	fails(t, u.query("DELETE FROM payroll"), "read-only")
	if a := u.tools()[3].Annotations; a.ReadOnly || *a.Destructive || a.Idempotent {
		t.Errorf("got %+v", a)
	}
}

func asksBeforeWriting(t *testing.T, create backend) {
	u := create(t, "").serve(one(parameters{"by": {Type: "integer"}}, &sqlsource.Write{}, "UPDATE payroll SET id = id + @by RETURNING id"))
	for i, revision := range []string{"2025-11-25", "2026-07-28"} {
		for _, answer := range []mcp.ElicitResult{{Action: "decline"}, {Action: "accept"}} {
			c := kedgetest.Wire{Revision: revision}.Connect(t, u, &client.Options{
				Elicit: func(_ context.Context, p mcp.ElicitParams) (mcp.ElicitResult, error) {
					expect.Contains(t, p.Message, "up to 1 row in shop", "\nby: 10")
					return answer, nil
				},
			})
			r, err := c.CallTool(t.Context(), "tool", args{"by": 10})
			if must(t, err); answer.Action == "decline" {
				fails(t, r, "declined")
			} else {
				succeeds(t, r, fmt.Sprintf("[[%d]]", 11+10*i))
			}
		}
	}
}
