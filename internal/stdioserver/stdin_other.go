//go:build !unix

package stdioserver

import "os"

// Stdin returns the standard input, and a function to call when done with it.
func Stdin() (*os.File, func()) { return os.Stdin, func() {} }
