package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const variablesHelp = `
Each flag has a variable, such as KEDGE_LOG_LEVEL for --log-level. A flag wins over
its variable, and that over kedge.yaml.
`

// fromVariable is the annotation of a flag that its variable has set.
const fromVariable = "variable"

// sourceKinds are the flags of which only one may be given.
var sourceKinds = []string{"demo", "db", "files", "upstream", "config"}

func variableOf(flag *pflag.Flag) string {
	return "KEDGE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// applyVariables gives the flags that the command line left alone their values
// from the environment. An empty variable counts as unset.
func applyVariables(cmd *cobra.Command, args []string) (err error) {
	flags := cmd.Flags()
	hasSource := len(args) > 0 || slices.ContainsFunc(sourceKinds, flags.Changed)
	flags.VisitAll(func(flag *pflag.Flag) {
		value := strings.TrimSpace(os.Getenv(variableOf(flag)))
		isCobras := flag.Annotations[cobra.FlagSetByCobraAnnotation] != nil // --help and --version
		if value == "" || flag.Changed || isCobras || err != nil || hasSource && slices.Contains(sourceKinds, flag.Name) {
			return
		}
		err = applyVariable(flags, flag, value)
	})
	return err
}

// applyVariable never quotes the value, which may be a secret.
func applyVariable(flags *pflag.FlagSet, flag *pflag.Flag, value string) error {
	if flag.Name == "api-keys" || flag.Name == "tls-key" { // a later error would show a key that was given as its own path
		if _, err := os.Stat(value); err != nil {
			return usagef("%s must be the path of a file that exists, and not the key itself", variableOf(flag))
		}
	}
	values := []string{value}
	if _, repeatable := flag.Value.(pflag.SliceValue); repeatable {
		values = strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' })
	}
	for _, value := range values {
		if flags.Set(flag.Name, value) != nil {
			return usagef("%s must be %s", variableOf(flag), expected(flag))
		}
	}
	return flags.SetAnnotation(flag.Name, fromVariable, []string{variableOf(flag)})
}

// expected describes the values that flag takes.
func expected(flag *pflag.Flag) string {
	if c, ok := flag.Value.(*choice); ok {
		return c.describe()
	}
	switch flag.Value.Type() {
	case "bool":
		return "true or false"
	case "duration":
		return "a duration such as 90s or 10m"
	case "int", "int64":
		return "a whole number"
	}
	return "of type " + flag.Value.Type()
}

// noteVariables names the variables that set flags of cmd, which an error about
// those flags would otherwise leave the user to guess.
func noteVariables(cmd *cobra.Command) {
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Annotations[fromVariable]...) })
	if len(names) > 0 {
		fmt.Fprintf(os.Stderr, "Flags were also set by %s.\n", strings.Join(names, ", "))
	}
}

// secret reads one from the environment, without the line break that a file gave it.
func secret(name string) string { return strings.TrimSpace(os.Getenv(name)) }
