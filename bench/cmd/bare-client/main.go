// Bare-client posts prepared requests with net/http and decodes only the first
// reply, which shows what no client on that package can save.
package main

import (
	"log"

	"github.com/kedge-mcp/kedge/bench/internal/caller"
)

func main() {
	if err := caller.FromFlags().ServeBare(); err != nil {
		log.Fatal(err)
	}
}
