// Kedge-server serves the application with Kedge's default options.
package main

import (
	"github.com/kedge-mcp/kedge/bench/internal/child"
	"github.com/kedge-mcp/kedge/bench/internal/kedgeapp"
)

func main() { kedgeapp.Serve(child.ParseServerFlags(), nil) }
