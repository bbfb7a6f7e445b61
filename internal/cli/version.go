package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kedge-mcp/kedge/internal/display"
	"github.com/kedge-mcp/kedge/internal/revision"
)

// version is what the go command made of the checkout's tag or commit.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "devel"
}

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
			Version   string              `json:"version"`
			Go        string              `json:"go"`
			Platform  string              `json:"platform"`
			Revisions []revision.Revision `json:"revisions"`
		}{version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, revision.All}
		out := display.NewPrinter(os.Stdout, display.Width(os.Stdout))
		if *asJSON {
			return errors.Join(out.JSON(build), out.Flush())
		}
		out.Text(fmt.Sprintf("kedge %s, %s, %s", build.Version, build.Go, build.Platform))
		out.Text("MCP " + strings.Trim(fmt.Sprint(build.Revisions), "[]"))
		return out.Flush()
	}
	return cmd
}
