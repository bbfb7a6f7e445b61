package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestEveryCommandHasExamplesAndVariablesOfItsOwn(t *testing.T) {
	taken := []string{apiKeyVar, tokenVar, "KEDGE_KEY", "KEDGE_CLIENT_SECRET", "KEDGE_INTROSPECTION_SECRET"}
	for _, cmd := range newRoot().Commands() {
		if !strings.Contains(cmd.Example, "kedge "+cmd.Name()) {
			t.Errorf("kedge %s has no example", cmd.Name())
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if name := variableOf(flag); slices.Contains(taken, name) || strings.HasPrefix(name, "KEDGE_INPUT_") {
				t.Errorf("--%s of kedge %s would be set by %s, which means something else", flag.Name, cmd.Name(), name)
			}
		})
	}
}

func TestAVariableHoldsOneValueALine(t *testing.T) {
	t.Setenv("KEDGE_HEADER", "Accept: a, b\r\nX-Team: sales\r\n")
	cmd := newList()
	err := applyVariables(cmd, nil)
	if got, _ := cmd.Flags().GetStringArray("header"); err != nil || !slices.Equal(got, []string{"Accept: a, b", "X-Team: sales"}) {
		t.Errorf("got %q: %v", got, err)
	}
}
