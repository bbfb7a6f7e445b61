package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

const retryAdvice = "it may be down or restarting, and calls work again once it is back"

// explain restates an error without the server's address, since remote callers read it.
func explain(ctx context.Context, err error) error {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok && (ctx.Err() == nil || server.Code != "57014") {
		return serverError(server)
	}
	switch {
	case err == nil:
		return nil
	case errors.As(err, new(*pgproto3.ExceededMaxBodyLenErr)):
		return engine.ErrTooLarge
	case ctx.Err() != nil && !errors.Is(err, errUnsure):
		return ctx.Err()
	case errors.As(err, new(*pgconn.ConnectError)):
		return fmt.Errorf("cannot connect to PostgreSQL (%s); %s", rootCause(err), retryAdvice)
	case errors.As(err, new(net.Error)), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF), errors.Is(err, pgconn.ErrConnClosed):
		return errors.New("lost the connection to PostgreSQL; " + retryAdvice)
	}
	return err
}

func rootCause(err error) string {
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err.Error()
	} else if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.Err
	}
	text := err.Error()
	return strings.TrimSpace(text[strings.LastIndex(text, ": ")+1:])
}

// quotedName finds the name in a message of any language, which has it either
// in quotes or as table.column.
var quotedName = regexp.MustCompile(`"(.+?)"|\S+\.(\S+)`)

// serverError goes by the SQLSTATE.
func serverError(e *pgconn.PgError) error {
	switch code := e.Code; {
	case code == "28P01":
		return fmt.Errorf("%s; check the user and the password, which may also come from PGPASSWORD or ~/.pgpass", e.Message)
	case code == "3D000":
		return fmt.Errorf("%s; check the name at the end of the URL", e.Message)
	case strings.HasPrefix(code, "57P"):
		return fmt.Errorf("PostgreSQL is not available (%s); %s", e.Message, retryAdvice)
	case code == "55P03":
		return errors.New("a table or row is locked by another program; try again")
	case code == "25006":
		return fmt.Errorf("%s: %w", e.Message, engine.ErrReadOnly)
	case code == "42601" && e.Routine == "exec_parse_message":
		return engine.ErrMany
	case code == "42501" && e.Routine == "aclcheck_error":
		return deniedError(e.Message)
	case code == "42P18", code == "42P08":
		return fmt.Errorf("%s; give the parameter a type, as in CAST(@name AS text)", e.Message)
	case strings.HasPrefix(code, "22"):
		return fmt.Errorf("%w: %s", engine.ErrValue, e.Message)
	case code == "42703", code == "42P01" && e.Routine == "parserOpenTable":
		// The server's own hint may name a hidden column.
		wrong := &engine.NameError{Column: code == "42703", Message: e.Message}
		if match := quotedName.FindStringSubmatch(e.Message); match != nil {
			wrong.Name = match[1] + match[2]
		}
		return wrong
	}
	// The detail is left out: for a failed constraint it quotes rows.
	return errors.New(strings.TrimSpace(e.Message + "\n" + e.Hint))
}

// A deniedError is the server's word that the login lacks a privilege.
type deniedError string

func (e deniedError) Error() string { return string(e) }
