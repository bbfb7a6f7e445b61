package sqlite

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/ncruces/go-sqlite3"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

// Query implements [engine.DB].
func (db *DB) Query(ctx context.Context, st engine.Statement, sink engine.Sink) error {
	out := &detachable{sink: sink}
	defer out.detach()
	return db.read(ctx, func(c *conn) error {
		stmt, err := db.compile(c, st.SQL)
		if err != nil {
			return err
		}
		return execute(stmt, st.Args, out)
	})
}

// Check implements [engine.Checker].
func (db *DB) Check(ctx context.Context, sql string) ([]string, error) {
	var names []string
	err := db.read(ctx, func(c *conn) error {
		stmt, err := db.compile(c, sql)
		if err != nil {
			return err
		}
		for i := range stmt.BindCount() {
			name, ok := strings.CutPrefix(stmt.BindName(i+1), "@")
			if !ok {
				err = errors.New("write each parameter as @name")
			}
			names = append(names, name)
		}
		return cmp.Or(err, finish(stmt))
	})
	if err != nil {
		return nil, err
	}
	return names, nil
}

// Estimate implements [engine.DB]. SQLite counts rows without decoding them.
func (db *DB) Estimate(ctx context.Context, t *engine.Table) (int64, error) {
	return engine.Count(ctx, db, engine.Statement{SQL: "SELECT count(*) FROM " + t.SQL})
}

// execute runs stmt and closes it.
func execute(stmt *sqlite3.Stmt, args map[string]engine.Value, sink engine.Sink) error {
	if err := bind(stmt, args); err != nil {
		_ = finish(stmt)
		return err
	}
	names := make([]string, stmt.ColumnCount())
	for i := range names {
		names[i] = stmt.ColumnName(i)
	}
	sink.Columns(names)
	row := make([]engine.Value, len(names))
	var digits []byte
	for stmt.Step() {
		if digits = readRow(stmt, row, digits[:0]); !sink.Row(row) {
			break
		}
	}
	return finish(stmt)
}

func bind(stmt *sqlite3.Stmt, args map[string]engine.Value) (err error) {
	for i := 1; i <= stmt.BindCount() && err == nil; i++ {
		switch v, given := args[strings.TrimPrefix(stmt.BindName(i), "@")]; {
		case !given:
			err = engine.ErrParameter
		case v.Kind == engine.Text:
			err = stmt.BindText(i, string(v.Bytes))
		case v.Kind == engine.Blob:
			err = stmt.BindBlob(i, v.Bytes)
		case v.Kind == engine.Bool:
			err = stmt.BindBool(i, string(v.Bytes) == "true")
		case v.Kind == engine.Number:
			err = bindNumber(stmt, i, string(v.Bytes))
		}
	}
	return err
}

func bindNumber(stmt *sqlite3.Stmt, i int, digits string) error {
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return stmt.BindInt64(i, n)
	}
	f, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		return fmt.Errorf("%w: %.40s is out of range", engine.ErrValue, digits)
	}
	return stmt.BindFloat(i, f)
}

// readRow fills row by what each value is, whatever type its column declares.
// It writes numbers into digits, which it returns.
func readRow(stmt *sqlite3.Stmt, row []engine.Value, digits []byte) []byte {
	for i := range row {
		start := len(digits)
		switch stmt.ColumnType(i) {
		case sqlite3.INTEGER:
			digits = strconv.AppendInt(digits, stmt.ColumnInt64(i), 10)
			row[i] = engine.Value{Kind: engine.Number, Bytes: digits[start:]}
		case sqlite3.FLOAT:
			var kind engine.Kind
			digits, kind = appendReal(digits, stmt.ColumnFloat(i))
			row[i] = engine.Value{Kind: kind, Bytes: digits[start:]}
		case sqlite3.TEXT:
			row[i] = engine.Value{Kind: engine.Text, Bytes: stmt.ColumnRawText(i)}
		case sqlite3.BLOB:
			row[i] = engine.Value{Kind: engine.Blob, Bytes: stmt.ColumnRawBlob(i)}
		case sqlite3.NULL:
			row[i] = engine.Value{}
		}
	}
	return digits
}

// appendReal writes the fewest digits that read back as f, and never as an
// integer. SQLite has no NaN.
func appendReal(dst []byte, f float64) ([]byte, engine.Kind) {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...), engine.Text
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...), engine.Text
	case size != 0 && (size < 1e-6 || size >= 1e15):
		return strconv.AppendFloat(dst, f, 'e', -1, 64), engine.Number
	}
	start := len(dst)
	if dst = strconv.AppendFloat(dst, f, 'f', -1, 64); bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst, engine.Number
}

// detachable keeps a job that outlives its call away from the caller's sink.
type detachable struct {
	mu   sync.Mutex
	sink engine.Sink
}

func (d *detachable) Columns(names []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.sink != nil {
		d.sink.Columns(names)
	}
}

func (d *detachable) Row(values []engine.Value) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.sink != nil && d.sink.Row(values)
}

func (d *detachable) detach() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sink = nil
}
