// Package cli is the kedge command. Each subcommand has a file of its own.
package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kedge-mcp/kedge/internal/display"
)

// The exit statuses.
const (
	exitOK     = 0
	exitFailed = 1
	exitUsage  = 2
)

// Main runs the command that the process's arguments name, and returns its exit
// status.
func Main() int {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	root, parsed := newRoot(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		parsed = true
		return applyVariables(cmd, args)
	}
	cmd, err := root.ExecuteC()
	if err == nil {
		return exitOK
	}
	fmt.Fprintln(os.Stderr, "kedge:", display.Plain(strings.TrimSpace(err.Error())))
	if _, misuse := errors.AsType[usageError](err); misuse || !parsed {
		noteVariables(cmd)
		fmt.Fprintf(os.Stderr, "See `%s --help`.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailed
}

func newRoot() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "kedge",
		Short: "Serve a database, documents or any MCP server to agents, and call or check one",
		Example: `  kedge serve --demo
  kedge list http://127.0.0.1:8080/mcp
  kedge call http://127.0.0.1:8080/mcp run_query sql="SELECT * FROM products"`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(newServe(), newList(), newCall(), newRead(), newPrompt(), newWatch(), newLogin(), newLogout(), newCheck(), newRank(), newLock(), newDiff(), newConnector())
	root.AddCommand(newSchema(), newVersion())
	cobra.AddTemplateFunc("bareSwitches", bareSwitches)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", ".FlagUsages | bareSwitches") + variablesHelp)
	refuseUnknownShells(root)
	completeFlags(root)
	return root
}

// refuseUnknownShells keeps a shell from being given the help text to run.
func refuseUnknownShells(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"}) // it has just been added
	completion.Example = "  source <(kedge completion bash)"
	completion.RunE = func(*cobra.Command, []string) error {
		return usagef("name a shell: bash, zsh, fish or powershell")
	}
}

// bareSwitches takes out of a table of flags the value that nobody types after a switch.
func bareSwitches(table string) string {
	const value = "[=true|false]"
	return strings.ReplaceAll(table, value, strings.Repeat(" ", len(value)))
}

func stdout() *display.Printer { return display.NewPrinter(os.Stdout, display.Width(os.Stdout)) }
func stderr() *display.Status  { return display.NewStatus(os.Stderr, display.Width(os.Stderr)) }

// A usageError means that the command line is wrong, so running it again will not help.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
