package upstream_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/testenv"
	"github.com/kedge-mcp/kedge/internal/upstream"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
	"github.com/kedge-mcp/kedge/store"
)

func inEachEra(t *testing.T, test func(t *testing.T, era string)) {
	for _, era := range eras {
		t.Run(era, func(t *testing.T) { test(t, era) })
	}
}

// A journal is the file in which fixtures note what happens to them.
type journal string

// command returns a Spec that runs the fixture with the given era, or "both".
func command(t *testing.T, era string) (upstream.Spec, journal) {
	file := filepath.Join(t.TempDir(), "journal")
	return upstream.Spec{
		Name: "shop", Command: []string{expect.Must(os.Executable()), fixtureWord, file, era},
		Env: map[string]string{"GORACE": "atexit_sleep_ms=0"},
	}, journal(file)
}

// pids returns the processes that have noted event.
func (j journal) pids(event string) (pids []int) {
	data, _ := os.ReadFile(string(j))
	for line := range strings.Lines(string(data)) {
		if pid, noted, _ := strings.Cut(strings.TrimSpace(line), " "); noted == event {
			pids = append(pids, expect.Must(strconv.Atoi(pid)))
		}
	}
	return pids
}

func (j journal) starts() int { return len(j.pids("start")) }

func (j journal) await(t *testing.T, event string) {
	t.Helper()
	testenv.Eventually(t, "a child notes "+event, func() bool { return len(j.pids(event)) > 0 })
}

// awaitExit counts a process that nobody has collected as gone.
func awaitExit(t *testing.T, pids ...int) {
	t.Helper()
	if _, err := os.Stat("/proc/self"); err != nil {
		t.Skip("this looks for processes in /proc")
	}
	for _, pid := range pids {
		testenv.Eventually(t, fmt.Sprint("process ", pid, " has gone"), func() bool {
			stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

// A record collects text from several goroutines.
type record struct {
	mu   sync.Mutex
	text strings.Builder
}

func (r *record) Write(data []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.Write(data)
}

func (r *record) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.String()
}

// A gateway is replicas that take requests in turn. A caller's token is its name.
type gateway struct {
	t         *testing.T
	upstreams []*upstream.Upstream
	http      *http.Client
	log       *record
}

// newGateway has one replica for each store, or else one with none.
func newGateway(t *testing.T, spec upstream.Spec, stores ...store.Store) *gateway {
	if len(stores) == 0 {
		stores = []store.Store{nil}
	}
	g := &gateway{t: t, log: new(record)}
	log := slog.New(slog.NewTextHandler(g.log, nil))
	var replicas []http.Handler
	for _, st := range stores {
		u := expect.Must(upstream.New(spec, log))
		h := kedge.NewHTTPHandler(u, &kedge.HTTPOptions{Store: st, Logger: log, Auth: auth.Func(func(r *http.Request) (*mcp.Caller, error) {
			return &mcp.Caller{Subject: auth.Bearer(r)}, nil
		})})
		t.Cleanup(func() {
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			_, _ = h.Shutdown(ctx), u.Close()
		})
		g.upstreams, replicas = append(g.upstreams, u), append(replicas, h)
	}
	g.http = kedgetest.HTTPClient(t, inTurn(replicas...))
	return g
}

func inTurn(handlers ...http.Handler) http.Handler {
	var turn atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handlers[int(turn.Add(1))%len(handlers)].ServeHTTP(w, r)
	})
}

// A caller is a client whose user gives their name when asked.
type caller struct {
	*client.Client
	t *testing.T
}

func (g *gateway) connect(who, era string, tune ...func(*client.Options)) caller {
	g.t.Helper()
	opts := &client.Options{
		Revision: era, HTTPClient: g.http, Header: http.Header{"Authorization": {"Bearer " + who}}, Logger: slog.New(slog.DiscardHandler),
		Elicit: func(context.Context, mcp.ElicitParams) (mcp.ElicitResult, error) {
			return mcp.ElicitResult{Action: mcp.ActionAccept, Content: expect.Must(mcp.NewObject(name{who}))}, nil
		},
	}
	for _, f := range tune {
		f(opts)
	}
	c, err := client.Dial(g.t.Context(), kedgetest.URL, opts)
	if err != nil {
		g.t.Fatalf("%v\n%s", err, g.log)
	}
	g.t.Cleanup(func() { c.Close() })
	return caller{c, g.t}
}

func (c caller) try(tool string) (string, error) {
	return client.Call[string](c.t.Context(), c.Client, tool, nil)
}

// expect calls tool once for each result.
func (c caller) expect(tool string, results ...string) {
	c.t.Helper()
	for _, want := range results {
		if got, err := c.try(tool); got != want || err != nil {
			c.t.Errorf("%s: got %q, %v; want %q", tool, got, err, want)
		}
	}
}

func (c caller) number(tool string) int { return expect.Must(strconv.Atoi(expect.Must(c.try(tool)))) }

func (c caller) has(tool string) bool {
	c.t.Helper()
	for listed, err := range c.Tools(c.t.Context()) {
		if expect.Must(listed, err).Name == tool {
			return true
		}
	}
	return false
}

// hears waits for a change with the given method.
func hears(t *testing.T, l *client.Listener, method string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	for {
		change, err := l.Next(ctx)
		if err != nil {
			t.Fatalf("waiting for %s: %v", method, err)
		}
		if change.Method == method && !change.Missed {
			return
		}
	}
}

// checkEverythingCrosses takes c through one of each kind of traffic.
func checkEverythingCrosses(t *testing.T, g *gateway, era string, noted func(event string)) {
	t.Helper()
	logs := new(record)
	c := g.connect("ada", era, func(opts *client.Options) {
		opts.LogLevel, opts.OnNotify = mcp.LevelInfo, func(n mcp.Notification) { fmt.Fprint(logs, n.Params.Text("data")) }
	})
	c.expect("greet", "Hi ada", "Hi ada")
	expect.Equal(t, expect.Must(c.ReadResource(t.Context(), noteURI)).Contents[0].Text, "Nothing yet.")
	const odd = `{"n":9007199254740995,"x":1.50}`
	expect.Equal(t, string(expect.Must(c.Request(t.Context(), "echo/params", expect.Must(mcp.ParseObject([]byte(odd))))).Without("resultType", "_meta").JSON()), odd)

	steps := 0.0
	expect.Must(c.CallTool(client.WithProgress(t.Context(), func(p mcp.Progress) { steps++; expect.Equal(t, p.Progress, steps) }), "steps", nil))
	expect.Equal(t, steps, 20)
	testenv.Eventually(t, "the log message arrives", func() bool { return logs.String() == "done" })

	lists, contents := expect.Must(c.Listen(t.Context(), mcp.Subscription{Tools: true})), expect.Must(c.Listen(t.Context(), mcp.Subscription{URIs: []string{noteURI}}))
	defer lists.Close()
	defer contents.Close()
	c.expect("grow", "ok")
	hears(t, lists, mcp.NotifyToolsChanged)
	hears(t, contents, mcp.NotifyResourceUpdated)
	expect.Equal(t, c.has("grown"), true)

	ctx, cancel := context.WithCancel(t.Context())
	var calling sync.WaitGroup
	calling.Go(func() { _, _ = c.CallTool(ctx, "wait", nil) })
	noted("waiting")
	cancel()
	noted("stopped")
	calling.Wait()
}
