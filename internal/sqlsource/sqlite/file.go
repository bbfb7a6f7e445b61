package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/kedge-mcp/kedge/internal/sqlsource/engine"
)

// settleTime is the coarsest clock of a common file system. A file last
// modified longer ago than this cannot change without its time changing.
const settleTime = 2 * time.Second

// Open returns the database in the file at path, which is first read when it
// is first used. Calls follow the file if it is changed or replaced.
func Open(path string, policy engine.Policy) (*DB, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return newDB(file(abs), policy), nil
}

// A file is the absolute path of a database.
type file string

// A stamp is how a connection found its file.
type stamp struct {
	info fs.FileInfo
	// wal is the path of the write-ahead log.
	wal string
	// unlocked says that the connection takes no locks and trusts its cache.
	unlocked bool
	settled  bool
}

// String leaves out the directory, since remote callers read errors.
func (f file) String() string { return filepath.Base(string(f)) }

func (file) release() {}

// connect opens the file, with SQLite's locking wherever that is harmless.
//
// A WAL database that no program has open is the exception. To lock it a reader
// must create two files beside it, which it cannot remove afterwards and, in a
// read-only directory, cannot create. So unless it was written a moment ago it
// is read unlocked, and its stamp is checked around every call instead.
func (f file) connect(ctx context.Context) (*conn, error) {
	path, st, atRest, err := f.inspect()
	if err != nil {
		return nil, err
	}
	params := url.Values{"vfs": {vfsName}}
	if atRest && (st.settled || !createLike(path+"-shm", st.info) || !createLike(st.wal, st.info)) {
		st.unlocked = true
		params.Set("immutable", "1")
	}
	c, err := openConn(ctx, fileURI(path, params), openFlags)
	if err == nil {
		c.stamp = st
	}
	return c, err
}

func fileURI(path string, params url.Values) string {
	return (&url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: params.Encode()}).String()
}

// createLike reports whether path exists, after creating it if need be with the
// database's mode and owner. The driver would use its own, which could expose
// the next writer's data or lock that writer out.
func createLike(path string, database fs.FileInfo) bool {
	mode := database.Mode().Perm() | 0o600
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return errors.Is(err, fs.ErrExist)
	}
	_ = f.Chmod(mode) // undoes the umask, on file systems that have modes
	copyOwner(f, database)
	return f.Close() == nil
}

// inspect returns the path with links followed, the file's stamp, and whether
// it is a WAL database with no log.
func (f file) inspect() (path string, st stamp, atRest bool, err error) {
	if path, err = filepath.EvalSymlinks(string(f)); err != nil {
		return "", st, false, err
	}
	if st.info, err = os.Stat(path); err != nil {
		return "", st, false, err
	}
	if !st.info.Mode().IsRegular() {
		return "", st, false, fmt.Errorf("%s is a directory or device; name the database file itself", f)
	}
	st.wal, st.settled = path+"-wal", time.Since(st.info.ModTime()).Abs() > settleTime

	const readVersion, walFormat = 19, 2
	start, err := header(path)
	if err != nil || len(start) == 0 {
		return path, st, false, err
	} else if len(start) <= readVersion {
		return "", st, false, sqlite3.NOTADB
	}
	return path, st, start[readVersion] == walFormat && !exists(st.wal), nil
}

// header returns the start of a file. That of a database, and of its -shm file,
// counts the commits.
func header(path string) ([]byte, error) {
	r, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(io.LimitReader(r, 48))
}

func (f file) version() (string, error) {
	path, st, _, err := f.inspect()
	if err != nil {
		return "", err
	}
	start, err := header(path)
	log, _ := header(path + "-shm") // there is none outside WAL mode
	return fmt.Sprintf("%d %d %x %x", st.info.ModTime().UnixNano(), st.info.Size(), start, log), err
}

// current is false after any change to the file, because SQLite itself would
// not notice another database being moved or copied over it.
func (f file) current(c *conn) bool {
	return f.unchanged(c.stamp) && (!c.stamp.unlocked || c.stamp.settled && !exists(c.stamp.wal))
}

func (f file) verify(c *conn) error {
	if c.stamp.unlocked && !f.unchanged(c.stamp) {
		return fmt.Errorf("another program changed %s while it was being read; try again", f)
	}
	return nil
}

func (f file) unchanged(st stamp) bool {
	now, err := os.Stat(string(f))
	return err == nil && os.SameFile(now, st.info) && now.Size() == st.info.Size() && now.ModTime().Equal(st.info.ModTime())
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
