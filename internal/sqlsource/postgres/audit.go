package postgres

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

//go:embed powers.sql
var selectPowers string

const selectLogin = `SELECT json_build_object('name', session_user, 'database', current_database(),
	'inherits', (SELECT count(*) > 1 FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER')))`

// A login is who the connections are.
type login struct {
	Name     string `json:"name"`
	Database string `json:"database"`
	// Inherits says that it has other roles' privileges besides its own.
	Inherits bool `json:"inherits"`
	powers   []power
}

// A power is a row of powers.sql.
type power struct {
	What string `json:"what"`
	// Fix takes it from PUBLIC, if every login has it.
	Fix string `json:"fix"`
	// Reads says that it matters only where something is hidden.
	Reads bool `json:"reads"`
}

func readLogin(ctx context.Context, t *tx) (login, error) {
	logins, err := decodeRows[login](ctx, t, selectLogin)
	if err != nil {
		return login{}, err
	}
	logins[0].powers, err = decodeRows[power](ctx, t, selectPowers)
	return logins[0], err
}

// audit returns a refusal if the login could write, reach outside the database,
// or read what is hidden. A writer's runs only the operator's own SQL, so is held
// to the last alone.
func (db *DB) audit(who login, c *catalogue, hidden engine.Mask) error {
	var faults, script []string
	fresh := who.Inherits // changing a role that others share is not ours to advise
	for _, p := range who.powers {
		if db.writes || p.Reads && len(hidden) == 0 {
			continue
		}
		if faults = append(faults, p.What); p.Fix == "" {
			fresh = true
		} else {
			script = append(script, p.Fix)
		}
	}
	for _, r := range c.relations {
		if r.leaks(hidden) {
			faults = append(faults, "can read what is hidden in "+r.table.Name)
		}
	}
	if faults == nil {
		return nil
	}
	role, cure := c.keywords.quote(who.Name), "Run this as the database's owner or a superuser:"
	if fresh {
		role, cure = db.newRole(who), "Run this in the database as a superuser, and connect as the login that it creates:"
		script = append(db.createRole(role, who, c), script...)
	}
	for _, r := range c.relations {
		if r.leaks(hidden) || fresh && hidden.Touches(r.table) {
			script = append(script, r.restrict(role, hidden, c.keywords)...)
		}
	}
	if len(faults) > 3 {
		faults = append(faults[:3], "more")
	}
	return &engine.Refusal{Advice: fmt.Sprintf("the login %s is not safe to give to an agent: it %s.\n%s\n\n%s",
		who.Name, strings.Join(faults, ", and "), cure, strings.Join(script, "\n"))}
}

func (r *relation) leaks(hidden engine.Mask) bool {
	return slices.ContainsFunc(r.Columns, func(a attribute) bool {
		return a.Reachable && hidden[engine.Place{Table: r.table.Name, Column: a.Name}]
	})
}

func (db *DB) newRole(who login) string {
	role := "kedge_reader"
	if db.writes {
		role = "kedge_writer"
	}
	if role == who.Name {
		role += "_2"
	}
	return role
}

// createRole returns the SQL for a login that reads every table.
func (db *DB) createRole(role string, who login, c *catalogue) []string {
	script := []string{
		fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD 'choose-a-password';", role),
		fmt.Sprintf("GRANT CONNECT ON DATABASE %s TO %s;", c.keywords.quote(who.Database), role),
	}
	var schemas []string
	for _, r := range c.relations {
		schemas = append(schemas, c.keywords.quote(r.Namespace))
	}
	slices.Sort(schemas)
	if list := strings.Join(slices.Compact(schemas), ", "); list != "" {
		script = append(script,
			fmt.Sprintf("GRANT USAGE ON SCHEMA %s TO %s;", list, role),
			fmt.Sprintf("GRANT SELECT ON ALL TABLES IN SCHEMA %s TO %s;", list, role))
	}
	if db.writes {
		script = append(script, "-- Also grant it the INSERT, UPDATE and DELETE that the tools need.")
	}
	return script
}

// restrict returns the SQL that leaves role only the columns of r that are shown.
func (r *relation) restrict(role string, hidden engine.Mask, k keywords) []string {
	holders := role
	if r.Public {
		holders += ", PUBLIC"
	}
	script := []string{fmt.Sprintf("REVOKE SELECT ON %s FROM %s;", r.table.SQL, holders)}
	var shown []string
	for _, c := range hidden.Shown(r.table) {
		shown = append(shown, k.quote(c.Name))
	}
	if shown != nil {
		script = append(script, fmt.Sprintf("GRANT SELECT (%s) ON %s TO %s;", strings.Join(shown, ", "), r.table.SQL, role))
	}
	return script
}
