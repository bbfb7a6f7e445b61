// Mcp-go-client calls a server with mcp-go.
package main

import (
	"context"
	"log"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/kedge-mcp/kedge/bench/internal/caller"
	"github.com/kedge-mcp/kedge/bench/internal/load"
)

func main() {
	flags := caller.ParseFlags()
	c, err := connect(context.Background(), flags)
	if err != nil {
		log.Fatal(err)
	}
	if revision := c.ProtocolVersion(); revision != load.StatelessRevision {
		log.Fatalf("the client chose revision %s", revision)
	}
	defer c.Close()
	flags.Serve(func(ctx context.Context, name string, arguments any) (string, error) {
		result, err := c.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: name, Arguments: arguments}})
		if err != nil {
			return "", err
		}
		return mcp.GetTextFromContent(result.Content[0]), nil
	})
}

func connect(ctx context.Context, flags caller.Flags) (c *client.Client, err error) {
	if flags.URL == "" {
		c, err = client.NewStdioMCPClient(flags.Command[0], nil, flags.Command[1:]...)
	} else {
		c, err = client.NewStreamableHttpClient(flags.URL, transport.WithHTTPBasicClient(caller.HTTPClient()))
	}
	if err != nil {
		return nil, err
	}
	if err := c.Start(ctx); err != nil {
		return nil, err
	}
	_, err = c.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: "bench", Version: "1.0.0"}}})
	return c, err
}
