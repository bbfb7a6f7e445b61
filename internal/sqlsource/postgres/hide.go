package postgres

import "github.com/kedge-mcp/kedge/internal/sqlsource/engine"

// mask returns what policy hides of tables, and every other place that would
// show the same data: views, partitions, and tables related by inheritance.
func (c *catalogue) mask(policy engine.Policy, tables []*engine.Table) engine.Mask {
	m := policy.Mask(tables)
	for size := 0; size < len(m); {
		size = len(m)
		for _, r := range c.relations {
			if c.exposes(r, m) {
				m.Hide(r.table, "")
			}
			for _, oid := range r.Parents {
				if parent := c.byOID[oid]; parent != nil {
					share(m, parent.table, r.table)
				}
			}
		}
	}
	return m
}

// exposes reports whether r is a view that reads what is hidden. A view reads
// with its owner's rights, so the login's own do not stop it.
func (c *catalogue) exposes(r *relation, m engine.Mask) bool {
	for _, read := range r.Reads {
		source := c.byOID[read.Target]
		if source == nil {
			continue
		}
		place := engine.Place{Table: source.table.Name}
		if names := source.names(read.Number); names != nil {
			place.Column = names[0]
		}
		if m[place] || r.WholeRows && m.Touches(source.table) {
			return true
		}
	}
	return r.Opaque
}

// share hides a column in both tables if it is hidden in either, since the
// child's rows are the parent's too.
func share(m engine.Mask, parent, child *engine.Table) {
	for _, c := range parent.Columns {
		if m[engine.Place{Table: parent.Name, Column: c.Name}] != m[engine.Place{Table: child.Name, Column: c.Name}] {
			m.Hide(parent, c.Name)
			m.Hide(child, c.Name)
		}
	}
}
