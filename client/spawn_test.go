package client_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/mcp"
)

// roleVariable makes the test binary a child process.
const roleVariable = "KEDGE_CLIENT_TEST_ROLE"

func childCommand(role string) *exec.Cmd {
	cmd := exec.Command(expect.Must(os.Executable()))
	cmd.Env = append(os.Environ(), roleVariable+"="+role, "GORACE=atexit_sleep_ms=0")
	return cmd
}

func playChild(role string) {
	switch role {
	case "shop":
		fmt.Println("Welcome to the shop")
		fmt.Fprintln(os.Stderr, strings.Repeat("noise ", 50_000))
		s := newShop(nil)
		s.tool("pid", func(context.Context) (string, error) { return strconv.Itoa(os.Getpid()), nil })
		s.tool("crash", func(context.Context) (string, error) { panic(exit("the disk is full")) })
		_ = kedge.ServeStdio(context.Background(), s)
	case "broken":
		exit("no such module")
	default:
		discovered := false
		script(func(m *jsonrpc.Message) string {
			switch {
			case m.Method == mcp.MethodDiscover && role == "brittle", discovered:
				exit("confused")
			case m.Method == mcp.MethodDiscover:
				discovered = true
				return result(`"supportedVersions":["2025-06-18"]`)
			}
			return ""
		}).serveLines(os.Stdin, os.Stdout)
	}
}

func exit(lastWords string) string {
	fmt.Fprintln(os.Stderr, lastWords)
	os.Exit(3)
	return ""
}

func spawn(t *testing.T, role string, opts *client.Options) *client.Client {
	c := expect.Must(client.Spawn(t.Context(), childCommand(role), opts))
	t.Cleanup(func() { expect.Equal(t, c.Close(), nil) })
	return c
}

func TestADeadChildIsQuotedAndReplaced(t *testing.T) {
	for _, revision := range []string{stateless, handshake} {
		t.Run(revision, func(t *testing.T) {
			sent := new(record)
			c := spawn(t, "shop", &client.Options{Revision: revision, Trace: sent.trace})
			l := expect.Must(c.Listen(t.Context(), mcp.Subscription{Tools: true}))
			first := expect.Must(client.Call[int](t.Context(), c, "pid", nil))
			_, err := c.CallTool(t.Context(), "crash", nil)
			failure(t, err, "exit status 3")
			expect.Equal(t, failure(t, err, "the disk is full").SafeToRetry, false)
			expect.Equal(t, len(err.Error()) < 4000, true)
			expect.Equal(t, expect.Must(client.Call[int](t.Context(), c, "pid", nil)) != first, true)
			expect.Equal(t, expect.Must(l.Next(t.Context())), missed(toolsChange)[0])
			expect.Equal(t, sent.count(mcp.MethodCallTool), 3)
		})
	}
}

func TestTheHandshakeGetsAFreshChild(t *testing.T) {
	expect.Equal(t, spawn(t, "brittle", nil).Revision(), handshake)
	expect.Equal(t, spawn(t, "keeps its era", nil).Revision(), "2025-06-18")
}

func TestAChildThatCannotStart(t *testing.T) {
	_, err := client.Spawn(t.Context(), childCommand("broken"), nil)
	failure(t, err, "no such module")
	_, err = client.Spawn(t.Context(), exec.Command("kedge-no-such-program"), nil)
	failure(t, err, "kedge-no-such-program")
}
