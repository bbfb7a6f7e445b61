// Package engine is what the database tools need of a database. Each kind of
// database implements it in a package of its own.
package engine

import "context"

// A DB is a database that can only be read. It is safe for concurrent use.
//
// Its errors are fit to show to a model. When a context ends, the work stops
// and the error is the context's.
type DB interface {
	// Dialect names the SQL that Query takes, such as "SQLite".
	Dialect() string
	// Quote returns name as that SQL spells it, in quotes only if it needs them.
	Quote(name string) string
	// Schema returns the current schema: the same pointer until it changes.
	Schema(ctx context.Context) (*Schema, error)
	// Query runs one statement and hands its result to sink, which it does not
	// touch after it returns.
	Query(ctx context.Context, sql string, sink Sink) error
	Close() error
}

// A Sink receives the result of a query.
type Sink interface {
	// Columns is called once, before any row.
	Columns(names []string)
	// Row reports whether more rows are wanted. The values, and the bytes in
	// them, are valid only until it returns.
	Row(values []Value) bool
}

// A Value is one field of a row.
type Value struct {
	Kind Kind
	// Bytes are as stored, or for a Number its exact form in JSON.
	Bytes []byte
}

// Kind is the type of a [Value]. What JSON has no type for, such as a date or
// infinity, is Text.
type Kind uint8

// The kinds of value.
const (
	Null Kind = iota
	Number
	Text
	Blob
)

// A NameError reports a statement that uses a name which the database lacks.
type NameError struct {
	// Name is as the statement has it, less any qualifier.
	Name string
	// Column tells a column from a table.
	Column bool
	// Message is the database's own.
	Message string
}

func (e *NameError) Error() string { return e.Message }
