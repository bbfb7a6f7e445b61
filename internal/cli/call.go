package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/cli/input"
	"github.com/kedge-mcp/kedge/internal/display"
)

func newCall() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "call [flags] [URL] TOOL [ARGUMENT…] [-- COMMAND…]",
		Short: "Call a tool",
		Long: `Call a tool, showing its progress and putting its questions to you.

Arguments can be mixed:
  name=value     typed by the tool's schema; repeat the name for a list
  name:=JSON     one value as JSON
  '{"a": 1}'     a JSON object
  @file          a JSON object in a file
  -              a JSON object on standard input`,
		Example: `  kedge call http://127.0.0.1:8080/mcp run_query sql="SELECT * FROM products"
  kedge call http://127.0.0.1:8080/mcp describe_tables tables=orders tables=accounts
  kedge call http://127.0.0.1:8080/mcp run_query @query.json --json
  kedge call search_records text=berlin -- kedge serve --demo --stdio`,
	}
	return clientCommand(cmd, defaultTimeout, func(t *target, words []string) error {
		name, args, err := nameAndArguments("tool", words)
		if err != nil {
			return err
		}
		return t.converse(func(ctx context.Context, c *conversation) error { return call(ctx, c, name, args) })
	})
}

func nameAndArguments(kind string, words []string) (string, *input.Arguments, error) {
	if len(words) == 0 || strings.Contains(words[0], "=") {
		return "", nil, usagef("name a %s before its arguments; `kedge list` shows what there is", kind)
	}
	args, err := input.ParseArguments(words[1:], os.Stdin)
	if err != nil {
		return "", nil, usageError{err}
	}
	return words[0], args, nil
}

func call(ctx context.Context, c *conversation, name string, args *input.Arguments) (err error) {
	var schema json.RawMessage
	if args.NeedSchema() {
		if schema, err = c.inputSchema(ctx, name); err != nil {
			return err
		}
	}
	typed, err := args.Typed(schema)
	if err != nil {
		return usageError{err}
	}
	result, err := c.client.CallTool(client.WithProgress(ctx, c.status.Progress), name, typed)
	c.status.Clear()
	switch {
	case err != nil:
		return err
	case c.json:
		err = c.out.JSON(result)
	case !result.IsError:
		c.out.ToolResult(result)
	}
	if result.IsError {
		var why strings.Builder
		p := display.NewPrinter(&why, 0)
		p.ToolResult(result)
		_ = p.Flush() // a Builder takes everything
		return fmt.Errorf("%s failed: %s", name, why.String())
	}
	return err
}

// inputSchema returns nil for a tool that is not listed, which the server may
// have all the same.
func (c *conversation) inputSchema(ctx context.Context, name string) (json.RawMessage, error) {
	for tool, err := range c.client.Tools(ctx) {
		if err != nil || tool.Name == name {
			return tool.InputSchema, err
		}
	}
	return nil, nil
}
