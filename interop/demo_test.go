package interop

import (
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/kedge-mcp/kedge/internal/testenv"
)

// The binary serves its sample database to the official TypeScript client.
func TestTypeScriptClientUsesDemo(t *testing.T) {
	type visit struct {
		Revision      string     `json:"revision"`
		ReadOnlyTools []string   `json:"readOnlyTools"`
		Described     bool       `json:"described"`
		Found         string     `json:"found"`
		WriteRefused  bool       `json:"writeRefused"`
		Rows          [][]string `json:"rows"`
	}
	testenv.NodeDir(t)
	kedge := testenv.Binary(t, "cmd/kedge")
	eachWay(t, func(t *testing.T, revision, transport string) {
		target := []string{kedge, "serve", "--demo", "--stdio"}
		if transport == "http" {
			sessions := filepath.Join(t.TempDir(), "sessions.db") // not in the user's own state folder
			target = []string{testenv.Serve(t, exec.Command(kedge, "serve", "--demo", "--listen", "127.0.0.1:0", "--store", sessions)).URL}
		}
		got := runScript[visit](t, append([]string{"database.js", revision, transport}, target...)...)
		want := visit{
			Revision:      revision,
			ReadOnlyTools: []string{"describe_tables", "run_query", "search_records"},
			Described:     true,
			Found:         "contacts",
			WriteRefused:  true,
			Rows:          [][]string{{"Gonçalves"}},
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("the client saw\n%+v\nwant\n%+v", got, want)
		}
	})
}
