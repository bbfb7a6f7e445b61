// Kedge serves a database over the Model Context Protocol, and calls any MCP
// server from the terminal. Run it with no arguments for help.
package main

import (
	"os"

	"github.com/kedge-mcp/kedge/internal/cli"
)

func main() { os.Exit(cli.Main()) }
