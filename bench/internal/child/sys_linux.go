package child

import (
	"os"
	"syscall"
	"time"
)

// inherited opens a pipe for the poller. A blocking read would keep the
// program's one processor from its work until the runtime noticed.
func inherited(fd int) *os.File {
	syscall.CloseOnExec(fd)
	_ = syscall.SetNonblock(fd, true) // a bad descriptor fails the first read too
	return os.NewFile(uintptr(fd), "harness")
}

func cpu(string) (string, error) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).String(), err
}
