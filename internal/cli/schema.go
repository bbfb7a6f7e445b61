package cli

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kedge-mcp/kedge/internal/config"
	"github.com/kedge-mcp/kedge/internal/jsonx"
)

func newSchema() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of kedge.yaml, for an editor",
		Long: `Print the JSON Schema of kedge.yaml. An editor with the YAML language server checks
and completes a file whose first line is:

  # yaml-language-server: $schema=kedge.schema.json`,
		Example:           "  kedge schema > kedge.schema.json",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			data, err := jsonx.Marshal(config.FileSchema(settingSchemas()))
			if err == nil {
				_, err = fmt.Printf("%s\n", jsonx.Indent(data))
			}
			return err
		},
	}
}

// settingSchemas describes the flags of serve that the file can set.
func settingSchemas() map[string]*config.Schema {
	var s serve
	schemas := map[string]*config.Schema{}
	s.command().Flags().VisitAll(func(flag *pflag.Flag) {
		if s.source.choosing.Lookup(flag.Name) == nil {
			_, usage := pflag.UnquoteUsage(flag)
			schemas[flag.Name] = config.SchemaOf(typeOf(flag), choicesOf(flag))
			schemas[flag.Name].Description = strings.ReplaceAll(usage, "\n", " ")
		}
	})
	return schemas
}

func typeOf(flag *pflag.Flag) reflect.Type {
	if _, repeatable := flag.Value.(pflag.SliceValue); repeatable {
		return reflect.TypeFor[[]string]()
	}
	switch flag.Value.Type() {
	case "bool":
		return reflect.TypeFor[bool]()
	case "duration":
		return reflect.TypeFor[time.Duration]()
	case "int", "int64":
		return reflect.TypeFor[int]()
	}
	return reflect.TypeFor[string]()
}
