// Command server offers the tools, resources and prompts that the official MCP
// conformance suite asks for, in every revision at once.
//
// Usage:
//
//	server                           serve on standard input and output
//	server -http ADDR [-store URL]   serve at http://ADDR/mcp, with /readyz
//
// Replicas that are given one store share their sessions. KEDGE_KEY, if set,
// seals them in place of the key that the store keeps.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/mcp"
)

func main() {
	addr := flag.String("http", "", "serve HTTP on this `address`, such as 127.0.0.1:8080, in place of stdio")
	storeSpec := flag.String("store", "memory", "where HTTP sessions live: memory, none, a file or a redis:// `URL`")
	flag.Parse()
	if err := run(*addr, *storeSpec); err != nil {
		log.Fatal(err)
	}
}

func run(addr, storeSpec string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if addr == "" {
		return kedge.ServeStdio(ctx, newServer())
	}
	return serveHTTP(ctx, newServer(), addr, storeSpec)
}

func newServer() mcp.Handler {
	s := kedge.NewServer("kedge-conformance", "1.0.0", &kedge.ServerOptions{
		Instructions: "Offers one of everything that the protocol has, for testing clients and transports.",
	})
	addContentTools(s)
	addSchemaTools(s)
	addNotifyingTools(s)
	addFormTools(s)
	addDialogTools(s)
	addTaskTools(s)
	addResources(s)
	addPrompts(s)
	return askNameFirst(s)
}

// none is the input of a function that takes no arguments.
type none = struct{}
