package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/mcp"
)

// each calls f for everything in a list, up to the first error.
func each[T any](list iter.Seq2[T, error], f func(T) error) error {
	for entry, err := range list {
		if err == nil {
			err = f(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func call(ctx context.Context, c *client.Client, tool string, args any) error {
	text, err := client.Call[string](ctx, c, tool, args)
	if err == nil {
		fmt.Printf("%s: %q\n", tool, text)
	}
	return err
}

func connectOnly(_ context.Context, c *client.Client) error {
	fmt.Printf("%q speaks %s\n", c.Discovery().Info().Name, c.Revision())
	return nil
}

func listTools(ctx context.Context, c *client.Client) error {
	return each(c.Tools(ctx), func(t mcp.Tool) error {
		fmt.Printf("%q\n", t.Name)
		return nil
	})
}

func addNumbers(ctx context.Context, c *client.Client) error {
	return each(c.Tools(ctx), func(t mcp.Tool) error { return call(ctx, c, t.Name, map[string]int{"a": 2, "b": 3}) })
}

// callEveryTool fills each tool's text arguments with a sample.
func callEveryTool(ctx context.Context, c *client.Client) error {
	return each(c.Tools(ctx), func(t mcp.Tool) error {
		schema, err := mcp.ParseObject(t.InputSchema)
		if err != nil {
			return err
		}
		args, properties := map[string]string{}, schema.Object("properties")
		for _, p := range properties {
			if properties.Object(p.Name).Text("type") == "string" {
				args[p.Name] = "sample"
			}
		}
		return call(ctx, c, t.Name, args)
	})
}

func useEverything(ctx context.Context, c *client.Client) error {
	return errors.Join(
		callEveryTool(ctx, c),
		each(c.Resources(ctx), func(r mcp.Resource) error {
			_, err := c.ReadResource(ctx, r.URI)
			return err
		}),
		each(c.Prompts(ctx), func(p mcp.Prompt) error {
			_, err := c.GetPrompt(ctx, p.Name, nil)
			return err
		}),
	)
}

// makeGivenCalls makes the calls that the suite lists in the environment.
func makeGivenCalls(ctx context.Context, c *client.Client) error {
	var given struct {
		Calls []struct {
			Name      string     `json:"name"`
			Arguments mcp.Object `json:"arguments"`
		} `json:"toolCalls"`
	}
	object, err := mcp.ParseObject([]byte(os.Getenv("MCP_CONFORMANCE_CONTEXT")))
	err = errors.Join(err, object.Decode(&given), listTools(ctx, c))
	for _, given := range given.Calls {
		err = errors.Join(err, call(ctx, c, given.Name, given.Arguments))
	}
	return err
}

// echoSchema sends back a schema as the client's user sees it.
func echoSchema(ctx context.Context, c *client.Client) error {
	return each(c.Tools(ctx), func(t mcp.Tool) error {
		if t.Name != "json_schema_2020_12_tool" {
			return nil
		}
		return call(ctx, c, "json_schema_echo", mcp.Object{{Name: "schema", Value: t.InputSchema}})
	})
}
