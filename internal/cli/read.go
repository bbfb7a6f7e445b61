package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/kedge-mcp/kedge/internal/display"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/mcp"
)

func newRead() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "read [flags] [URL] URI [-- COMMAND…]",
		Short: "Read a resource",
		Long: `Read a resource. Redirected to a file, it is saved byte for byte. Binary contents
are never written to a terminal.`,
		Example: `  kedge read http://127.0.0.1:3000/mcp file:///notes.md
  kedge read file:///logo.png -- ./my-server > logo.png`,
	}
	return clientCommand(cmd, defaultTimeout, func(t *target, words []string) error {
		if len(words) != 1 {
			return usagef("give the URI of one resource; `kedge list` shows what there is")
		}
		return t.converse(func(ctx context.Context, c *conversation) error { return read(ctx, c, words[0]) })
	})
}

func read(ctx context.Context, c *conversation, uri string) error {
	var result mcp.ResourceResult
	if err := c.request(ctx, mcp.MethodReadResource, mcp.Object{{Name: "uri", Value: jsonx.Quote(uri)}}, &result); err != nil || c.json {
		return err
	}
	if len(result.Contents) != 1 {
		c.status.Linef("The resource has %s; --json gives each exactly.", phrase.Count(len(result.Contents), "part"))
		for _, part := range result.Contents {
			c.out.Resource(part)
		}
		return nil
	}
	var err error
	switch only := result.Contents[0]; {
	case only.Blob != nil && display.IsTerminal(os.Stdout):
		c.out.Resource(only)
		c.out.Text("To save it, add > FILE to the command.")
	case only.Blob != nil:
		_, err = os.Stdout.Write(only.Blob)
	case isFile(os.Stdout):
		_, err = os.Stdout.WriteString(only.Text)
	default: // a pipe often ends at a terminal too
		c.out.Text(only.Text)
	}
	return err
}

func isFile(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode().IsRegular()
}
