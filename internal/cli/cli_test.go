package cli_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/cli"
	"github.com/kedge-mcp/kedge/internal/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"kedge": func() { os.Exit(cli.Main()) },
		"shop":  serveShop,
		"depot": serveDepot,
	})
}

// TestScripts runs testdata/*.txtar. A script reaches the shop as the command
// shop, or at $URL.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "terminal": terminal},
		Setup: func(env *testscript.Env) error {
			url, stop, err := listen("127.0.0.1:0", kedge.NewHTTPHandler(newShop(), nil))
			if err != nil {
				return err
			}
			env.Defer(stop)
			env.Setenv("URL", url)
			env.Setenv("XDG_STATE_HOME", env.WorkDir+"/state")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
	})
}

// exits STATUS COMMAND… runs a command that must exit with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if exit, ok := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...)); ok {
		status = exit.ExitCode()
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// terminal KEYS COMMAND… runs a command on a terminal 60 columns wide, where
// KEYS, with Go's escapes, are typed. All that the terminal gets is its stdout.
func terminal(ts *testscript.TestScript, _ bool, args []string) {
	keys, err := strconv.Unquote(`"` + args[0] + `"`)
	ts.Check(err)
	cmd := exec.Command(args[1], args[2:]...)
	cmd.Env = append(os.Environ(), "GORACE="+ts.Getenv("GORACE"))
	tty, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 60})
	ts.Check(err)
	defer tty.Close()
	_, err = tty.WriteString(keys)
	ts.Check(err)
	screen, _ := io.ReadAll(tty) // it ends with an error when the command exits
	_, err = io.WriteString(ts.Stdout(), strings.ReplaceAll(string(screen), "\r\n", "\n"))
	ts.Check(errors.Join(err, cmd.Wait()))
}

func TestHelpIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile(testenv.Root(t) + "/docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{"serve", "call", "login"} {
		help, err := exec.Command("kedge", command, "--help").Output()
		if err != nil {
			t.Fatal(err)
		}
		for word := range strings.FieldsSeq(string(help)) {
			flag := strings.TrimRight(word, ".,)")
			if strings.HasPrefix(flag, "--") && !strings.Contains(string(manual), "`"+flag) {
				t.Errorf("docs/cli.md does not mention %s of kedge %s", flag, command)
			}
		}
	}
}
