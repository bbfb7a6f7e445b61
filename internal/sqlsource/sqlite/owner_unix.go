//go:build unix

package sqlite

import (
	"io/fs"
	"os"
	"syscall"
)

func copyOwner(to *os.File, from fs.FileInfo) {
	if stat, ok := from.Sys().(*syscall.Stat_t); ok {
		_ = to.Chown(-1, int(stat.Gid)) // allowed to members of the group
		_ = to.Chown(int(stat.Uid), -1) // allowed to root
	}
}
