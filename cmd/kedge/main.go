// Kedge serves a database over the Model Context Protocol, and calls any MCP
// server from the terminal. Run it with no arguments for help.
package main

import (
	"os"
	"runtime"

	"github.com/kedge-mcp/kedge/internal/cli"
)

func main() {
	// With only a few megabytes live, the collector would run every few calls.
	// This memory is never touched, but counts as live, so it runs less often.
	// A higher GOGC would do the same, but would multiply a large heap too.
	ballast := make([]byte, 16<<20)
	status := cli.Main()
	runtime.KeepAlive(ballast)
	os.Exit(status)
}
