// Kedge serves a database, documents or any other server over the Model Context
// Protocol, and calls or checks one from the terminal. Run it with no arguments for help.
package main

import (
	"os"

	"github.com/kedge-mcp/kedge/internal/cli"
)

func main() { os.Exit(cli.Main()) }
