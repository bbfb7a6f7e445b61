// Kedge-client calls a server with Kedge's default options.
package main

import (
	"context"
	"log"
	"os/exec"

	"github.com/kedge-mcp/kedge/bench/internal/caller"
	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/client"
)

func main() {
	flags := caller.ParseFlags()
	c, err := connect(context.Background(), flags)
	if err != nil {
		log.Fatal(err)
	}
	if revision := c.Revision(); revision != load.StatelessRevision {
		log.Fatalf("the client chose revision %s", revision)
	}
	defer c.Close()
	flags.Serve(func(ctx context.Context, name string, arguments any) (string, error) {
		return client.Call[string](ctx, c, name, arguments)
	})
}

func connect(ctx context.Context, flags caller.Flags) (*client.Client, error) {
	if flags.URL == "" {
		return client.Spawn(ctx, exec.Command(flags.Command[0], flags.Command[1:]...), nil)
	}
	return client.Dial(ctx, flags.URL, nil)
}
