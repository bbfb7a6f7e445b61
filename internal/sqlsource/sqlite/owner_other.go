//go:build !unix

package sqlite

import (
	"io/fs"
	"os"
)

// Here a new file takes its permissions from its directory.
func copyOwner(*os.File, fs.FileInfo) {}
