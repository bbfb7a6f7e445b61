package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

func newPrompt() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prompt [flags] [URL] PROMPT [ARGUMENT…] [-- COMMAND…]",
		Short: "Fill in a prompt and show its messages",
		Long:  "Fill in a prompt and show its messages. Arguments are given as for `kedge call`,\nand are all sent as text.",
		Example: `  kedge prompt http://127.0.0.1:3000/mcp review language=go
  kedge prompt review @arguments.json -- ./my-server`,
	}
	return clientCommand(cmd, defaultTimeout, func(t *target, words []string) error {
		name, args, err := nameAndArguments("prompt", words)
		if err != nil {
			return err
		}
		texts, err := args.Texts()
		if err != nil {
			return usageError{err}
		}
		params := mcp.Object{{Name: "name", Value: jsonx.Quote(name)}, {Name: "arguments", Value: texts.JSON()}}
		return t.converse(func(ctx context.Context, c *conversation) error {
			var result mcp.PromptResult
			if err := c.request(ctx, mcp.MethodGetPrompt, params, &result); err != nil || c.json {
				return err
			}
			c.out.Prompt(&result)
			return nil
		})
	})
}
