package proc

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"
)

// BuildKedge returns the path of the kedge binary, built once, as its users build it.
func (l *Lab) BuildKedge() (string, error) {
	path := filepath.Join(l.Dir, "kedge")
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		return path, err
	}
	return path, run(Pinned(l.all, "go", "build", "-C", "..", "-buildvcs=false", "-o", path, "./cmd/kedge")...)
}

// FreeAddress returns an address on loopback that nothing listens on.
func FreeAddress() (string, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return free.Addr().String(), free.Close()
}

// StartForeign starts a program that takes no orders on the Measured core, and
// returns once it listens at address.
func (l *Lab) StartForeign(address string, argv ...string) (*Process, error) {
	p, err := l.start(l.Measured, argv[0], argv[1:]...)
	if err != nil {
		return nil, err
	}
	p.foreign = true
	go func() { _, _ = io.Copy(l.log, p.Stdout) }() // until Stop
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			return p, conn.Close()
		}
	}
	p.Stop()
	return nil, fmt.Errorf("nothing listens at %s after %q", address, argv)
}
