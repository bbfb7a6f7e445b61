//go:build !linux

package graceful

import "net"

// holdNewConnections does nothing here, so a connection made in the instant
// before the listener closes may be reset.
func holdNewConnections(*net.TCPListener) {}
