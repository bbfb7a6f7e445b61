package cli

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/mcp"
)

// version is what the go command made of the checkout's tag or commit.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "devel"
}

// self is what the commands tell a server of their client.
func self() mcp.Implementation { return mcp.Implementation{Name: "kedge", Version: version()} }

func newVersion() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "version",
		Short:             "Print the version, and the protocol revisions that it speaks",
		Example:           "  kedge version\n  kedge version --json",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON, for scripts")
	cmd.RunE = func(*cobra.Command, []string) error {
		build := struct {
			Version   string   `json:"version"`
			Go        string   `json:"go"`
			Platform  string   `json:"platform"`
			Revisions []string `json:"revisions"`
		}{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, client.Revisions()}
		out := stdout()
		if *asJSON {
			return errors.Join(out.JSON(build), out.Flush())
		}
		out.Text(fmt.Sprintf("kedge %s, %s, %s", build.Version, build.Go, build.Platform))
		out.Text("MCP " + strings.Join(build.Revisions, " "))
		return out.Flush()
	}
	return cmd
}
