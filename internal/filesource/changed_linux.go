package filesource

import (
	"io/fs"
	"syscall"
	"time"
)

// changed returns when a file last changed, even if its time of modification was set back.
func changed(info fs.FileInfo) time.Time { return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix()) }
