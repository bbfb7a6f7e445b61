package upstream_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/mcp"
)

const (
	handshake = "2025-11-25"
	stateless = "2026-07-28"
	// fixtureWord, as its first argument, makes the test binary an upstream. A
	// journal and the server's era, which may be "both", follow.
	fixtureWord = "fixture"
)

var eras = []string{handshake, stateless}

func TestMain(m *testing.M) {
	if len(os.Args) > 3 && os.Args[1] == fixtureWord {
		serveFixture(os.Args[2], os.Args[3])
		return
	}
	goleak.VerifyTestMain(m)
}

// serveFixture notes its start, and the method of each message, in the journal.
func serveFixture(journal, era string) {
	file := expect.Must(os.OpenFile(journal, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	note := func(event string) { fmt.Fprintln(file, os.Getpid(), event) }
	note("start")
	if complaint := os.Getenv("COMPLAIN"); complaint != "" {
		fmt.Fprintln(os.Stderr, "cannot use", complaint)
		os.Exit(3)
	}
	r, w := io.Pipe()
	go func() {
		defer w.Close()
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			m, _ := jsonrpc.Parse(lines.Bytes())
			if note(m.Method); lacks(era, m.Method) {
				os.Stdout.Write(append(jsonrpc.Response(m.ID, nil, mcp.MethodNotFound(m.Method)).Append(nil), '\n'))
			} else if m.Method == "notifications/mutter" {
				for _, level := range []string{"debug", "info"} {
					fmt.Printf(`{"jsonrpc":"2.0","method":"notifications/message","params":{"level":%q,"data":":%[1]s"}}`+"\n", level)
				}
			} else {
				fmt.Fprintln(w, lines.Text())
			}
		}
	}()
	_ = kedge.ServeStream(context.Background(), newFixture(note), r, os.Stdout)
}

// lacks reports whether method opens an era other than the given one.
func lacks(era, method string) bool {
	return era == handshake && method == mcp.MethodDiscover || era == stateless && method == "initialize"
}

type (
	none = struct{}
	name struct {
		Name string `json:"name"`
	}
)

const noteURI = "notes://today"

func newFixture(note func(string)) mcp.Handler {
	s := kedge.NewServer("fixture", "1", nil)
	tool := func(name string, fn func(context.Context) (any, error)) {
		kedge.AddTool(s, mcp.Tool{Name: name, Task: map[string]mcp.TaskSupport{"job": mcp.TaskOptional}[name]},
			func(ctx context.Context, _ none) (string, error) {
				v, err := fn(ctx)
				return fmt.Sprint(v), err
			})
	}
	var count atomic.Int64
	tool("count", func(context.Context) (any, error) { return count.Add(1), nil })
	tool("pid", func(context.Context) (any, error) { return os.Getpid(), nil })
	tool("era", func(ctx context.Context) (any, error) { return kedge.RequestFrom(ctx).Client.Revision, nil })
	tool("env", func(context.Context) (any, error) { return strings.Join(os.Environ(), "\n"), nil })
	tool("roots", func(ctx context.Context) (any, error) {
		roots, err := kedge.Roots(ctx, "roots")
		return len(roots), err
	})
	for _, asker := range []string{"greet", "job"} {
		tool(asker, func(ctx context.Context) (any, error) {
			who, err := kedge.Ask[name](ctx, "who", "Who?")
			return "Hi " + who.Name, err
		})
	}
	tool("steps", func(ctx context.Context) (any, error) {
		for step := range 20 {
			kedge.Progress(ctx, float64(step+1), 20, "")
		}
		kedge.Log(ctx, mcp.LevelInfo, "done")
		return "ok", nil
	})
	tool("wait", func(ctx context.Context) (any, error) {
		note("waiting")
		<-ctx.Done()
		note("stopped")
		return nil, ctx.Err()
	})
	tool("grow", func(context.Context) (any, error) {
		tool("grown", func(context.Context) (any, error) { return "ok", nil })
		s.ResourceUpdated(noteURI)
		return "ok", nil
	})
	tool("fork", func(context.Context) (any, error) {
		cmd := exec.Command("sleep", "600")
		if err := cmd.Start(); err != nil {
			return nil, err
		}
		return cmd.Process.Pid, nil
	})
	tool("crash", func(context.Context) (any, error) {
		fmt.Fprintln(os.Stderr, "out of cheese")
		os.Exit(4)
		return nil, nil
	})
	kedge.AddResource(s, mcp.Resource{URI: noteURI, Name: "today"}, func(context.Context, string) (string, error) { return "Nothing yet.", nil })
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (mcp.Object, error) {
		if req.Method == "echo/params" {
			return req.Params, nil
		}
		return s.Handle(ctx, req)
	})
}
