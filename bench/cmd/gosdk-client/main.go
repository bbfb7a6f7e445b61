// Gosdk-client calls a server with the official Go SDK.
package main

import (
	"context"
	"fmt"
	"log"
	"os/exec"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kedge-mcp/kedge/bench/internal/caller"
	"github.com/kedge-mcp/kedge/bench/internal/load"
)

func main() {
	flags := caller.ParseFlags()
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: flags.URL, HTTPClient: caller.HTTPClient()}
	if flags.URL == "" {
		transport = &mcp.CommandTransport{Command: exec.Command(flags.Command[0], flags.Command[1:]...)}
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1.0.0"}, nil).Connect(context.Background(), transport, nil)
	if err != nil {
		log.Fatal(err)
	}
	if revision := session.InitializeResult().ProtocolVersion; revision != load.StatelessRevision {
		log.Fatalf("the client chose revision %s", revision)
	}
	defer session.Close()
	flags.Serve(func(ctx context.Context, name string, arguments any) (string, error) {
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
		if err != nil {
			return "", err
		}
		if text, ok := result.Content[0].(*mcp.TextContent); ok {
			return text.Text, nil
		}
		return "", fmt.Errorf("got %T, want text", result.Content[0])
	})
}
