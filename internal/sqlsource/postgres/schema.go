package postgres

import (
	"cmp"
	"context"
	_ "embed"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

var (
	//go:embed fingerprint.sql
	selectFingerprint string
	//go:embed relations.sql
	selectRelations string
)

// A layout is what is known of one state of the catalogue. Nothing changes it.
type layout struct {
	// version is that of the data when fingerprint was last found to hold.
	version, fingerprint string
	keywords             keywords
	schema               *engine.Schema
	refusal              error
}

// A relation is a row of relations.sql.
type relation struct {
	OID        int64       `json:"oid"`
	Namespace  string      `json:"namespace"`
	Name       string      `json:"name"`
	Kind       string      `json:"kind"`
	OnPath     bool        `json:"onPath"`
	Partition  bool        `json:"partition"`
	Comment    string      `json:"comment"`
	Definition string      `json:"definition"`
	Parents    []int64     `json:"parents"`
	Public     bool        `json:"public"`
	Columns    []attribute `json:"columns"`
	// Keys has the primary key, with no Target, and the foreign keys.
	Keys []struct {
		From   []int `json:"from"`
		Target int64 `json:"target"`
		To     []int `json:"to"`
	} `json:"keys"`
	// Reads are what a view names: columns, or with no Number just a table.
	Reads []struct {
		Target int64 `json:"target"`
		Number int   `json:"number"`
	} `json:"reads"`
	WholeRows bool `json:"wholeRows"`
	Opaque    bool `json:"opaque"`

	table *engine.Table
}

type attribute struct {
	Number    int      `json:"number"`
	Name      string   `json:"name"`
	Type      string   `json:"type"`
	NotNull   bool     `json:"notNull"`
	Text      bool     `json:"text"`
	Binary    bool     `json:"binary"`
	Generated bool     `json:"generated"`
	Comment   string   `json:"comment"`
	Values    []string `json:"values"`
	// Readable is for the login as it is, and Reachable for any role that it can become.
	Readable  bool `json:"readable"`
	Reachable bool `json:"reachable"`
}

// Schema implements [engine.DB]. It leaves out partitions, and what the login cannot read.
func (db *DB) Schema(ctx context.Context) (*engine.Schema, error) {
	var l *layout
	err := db.pool.transact(ctx, beginRead, func(t *tx) (err error) {
		l, err = db.layoutOf(ctx, t)
		return err
	})
	if err != nil {
		return nil, err
	}
	return l.schema, l.refusal
}

func (db *DB) layoutOf(ctx context.Context, t *tx) (*layout, error) {
	version, err := t.text(ctx, selectVersion)
	if known := db.layout.Load(); err != nil || known != nil && known.version == version {
		return known, err
	}
	// These queries look costly to the planner, and compiling them takes far longer than running them.
	if err := t.exec(ctx, "SET LOCAL jit = off"); err != nil {
		return nil, err
	}
	fingerprint, err := t.text(ctx, selectFingerprint)
	if err != nil {
		return nil, err
	}
	select {
	case db.reading <- struct{}{}:
		defer func() { <-db.reading }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	known := db.layout.Load()
	l := *cmp.Or(known, &layout{})
	if l.fingerprint != fingerprint {
		if l, err = db.readLayout(ctx, t, known == nil); err != nil {
			return nil, err
		}
	}
	l.version, l.fingerprint = version, fingerprint
	db.layout.Store(&l)
	return &l, nil
}

func (db *DB) readLayout(ctx context.Context, t *tx, starting bool) (l layout, err error) {
	c := catalogue{byOID: map[int64]*relation{}}
	if c.keywords, err = decodeRows[string](ctx, t, selectKeywords); err != nil {
		return l, err
	}
	if c.relations, err = decodeRows[*relation](ctx, t, selectRelations); err != nil {
		return l, err
	}
	who, err := readLogin(ctx, t)
	if err != nil {
		return l, err
	}
	tables := c.tables()
	mask := c.mask(db.policy, tables)
	l.keywords = c.keywords
	if starting { // before the audit advises revoking what was meant to be served
		l.refusal = db.policy.CheckAllowed(tables, mask)
	}
	if l.refusal = cmp.Or(db.policy.Check(tables, starting), l.refusal, db.audit(who, &c, mask)); l.refusal != nil {
		return l, nil
	}
	for _, r := range c.relations {
		for _, a := range r.Columns {
			mask[engine.Place{Table: r.table.Name, Column: a.Name}] = !a.Readable
		}
		mask[engine.Place{Table: r.table.Name}] = len(mask.Shown(r.table)) == 0
	}
	l.schema = &engine.Schema{Tables: mask.Apply(tables)}
	return l, nil
}

// decodeRows runs a query of our own, each of whose rows is one JSON value.
func decodeRows[T any](ctx context.Context, t *tx, sql string) ([]T, error) {
	result := t.ExecParams(ctx, sql, nil, nil, nil, nil)
	var all []T
	var bad error
	for bad == nil && result.NextRow() {
		var one T
		bad = jsonx.Unmarshal(result.Values()[0], &one)
		all = append(all, one)
	}
	_, err := result.Close()
	return all, cmp.Or(err, bad)
}

// A catalogue is every relation, hidden or not.
type catalogue struct {
	keywords  keywords
	relations []*relation
	byOID     map[int64]*relation
}

// tables gives each relation its table, and returns all but the partitions'.
func (c *catalogue) tables() (tables []*engine.Table) {
	for _, r := range c.relations {
		c.byOID[r.OID], r.table = r, r.describe(c.keywords)
	}
	for _, r := range c.relations {
		for _, key := range r.Keys {
			if target := c.byOID[key.Target]; target != nil {
				r.table.References = append(r.table.References, engine.Reference{Table: target.table.Name, From: r.names(key.From...), To: target.names(key.To...)})
			} else if key.Target == 0 {
				r.table.Key = r.names(key.From...)
			}
		}
		if !r.Partition {
			tables = append(tables, r.table)
		}
	}
	return tables
}

var kinds = map[string]engine.TableKind{"r": engine.Stored, "p": engine.Stored, "v": engine.View, "m": engine.Materialized, "f": engine.Foreign}

func (r *relation) describe(k keywords) *engine.Table {
	t := &engine.Table{
		Name: r.Name, FullName: r.Namespace + "." + r.Name, SQL: k.quote(r.Name),
		Kind: kinds[r.Kind], Comment: r.Comment, Definition: strings.TrimSpace(r.Definition),
	}
	if !r.OnPath {
		t.Name, t.SQL = t.FullName, k.quote(r.Namespace)+"."+t.SQL
	}
	for _, a := range r.Columns {
		column := engine.Column{Name: a.Name, Type: shortTypes.Replace(a.Type), NotNull: a.NotNull, Comment: a.Comment, Values: a.Values, Generated: a.Generated}
		if a.Text {
			column.Holds = engine.Text
		} else if a.Binary {
			column.Holds = engine.Blob
		}
		t.Columns = append(t.Columns, column)
	}
	return t
}

var shortTypes = strings.NewReplacer("character varying", "varchar", " without time zone", "", "timestamp with time zone", "timestamptz")

func (r *relation) names(numbers ...int) (names []string) {
	for _, number := range numbers {
		if i := slices.IndexFunc(r.Columns, func(a attribute) bool { return a.Number == number }); i >= 0 {
			names = append(names, r.Columns[i].Name)
		}
	}
	return names
}
