// Command client is the MCP client that the official conformance suite drives.
// The suite gives it a server's URL as its last argument, and names the
// scenario in the environment.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/mcp"
)

// A scenario is what a host would do once it has connected.
type scenario func(context.Context, *client.Client) error

var scenarios = map[string]scenario{
	"initialize":                          connectOnly,
	"request-metadata":                    connectOnly,
	"tools_call":                          addNumbers,
	"elicitation-sep1034-client-defaults": callEveryTool,
	"sse-retry":                           callEveryTool,
	"sep-2322-client-request-state":       callEveryTool,
	"http-invalid-tool-headers":           callEveryTool,
	"http-standard-headers":               useEverything,
	"http-custom-headers":                 makeGivenCalls,
	"json-schema-ref-no-deref":            listTools,
	"json-schema-2020-12-preservation":    echoSchema,
	"sep-2640-client-no-prefetch":         showSkills,
	"sep-2640-client-verify-digest":       loadSkills,
	"sep-2640-client-verify-size":         loadSkills,
	"sep-2640-client-verify-frontmatter":  loadSkills,
}

func main() {
	if err := run(os.Args[1:], os.Getenv("MCP_CONFORMANCE_SCENARIO")); err != nil {
		log.Fatal(err)
	}
}

func run(args []string, name string) error {
	if len(args) == 0 {
		return errors.New("usage: MCP_CONFORMANCE_SCENARIO=name client URL")
	}
	play := scenarios[name]
	if isAuth(name) {
		play = callEveryTool
	}
	if play == nil {
		return fmt.Errorf("MCP_CONFORMANCE_SCENARIO names no known scenario: %q", name)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	server := args[len(args)-1]
	httpClient, err := signInClient(ctx, name, server)
	if err != nil {
		return err
	}
	// No revision is pinned, so every scenario also tests how the era is found.
	c, err := client.Dial(ctx, server, &client.Options{
		HTTPClient: httpClient,
		Info:       mcp.Implementation{Name: "kedge-conformance", Version: "1.0.0"},
		Elicit:     accept,
		Sample: func(context.Context, mcp.SampleParams) (mcp.SampleResult, error) {
			return mcp.SampleResult{Role: mcp.RoleAssistant, Content: mcp.Blocks{mcp.Text("Yes.")}, Model: "agreeable"}, nil
		},
		Roots: func(context.Context) ([]mcp.Root, error) { return nil, nil },
	})
	if err != nil {
		return err
	}
	return errors.Join(play(ctx, c), c.Close())
}

// accept is a user who ticks "confirmed" and leaves all else as it is.
func accept(_ context.Context, form mcp.ElicitParams) (mcp.ElicitResult, error) {
	schema, err := mcp.ParseObject(form.Schema)
	result := mcp.ElicitResult{Action: mcp.ActionAccept}
	if schema.Object("properties").Get("confirmed") != nil {
		result.Content = mcp.Object{{Name: "confirmed", Value: json.RawMessage("true")}}
	}
	return result, err
}
