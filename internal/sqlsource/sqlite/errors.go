package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

// fileFaults say what is wrong with a file and what to do. The first match wins.
var fileFaults = []struct {
	cause error
	text  string
}{
	{fs.ErrNotExist, "does not exist; check the path"},
	{sqlite3.NOTADB, "is not a SQLite database, or is encrypted; a SQL dump or a CSV file must be imported first, with the sqlite3 command"},
	{sqlite3.CORRUPT, "is corrupt or incomplete; restore a backup, or try the sqlite3 command's .recover"},
	{sqlite3.BUSY, "is locked by another program that is writing to it; try again, or put it in WAL mode, where readers do not wait"},
	{sqlite3.READONLY_ROLLBACK, "holds a write that was cut off; query it once with a program that may write, such as sqlite3, to roll that back"},
	{fs.ErrPermission, "cannot be read: permission denied; this user must be able to read it and any -wal and -shm files beside it"},
	{sqlite3.CANTOPEN, "cannot be opened; if it has a -wal file, it needs its -shm file too, or a directory where that can be created"},
}

var unknownName = regexp.MustCompile(`(?s)^no such (table|column): (?:"(.*)" - should this be .*|(.*))$`)

// explain restates an error met while reading the database called name.
func explain(ctx context.Context, name string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, sqlite3.CANTOPEN) && errors.Is(err, fs.ErrNotExist) {
		err = sqlite3.CANTOPEN // the database was found, so it is a file beside it that is missing
	}
	for _, fault := range fileFaults {
		if errors.Is(err, fault.cause) {
			return fmt.Errorf("%s %s", name, fault.text)
		}
	}
	switch text := message(err); {
	case errors.Is(err, sqlite3.INTERRUPT) && ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, sqlite3.AUTH), errors.Is(err, sqlite3.READONLY):
		return engine.ErrReadOnly
	case errors.Is(err, sqlite3.TOOBIG):
		return engine.ErrTooLarge
	case errors.Is(err, sqlite3.FULL):
		return fmt.Errorf("the query filled its temporary space (the disk, or %d GiB a file); sort or group fewer rows", maxTempFile>>30)
	case errors.Is(err, sqlite3.CONSTRAINT):
		return errors.New(strings.TrimPrefix(text, sqlite3.CONSTRAINT.Error()+": "))
	case errors.Is(err, sqlite3.ERROR):
		return statementError(text)
	}
	return err
}

func statementError(text string) error {
	match := unknownName.FindStringSubmatch(text)
	switch {
	case strings.HasPrefix(text, "no such collation sequence"):
		return errors.New(text + "; only the program that made the database has it. " +
			"Put COLLATE NOCASE after the column, and NOT INDEXED after the table")
	case match == nil:
		return errors.New(text)
	}
	name := match[2]
	if name == "" {
		name = match[3][strings.LastIndexByte(match[3], '.')+1:]
	}
	return &engine.NameError{Name: name, Column: match[1] == "column", Message: text}
}

// message returns SQLite's own words, without the driver's preamble.
func message(err error) string {
	return strings.TrimPrefix(err.Error(), sqlite3.ERROR.Error()+": ")
}

func explainPanic(p any) error {
	if err, ok := p.(error); ok && err.Error() == sqlite3.NOMEM.Error() {
		return fmt.Errorf("the query needs more than its %d MiB of memory; work on fewer rows or shorter values", maxHeap>>20)
	}
	return fmt.Errorf("SQLite gave up on the query; if it chains or nests hundreds of terms, use IN or a CTE instead (%v)", p)
}
