// Package engine is what the database tools need of a database. Each kind of
// database implements it in a package of its own.
package engine

import (
	"context"
	"errors"
	"fmt"
	"strconv"
)

// A DB is a database that can only be read. It is safe for concurrent use.
//
// Its errors are fit to show to a model. When a context ends, the work stops
// and the error is the context's. The context also names the caller, who has only
// a share of the connections.
type DB interface {
	Checker
	// Dialect names the SQL that Query takes, such as "SQLite".
	Dialect() string
	// Quote returns name as that SQL spells it, in quotes only if it needs them.
	Quote(name string) string
	// Schema returns the current schema, less what is hidden: the same pointer
	// until it changes.
	Schema(ctx context.Context) (*Schema, error)
	// Query runs one statement and hands its result to sink, which it does not
	// touch after it returns.
	Query(ctx context.Context, st Statement, sink Sink) error
	// Estimate returns about how many rows t has.
	Estimate(ctx context.Context, t *Table) (int64, error)
	// Version returns a text that changes whenever any row does, and may also
	// change when none has.
	Version(ctx context.Context) (string, error)
	Close() error
}

// A Writer changes a database, on connections that no [DB] uses. It is safe for
// concurrent use.
type Writer interface {
	Checker
	// Write runs the statements in one transaction, hands the last one's result
	// to sink, and returns how many rows changed, by triggers and cascades too.
	// If that is over limit, it undoes them all and returns a [LimitError].
	Write(ctx context.Context, statements []Statement, limit int, sink Sink) (int, error)
	Close() error
}

// A Checker finds the mistakes in a statement without running it.
type Checker interface {
	// Check returns the names of the statement's parameters.
	Check(ctx context.Context, sql string) ([]string, error)
}

// A Statement is SQL and the values of its parameters, which it writes as @name.
type Statement struct {
	SQL  string
	Args map[string]Value
	// Generated says that this program made the SQL from the names in a
	// [Schema], so it needs no screening.
	Generated bool
}

// A Sink receives the result of a query.
type Sink interface {
	// Columns is called once, before any row.
	Columns(names []string)
	// Row reports whether more rows are wanted. The values, and the bytes in
	// them, are valid only until it returns.
	Row(values []Value) bool
}

// RowFunc is a [Sink] that has no use for the columns' names.
type RowFunc func(values []Value) bool

// Columns implements [Sink].
func (RowFunc) Columns([]string) {}

// Row implements [Sink].
func (f RowFunc) Row(values []Value) bool { return f(values) }

// LastOnly returns the sink for statement i of a write's n.
func LastOnly(sink Sink, i, n int) Sink {
	if i == n-1 {
		return sink
	}
	return RowFunc(func([]Value) bool { return false })
}

// Count returns the whole number that st selects.
func Count(ctx context.Context, db DB, st Statement) (n int64, err error) {
	st.Generated = true
	err = db.Query(ctx, st, RowFunc(func(row []Value) bool {
		n, _ = strconv.ParseInt(string(row[0].Bytes), 10, 64) // NULL counts as none
		return true
	}))
	return n, err
}

// A Value is one field of a row.
type Value struct {
	Kind Kind
	// Bytes are as stored, or for a Number or Bool its exact form in JSON.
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
	Bool
)

// Connections is what every engine calls the places in its queue.
const Connections = "database connections"

// MaxValue bounds the bytes of one value or row.
const MaxValue = 32 << 20

// Errors that every engine words alike.
var (
	ErrReadOnly  = errors.New("the database is read-only: send one SELECT statement (WITH is fine); writes, transactions and settings are refused")
	ErrMany      = errors.New("send one statement at a time; nothing was run")
	ErrParameter = errors.New("the SQL has a parameter, and nothing can fill it; write the value itself")
	ErrTooLarge  = fmt.Errorf("a value or row is larger than the limit of %d MiB; leave that column out", MaxValue>>20)
	ErrHidden    = errors.New("the SQL reads a table or column that is not available here, as * does if it covers one")
	// ErrValue is wrapped by the error for a value that does not suit its type.
	ErrValue = errors.New("bad value")
)

// A LimitError reports a write that was undone.
type LimitError struct{ Changed, Limit int }

func (e LimitError) Error() string {
	return fmt.Sprintf("nothing was changed: this would change %d rows, and the tool's limit is %d", e.Changed, e.Limit)
}

// A Refusal says that the database cannot be served safely as it is set up.
type Refusal struct {
	// Advice is the cause and the cure. It may name what is hidden, so it is
	// only for whoever runs the server.
	Advice string
}

func (*Refusal) Error() string {
	return "the database has changed so that it is not safe to serve; the server's log tells its operator what to do"
}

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
