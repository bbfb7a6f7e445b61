package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/display"
	"github.com/kedge-mcp/kedge/internal/phrase"
)

const defaultLock = "kedge.lock"

func newLock() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lock [flags] (URL | FILE | --config FILE | -- COMMAND…)",
		Short: "Write a server's catalogue to a lock file",
		Long: `Write a server's instructions, tools, prompts and resource templates to a lock
file, to review and commit. kedge diff compares with it, and kedge serve --lock
holds back whatever is not as it has it.`,
		Example: `  kedge lock -- npx -y @modelcontextprotocol/server-memory
  kedge lock --config kedge.yaml`,
	}
	flag := lockFlag(cmd, "write")
	return catalogCommand(cmd, func(t *catalogTarget, words []string) error {
		if len(words) > 0 {
			return usagef("lock takes one server; name the lock file with --lock")
		}
		path := t.lockPath(*flag)
		before, err := readCatalog(path)
		if errors.Is(err, fs.ErrNotExist) {
			before = new(catalog.Catalog)
		} else if err != nil {
			return fmt.Errorf("%w\nTo replace that file, delete it first", err)
		}
		now, err := t.load()
		if err != nil {
			return err
		}
		if err := replaceFile(path, now.Lock()); err != nil {
			return err
		}
		summary := fmt.Sprintf("Locked %s, %s and %s in %s.", phrase.Count(len(now.Tools)+len(now.Documents), "tool"),
			phrase.Count(len(now.Prompts), "prompt"), phrase.Count(len(now.Templates), "resource template"), display.Inline(path))
		return printChanges(t.json, catalog.Diff(before, now), summary)
	})
}

func lockFlag(cmd *cobra.Command, verb string) *string {
	return cmd.Flags().String("lock", "", verb+" this `FILE` (default the one that --config names, or "+defaultLock+")")
}

func (t *catalogTarget) lockPath(flag string) string {
	if flag == "" && t.config != nil && t.config.Setting("lock") != "" {
		return t.config.Resolve(t.config.Setting("lock"))
	}
	return cmp.Or(flag, defaultLock)
}

func readLock(path string) (*catalog.Catalog, error) {
	c, err := readCatalog(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no lock file %s; write it with `kedge lock`", path)
	}
	return c, err
}

// replaceFile never lets a server that reloads see half of the file.
func replaceFile(path string, data []byte) error {
	draft := fmt.Sprintf("%s.%d", path, os.Getpid())
	defer os.Remove(draft)
	if err := os.WriteFile(draft, data, 0o666); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
