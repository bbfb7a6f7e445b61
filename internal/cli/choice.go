package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kedge-mcp/kedge/internal/check"
	"github.com/kedge-mcp/kedge/internal/config"
	"github.com/kedge-mcp/kedge/internal/connector"
)

// A choice is the value of a flag that takes one of a few words, in any case.
type choice struct {
	value string
	among []string
}

func (c *choice) String() string { return c.value }

func (c *choice) Type() string { return "string" }

func (c *choice) Set(word string) error {
	if word = strings.ToLower(word); !slices.Contains(c.among, word) {
		return errors.New("it must be " + c.describe())
	}
	c.value = word
	return nil
}

func (c *choice) describe() string { return "one of " + strings.Join(c.among, ", ") }

// choicesOf returns all the values that flag takes, or nil if they are not few.
func choicesOf(flag *pflag.Flag) []string {
	if c, ok := flag.Value.(*choice); ok {
		return c.among
	}
	return config.Choices(strings.TrimPrefix(flag.Name, "upstream-"))
}

// completeFlags tells the shell what each flag of cmd and its subcommands takes.
// It offers files only where the flag's help names one.
func completeFlags(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		words, directive := choicesOf(flag), cobra.ShellCompDirectiveNoFileComp
		switch placeholder, _ := pflag.UnquoteUsage(flag); {
		case flag.Name == "store":
			words = []string{"memory", "none", "redis://", "rediss://"}
			directive = cobra.ShellCompDirectiveNoSpace
		case flag.Name == "host":
			for _, host := range check.Hosts {
				words = append(words, string(host))
			}
		case flag.Name == "ignore":
			for _, rule := range check.Rules {
				words = append(words, rule.ID)
			}
		case flag.Name == "auth":
			words = []string{string(connector.None), string(connector.APIKey), string(connector.OAuth), string(connector.Entra)}
		case strings.Contains(placeholder, "FILE"):
			return
		case placeholder == "DIR":
			directive = cobra.ShellCompDirectiveFilterDirs
		}
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(words, directive)) // a flag that has one keeps it
	})
	for _, sub := range cmd.Commands() {
		completeFlags(sub)
	}
}
