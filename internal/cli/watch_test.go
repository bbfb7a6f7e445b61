package cli_test

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/revision"
	"github.com/kedge-mcp/kedge/internal/testenv"
)

func TestWatchGoesOnAcrossARestart(t *testing.T) {
	for _, rev := range []revision.Revision{revision.LatestStateless, revision.LatestHandshake} {
		t.Run(string(rev), func(t *testing.T) {
			t.Parallel()
			addr, shop := testenv.FixedAddr(t), newShop()
			url, stop := deploy(t, addr, shop)
			cmd, expect := watch(t, "--revision", string(rev), url, "shop://terms")
			expect("Watching tools, prompts, resources, shop://terms on shop 1.0.0")
			shop.RemoveTool("pay")
			expect("removed  tool pay")
			shop.ResourceUpdated("shop://terms")
			expect("updated  resource shop://terms")

			stop()
			shop = newShop()
			addTool(shop, "order", func(context.Context) (string, error) { return "", nil })
			deploy(t, addr, shop)
			expect("changed  tool order")
			expect("added    tool pay")
			expect("unknown  resource shop://terms")
			shop.RemovePrompt("complain")
			expect("removed  prompt complain")

			if err := cmd.Process.Signal(os.Interrupt); err != nil {
				t.Fatal(err)
			}
			if err := cmd.Wait(); err != nil {
				t.Errorf("after Ctrl-C: %v", err)
			}
		})
	}
}

func TestWatchAsJSON(t *testing.T) {
	shop := newShop()
	url, _ := deploy(t, "127.0.0.1:0", shop)
	_, expect := watch(t, "--json", url)
	expect("Watching")
	shop.RemoveTemplate("shop://items/{id}")
	expect(`","change":"removed","kind":"template","name":"shop://items/{id}"}`)
}

func deploy(t *testing.T, addr string, s *kedge.Server) (url string, stop func()) {
	t.Helper()
	url, stop, err := listen(addr, kedge.NewHTTPHandler(s, nil))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return url, stop
}

// watch starts kedge watch. Expect reads on to a line that holds the given text.
func watch(t *testing.T, args ...string) (cmd *exec.Cmd, expect func(string)) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	cmd = exec.CommandContext(ctx, "kedge", append([]string{"watch"}, args...)...)
	output, err := cmd.StdoutPipe()
	if err == nil {
		cmd.Stderr = cmd.Stdout
		err = cmd.Start()
	}
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait()
	})
	if err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(output)
	return cmd, func(text string) {
		t.Helper()
		for lines.Scan() {
			if t.Log(lines.Text()); strings.Contains(lines.Text(), text) {
				return
			}
		}
		t.Fatalf("it never printed %q", text)
	}
}
