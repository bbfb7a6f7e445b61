package interop

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/lines"
	"github.com/kedge-mcp/kedge/internal/testenv"
	"github.com/kedge-mcp/kedge/mcp"
)

// The first users have the TypeScript client, and the rest have ours.
const users, typeScriptUsers = 200, 50

// plan is what every user does, in one session: each kind of call in turn.
var plan = struct {
	Kinds     []string       `json:"kinds"`
	Levels    []mcp.LogLevel `json:"levels"`
	MaxCalls  int            `json:"maxCalls"`
	PauseMs   int            `json:"pauseMs"`
	TimeoutMs int            `json:"timeoutMs"`
}{
	Kinds:    []string{"plain", "count", "progress", "ask", "log", "touch"},
	Levels:   []mcp.LogLevel{mcp.LevelDebug, mcp.LevelWarning},
	MaxCalls: 1000, PauseMs: 300, TimeoutMs: 45_000,
}

// An outcome is one call as its user saw it.
type outcome struct {
	User    int       `json:"user"`
	Kind    string    `json:"kind"`
	Tag     string    `json:"tag"`
	Start   time.Time `json:"start"`
	End     time.Time `json:"end"`
	Receipt receipt   `json:"receipt"`
	// Heard has the progress and log messages, and any update of another's resource.
	Heard []string `json:"heard"`
	Error string   `json:"error"`
	// AnswerLost says that the TypeScript client could not deliver the answer to
	// a question. Ours sends it again.
	AnswerLost bool `json:"answerLost"`
}

type receipt struct {
	Tag     string `json:"tag"`
	Session string `json:"session"`
	Answer  string `json:"answer"`
	Count   int    `json:"count"`
}

// A crowd is all the users, at work.
type crowd struct {
	stop func()

	mu       sync.Mutex
	outcomes [users][]outcome
}

func startCrowd(t *testing.T, url string) *crowd {
	c := new(crowd)
	var running sync.WaitGroup
	working, stop := context.WithCancel(context.Background())
	c.stop = func() { stop(); running.Wait() }
	t.Cleanup(c.stop)

	node := testenv.Node(t, "fault.js", url, strconv.Itoa(typeScriptUsers), string(must(jsonx.Marshal(plan))(t)))
	var stderr strings.Builder
	node.Stderr = &stderr
	stdin, stdout := must(node.StdinPipe())(t), must(node.StdoutPipe())(t)
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	context.AfterFunc(working, func() { _ = stdin.Close() })
	context.AfterFunc(t.Context(), func() { _ = node.Process.Kill() })
	running.Go(func() {
		reader := lines.NewReader(stdout, 1<<20)
		for line, err := reader.Next(); err == nil; line, err = reader.Next() {
			var o outcome
			if err := jsonx.Unmarshal(line, &o); err != nil {
				t.Errorf("fault.js printed %s: %v", line, err)
			}
			c.add(o)
		}
		if err := node.Wait(); err != nil {
			t.Errorf("fault.js: %v\n%s", err, &stderr)
		}
	})
	for id := typeScriptUsers; id < users; id++ {
		running.Go(func() {
			u := &user{id: id, uri: fmt.Sprint("fault://", id), updated: make(chan struct{}, 1)}
			if err := u.run(t.Context(), working, url, c.add); err != nil {
				t.Errorf("user %d: %v", id, err)
			}
		})
	}
	return c
}

func (c *crowd) add(o outcome) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outcomes[o.User] = append(c.outcomes[o.User], o)
}

// awaitRound returns once every user has begun and ended a call of each kind.
func (c *crowd) awaitRound(t *testing.T) {
	t.Helper()
	since := time.Now()
	for id := range users {
		testenv.Eventually(t, fmt.Sprintf("user %d has made a call of each kind", id), func() bool {
			c.mu.Lock()
			defer c.mu.Unlock()
			first := len(c.outcomes[id]) - len(plan.Kinds)
			return first >= 0 && c.outcomes[id][first].Start.After(since)
		})
	}
}

// A user does with our client what fault.js does with the TypeScript one.
type user struct {
	id        int
	uri       string
	updated   chan struct{}
	transport http.Transport

	mu    sync.Mutex
	heard []string
}

func (u *user) hear(text string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.heard = append(u.heard, text)
}

func (u *user) options() *client.Options {
	return &client.Options{
		Revision:   []string{"2025-11-25", "2025-06-18"}[u.id/2%2],
		LogLevel:   plan.Levels[u.id%len(plan.Levels)],
		HTTPClient: &http.Client{Transport: &u.transport},
		Logger:     slog.New(slog.DiscardHandler),
		OnNotify:   func(n mcp.Notification) { u.hear(n.Params.Text("data")) },
		Elicit: func(_ context.Context, p mcp.ElicitParams) (mcp.ElicitResult, error) {
			return mcp.ElicitResult{Action: "accept", Content: mcp.Object{{Name: "word", Value: jsonx.Quote("answer to " + p.Message)}}}, nil
		},
	}
}

// run makes calls until working ends. Ctx also cuts short the call under way.
func (u *user) run(ctx, working context.Context, url string, report func(outcome)) error {
	c, err := client.Dial(ctx, url, u.options())
	if err != nil {
		return err
	}
	var listening sync.WaitGroup
	defer listening.Wait()
	defer u.transport.CloseIdleConnections()
	defer c.Close()
	changes, err := c.Listen(ctx, mcp.Subscription{URIs: []string{u.uri}})
	if err != nil {
		return err
	}
	listening.Go(func() {
		for change, err := changes.Next(ctx); err == nil; change, err = changes.Next(ctx) {
			if change.URI != u.uri {
				u.hear(change.URI)
			}
			select {
			case u.updated <- struct{}{}:
			default:
			}
		}
	})
	for n := 0; n < plan.MaxCalls && working.Err() == nil; n++ {
		report(u.call(ctx, c, plan.Kinds[(u.id+n)%len(plan.Kinds)], fmt.Sprint(u.id, "/", n)))
		time.Sleep(time.Duration(plan.PauseMs) * time.Millisecond)
	}
	return nil
}

func (u *user) call(ctx context.Context, c *client.Client, kind, tag string) outcome {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(plan.TimeoutMs)*time.Millisecond)
	defer cancel()
	ctx = client.WithProgress(ctx, func(p mcp.Progress) { u.hear(p.Message) })
	select {
	case <-u.updated: // from before this call
	default:
	}
	o := outcome{User: u.id, Kind: kind, Tag: tag, Start: time.Now()}
	var err error
	o.Receipt, err = client.Call[receipt](ctx, c, "work", map[string]string{"kind": kind, "tag": tag, "uri": u.uri})
	if kind == "touch" && err == nil {
		select {
		case <-u.updated:
		case <-ctx.Done():
		}
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		o.Error = err.Error()
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	o.End, o.Heard, u.heard = time.Now(), u.heard, nil
	return o
}
