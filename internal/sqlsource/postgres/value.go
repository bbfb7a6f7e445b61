package postgres

import (
	"bytes"
	"context"
	"encoding/hex"
	"regexp"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

var parameter = regexp.MustCompile(`@(\w+)`)

// number turns each @name outside quotes and comments into $1, $2 and so on,
// and returns the names in that order.
func number(ctx context.Context, sql string) (string, []string, error) {
	candidates := pgx.NamedArgs{}
	for _, match := range parameter.FindAllStringSubmatch(sql, -1) {
		candidates[match[1]] = match[1]
	}
	sql, found, err := candidates.RewriteQuery(ctx, nil, sql, nil)
	names := make([]string, len(found))
	for i, name := range found {
		names[i], _ = name.(string)
	}
	return sql, names, err
}

// bind returns st as the server takes it. Values go as text, and the server
// gives each the type that its place needs. A caller's own SQL has no Args, and
// is sent as it is.
func bind(ctx context.Context, st engine.Statement) (string, [][]byte, error) {
	if len(st.Args) == 0 {
		return st.SQL, nil, nil
	}
	sql, names, err := number(ctx, st.SQL)
	args := make([][]byte, len(names))
	for i, name := range names {
		switch v, given := st.Args[name]; {
		case !given:
			return "", nil, engine.ErrParameter
		case v.Kind == engine.Blob:
			args[i] = hex.AppendEncode([]byte(`\x`), v.Bytes)
		case v.Kind != engine.Null:
			args[i] = append([]byte{}, v.Bytes...) // nil would be NULL
		}
	}
	return sql, args, err
}

// selectWrote finds a write that READ ONLY let through, which is then rolled back.
const selectWrote = "SELECT txid_current_if_assigned()"

// stream runs the parsed query and ends the transaction, in one round trip. If
// sink does not take all the rows, the query is cancelled, which may cost the
// connection.
func (t *tx) stream(ctx context.Context, args [][]byte, sink engine.Sink) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var batch pgconn.Batch
	batch.ExecPrepared("", args, nil, nil)
	batch.ExecParams(selectWrote, nil, nil, nil, nil)
	for _, sql := range ending {
		batch.ExecParams(sql, nil, nil, nil, nil)
	}
	results := t.ExecBatch(ctx, &batch)
	if results.NextResult() && !deliver(results.ResultReader(), sink) {
		cancel()
		t.ended = results.Close() == nil
		return nil
	}
	wrote := results.NextResult() && results.ResultReader().NextRow() && results.ResultReader().Values()[0] != nil
	err := results.Close()
	if t.ended = err == nil; wrote {
		return engine.ErrReadOnly
	}
	return err
}

// deliver hands rows to sink, and reports whether it wanted them all.
func deliver(result *pgconn.ResultReader, sink engine.Sink) bool {
	fields := result.FieldDescriptions()
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	sink.Columns(names)
	row := make([]engine.Value, len(fields))
	for result.NextRow() {
		for i, text := range result.Values() {
			row[i] = value(fields[i].DataTypeOID, text)
		}
		if !sink.Row(row) {
			return false
		}
	}
	return true
}

var yes, no = []byte("true"), []byte("false")

// value keeps the server's own text wherever JSON can, so nothing is rounded.
func value(oid uint32, text []byte) engine.Value {
	if text == nil {
		return engine.Value{}
	}
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID:
		if last := text[len(text)-1]; '0' <= last && last <= '9' { // unlike NaN and Infinity
			return engine.Value{Kind: engine.Number, Bytes: text}
		}
	case pgtype.BoolOID:
		if text[0] == 't' {
			return engine.Value{Kind: engine.Bool, Bytes: yes}
		}
		return engine.Value{Kind: engine.Bool, Bytes: no}
	case pgtype.ByteaOID:
		digits, marked := bytes.CutPrefix(text, []byte(`\x`)) // a query can set bytea_output for itself
		if data, err := hex.AppendDecode(nil, digits); marked && err == nil {
			return engine.Value{Kind: engine.Blob, Bytes: data}
		}
	}
	return engine.Value{Kind: engine.Text, Bytes: text}
}
