// Kedge-store-server is kedge-server with a choice of store. It is a program of
// its own so that kedge-server links no store's driver.
package main

import (
	"context"
	"flag"
	"log"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/bench/internal/child"
	"github.com/kedge-mcp/kedge/bench/internal/kedgeapp"
	"github.com/kedge-mcp/kedge/store/stores"
)

func main() {
	spec := flag.String("store", "memory", "the store to open")
	flags := child.ParseServerFlags()
	store, err := stores.Open(context.Background(), *spec)
	if err != nil {
		log.Fatal(err)
	}
	kedgeapp.Serve(flags, &kedge.HTTPOptions{Store: store})
}
