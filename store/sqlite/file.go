package sqlite

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

const (
	// applicationID marks a file as ours. It reads "Kedg".
	applicationID = 0x4b656467
	version       = 1
)

// Times are Unix milliseconds. Messages are numbered without gaps.
const schema = `
CREATE TABLE entries (key TEXT PRIMARY KEY, value BLOB NOT NULL, expires INTEGER) STRICT;
CREATE INDEX entries_expires ON entries (expires) WHERE expires IS NOT NULL;
CREATE TABLE messages (id INTEGER PRIMARY KEY, sent INTEGER NOT NULL, body BLOB NOT NULL) STRICT;`

// A commit outlasts the process at once, and a power cut from the next
// checkpoint. The file stops at 4 GiB, and its log shrinks back to 4 MiB.
const tuning = `
PRAGMA synchronous = NORMAL;
PRAGMA max_page_count = 1048576;
PRAGMA journal_size_limit = 4194304;`

var errForeign = errors.New("this file holds other data, and was left as it is; give the store a new file of its own")

func openFile(ctx context.Context, path string) (*sqlite3.Conn, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := claim(path); err != nil {
		return nil, err
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "vfs=" + vfsName}
	conn, err := sqlite3.OpenContext(ctx, uri.String())
	if err != nil {
		return nil, err
	}
	conn.SetInterrupt(ctx)
	if err = conn.BusyTimeout(timeout); err == nil {
		err = prepare(conn)
	}
	// SQLite does not wait for the lock that switches a new file to its log.
	for errors.Is(err, sqlite3.BUSY) && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
		err = prepare(conn)
	}
	if err == nil {
		err = makePrivate(conn.Filename("main").String())
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// claim creates the file, or checks that it is empty or ours. It reads the
// header itself, since SQLite may write to a database just by opening it.
func claim(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("this is not a file; name one, such as %s", filepath.Join(path, "sessions.db"))
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	const idOffset = 68
	var header [idOffset + 4]byte
	n, err := f.Read(header[:])
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if n > 0 && binary.BigEndian.Uint32(header[idOffset:]) != applicationID {
		return errForeign
	}
	return nil
}

// prepare writes the schema before it turns on the log, so that the mark which
// claim looks for is always in the file itself.
func prepare(conn *sqlite3.Conn) error {
	if err := conn.Exec(tuning); err != nil {
		return err
	}
	found, err := versionOf(conn)
	if err == nil && found == 0 {
		found, err = create(conn)
	}
	if err != nil {
		return err
	}
	if found != version {
		return fmt.Errorf("the file is in format %d, and this Kedge reads format %d; upgrade Kedge, or give the store a new file", found, version)
	}
	return conn.Exec("PRAGMA journal_mode = WAL")
}

// create writes the schema unless another process just has, and returns the version.
func create(conn *sqlite3.Conn) (found int, err error) {
	tx, err := conn.BeginImmediate()
	if err != nil {
		return 0, err
	}
	defer tx.End(&err)
	if found, err = versionOf(conn); err != nil || found != 0 {
		return found, err
	}
	return version, conn.Exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d; %s", applicationID, version, schema))
}

func versionOf(conn *sqlite3.Conn) (int, error) {
	stmt, _, err := conn.Prepare("PRAGMA user_version")
	if err != nil {
		return 0, err
	}
	defer stmt.Close()
	if !stmt.Step() {
		return 0, stmt.Err()
	}
	return stmt.ColumnInt(0), nil
}

// makePrivate is for a file that was made or copied by someone else.
func makePrivate(path string) error {
	if runtime.GOOS == "windows" { // where a file takes its folder's access list
		return nil
	}
	for _, name := range []string{path, path + "-wal", path + "-shm"} {
		if info, err := os.Stat(name); err == nil && info.Mode()&0o077 != 0 {
			if err := os.Chmod(name, 0o600); err != nil {
				return fmt.Errorf("the file holds the key to every session, and other users can read it: %w", err)
			}
		}
	}
	return nil
}

const vfsName = "kedge-store"

func init() { vfs.Register(vfsName, privateVFS{vfs.Find("os")}) }

// privateVFS creates the log and its index for their owner alone. The driver
// would let everyone read them.
type privateVFS struct{ vfs.VFS }

func (v privateVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if flags&vfs.OPEN_WAL != 0 {
		for _, path := range []string{name.String(), name.Database() + "-shm"} {
			if f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
				_ = f.Close()
			} else if !errors.Is(err, fs.ErrExist) {
				return nil, flags, err
			}
		}
	}
	return vfsutil.WrapOpenFilename(v.VFS, name, flags)
}
