package graceful

import (
	"net"

	"golang.org/x/sys/unix"
)

// holdNewConnections has ln ignore requests to connect, so that its queue is
// empty when it closes: closing resets whatever is queued, request and all. A
// client that was ignored asks again a second later, and is cleanly refused.
func holdNewConnections(ln *net.TCPListener) {
	const flagsOffset, syn = 13, 0x02 // in the TCP header
	dropSYN := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: flagsOffset},
		{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: syn, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: 0},
		{Code: unix.BPF_RET | unix.BPF_K, K: ^uint32(0)},
	}
	program := &unix.SockFprog{Len: uint16(len(dropSYN)), Filter: &dropSYN[0]}
	// Where a sandbox forbids filters, the listener closes as it does on other systems.
	if raw, err := ln.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, program)
		})
	}
}
