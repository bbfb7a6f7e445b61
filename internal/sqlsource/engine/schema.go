package engine

// A Schema is a database's tables at one moment. Nothing changes it.
type Schema struct {
	// Tables are in order of name, without the database's internal ones.
	Tables []*Table
}

// A Table is anything that has rows.
type Table struct {
	// Name has the table's schema before it only if SQL needs that. FullName
	// always has, in a database with several.
	Name, FullName string
	// SQL is Name as SQL spells it.
	SQL     string
	Kind    TableKind
	Comment string
	Columns []Column
	// Key lists the columns that identify a row: the primary key, or else one
	// that the database keeps by itself and Columns does not list. It may be empty.
	Key        []string
	References []Reference
	// Definition is the SQL of a view or virtual table.
	Definition string
	// Problem says why the table cannot be read, if it cannot.
	Problem string
}

// TableKind says what a [Table] is, in words for the reader.
type TableKind string

// The kinds of table.
const (
	Stored       TableKind = "table"
	View         TableKind = "view"
	Virtual      TableKind = "virtual table"
	Materialized TableKind = "materialized view"
	Foreign      TableKind = "foreign table"
)

// A Column is one column of a [Table].
type Column struct {
	Name string
	// Type is as declared, and may be empty.
	Type    string
	NotNull bool
	Comment string
	// Holds is Text or Blob if the column is meant for that, and otherwise Null.
	Holds Kind
	// Values are all that its type allows, if that is an enumeration.
	Values []string
	// Generated says that it is computed from other columns.
	Generated bool
}

// A Reference is a foreign key: the columns From match the columns To of Table.
type Reference struct {
	Table    string
	From, To []string
}
