//go:build unix

package stdioserver

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Stdin returns the standard input, and a function to call when done with it.
//
// A pipe is handed to the runtime's poller. A plain read of one holds on to its
// processor while it waits, and the calls that it has just started wait with it.
func Stdin() (*os.File, func()) {
	plain := func() {}
	in, err := os.Stdin.Stat()
	if err != nil || in.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return os.Stdin, plain
	}
	if out, err := os.Stdout.Stat(); err != nil || os.SameFile(in, out) {
		return os.Stdin, plain // the mode is shared, and writes would begin to fail
	}
	stdin := os.Stdin.Fd()
	fd, err := unix.FcntlInt(stdin, unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return os.Stdin, plain
	}
	_ = unix.SetNonblock(fd, true) // if not, reads merely block
	file := os.NewFile(uintptr(fd), "stdin")
	return file, func() {
		_ = file.Close()
		_ = unix.SetNonblock(int(stdin), false)
	}
}
