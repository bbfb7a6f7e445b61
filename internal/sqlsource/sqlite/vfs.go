package sqlite

import (
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

const (
	vfsName = "kedge"
	// maxTempFile bounds each file in which SQLite sorts what memory cannot hold.
	maxTempFile = 2 << 30
)

func init() { vfs.Register(vfsName, readerVFS{vfs.Find("os"), maxTempFile}) }

// readerVFS is the operating system's files as a reader needs them: the
// write-ahead log read-only, and temporary files bounded.
type readerVFS struct {
	vfs.VFS
	limit int64
}

func (v readerVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	// SQLite asks to write the log even on a read-only connection, which fails
	// when the log belongs to another user.
	if flags&vfs.OPEN_WAL != 0 && exists(name.String()) {
		flags = flags&^(vfs.OPEN_READWRITE|vfs.OPEN_CREATE) | vfs.OPEN_READONLY
	}
	f, opened, err := vfsutil.WrapOpenFilename(v.VFS, name, flags)
	if err == nil && flags&vfs.OPEN_DELETEONCLOSE != 0 {
		f = tempFile{f, v.limit}
	}
	return f, opened, err
}

type tempFile struct {
	vfs.File
	limit int64
}

func (f tempFile) WriteAt(p []byte, offset int64) (int, error) {
	if offset+int64(len(p)) > f.limit {
		return 0, sqlite3.FULL
	}
	return f.File.WriteAt(p, offset)
}
