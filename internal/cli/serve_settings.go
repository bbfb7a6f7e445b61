package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kedge-mcp/kedge/internal/config"
)

// applySettings gives the flags that the command line left alone their values
// from the file. Those in except have no setting.
func applySettings(file *config.File, flags, except *pflag.FlagSet) error {
	var known []string
	flags.VisitAll(func(f *pflag.Flag) {
		if except.Lookup(f.Name) == nil && f.Name != "help" {
			known = append(known, f.Name)
		}
	})
	for _, s := range file.Settings {
		err := config.UnknownKey(s.Flag, "serve", known)
		if slices.Contains(known, s.Flag) {
			err = applySetting(file, flags.Lookup(s.Flag), s.Values)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", file.Path, s.Line, err)
		}
	}
	return nil
}

func applySetting(file *config.File, flag *pflag.Flag, values []string) error {
	if _, repeatable := flag.Value.(pflag.SliceValue); !repeatable && len(values) != 1 {
		return fmt.Errorf("%s takes one value", flag.Name)
	}
	if flag.Changed {
		return nil
	}
	for _, value := range values {
		if isPath(flag, value) {
			value = file.Resolve(value)
		}
		if flag.Value.Set(value) != nil { // whose error would quote the value
			return fmt.Errorf("%s must be %s", flag.Name, expected(flag))
		}
	}
	return nil
}

// isPath goes by what the flag's help calls its value.
func isPath(flag *pflag.Flag, value string) bool {
	if flag.Name == "store" {
		return value != "" && !isMode(value, "memory") && !isMode(value, "none") && !strings.Contains(value, "://")
	}
	placeholder, _ := pflag.UnquoteUsage(flag)
	return value != "" && (placeholder == "FILE" || placeholder == "DIR")
}
