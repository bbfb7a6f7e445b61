package interop

import (
	"context"
	"os/exec"
	"reflect"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge/internal/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The newest revision of each era.
const (
	handshake = "2025-11-25"
	stateless = "2026-07-28"
)

const watchedURI = "test://watched-resource"

// A tour is what a client sees when it uses every feature once.
type tour struct {
	Revision string `json:"revision"`
	// Text comes from a plain tool, and Sum from structured content.
	Text string `json:"text"`
	Sum  int    `json:"sum"`
	// Failure is the text of a tool error.
	Failure  string    `json:"failure"`
	Progress []float64 `json:"progress"`
	// Question is what the user was asked, and Answer what the tool made of the reply.
	Question string `json:"question"`
	Answer   string `json:"answer"`
	Resource string `json:"resource"`
	// Record is read through a template.
	Record string `json:"record"`
	Prompt string `json:"prompt"`
	// NewTool describes the tool that is listed once the list is said to have changed.
	NewTool string `json:"newTool"`
	// Updated is the resource that a subscriber heard of.
	Updated string `json:"updated"`
}

func (got tour) check(t *testing.T, revision string) {
	t.Helper()
	want := tour{
		Revision: revision,
		Text:     "This is a simple text response for testing.",
		Sum:      42,
		Failure:  "this tool always fails",
		Progress: []float64{0, 50, 100},
		Question: "Who are you?",
		Answer:   "User response: Zoë <zoe@example.com>",
		Resource: "This is the content of the static text resource.",
		Record:   `{"id":"7","data":"Data for ID: 7"}`,
		Prompt:   "Prompt with arguments: arg1='fore', arg2='aft'",
		NewTool:  "This is edition 1.",
		Updated:  watchedURI,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the client saw\n%+v\nwant\n%+v", got, want)
	}
}

// The arguments and the answer that every client gives.
var (
	addends  = map[string]int{"a": 40, "b": 2}
	question = map[string]string{"message": "Who are you?"}
	account  = map[string]any{"username": "Zoë", "email": "zoe@example.com"}
	words    = map[string]string{"arg1": "fore", "arg2": "aft"}
)

// eachWay runs test in both eras over both transports.
func eachWay(t *testing.T, test func(t *testing.T, revision, transport string)) {
	for _, revision := range []string{handshake, stateless} {
		for _, transport := range []string{"stdio", "http"} {
			t.Run(revision+"/"+transport, func(t *testing.T) { test(t, revision, transport) })
		}
	}
}

// kedgeServer returns the command that serves the tour over stdio.
func kedgeServer(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	return exec.Command(testenv.Binary(t, "conformance/server"), args...)
}

// kedgeURL starts a server for the tour over HTTP.
func kedgeURL(t *testing.T) string {
	t.Helper()
	return testenv.Serve(t, kedgeServer(t, "-http", "127.0.0.1:0")).URL
}

// patience bounds a tour, so that a lost message fails the test and does not hang it.
func patience(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// await returns the next value from c.
func await[T any](ctx context.Context, t *testing.T, what string, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-ctx.Done():
		t.Fatalf("%s never came", what)
		panic("unreachable")
	}
}

// must takes a call's two results, and then the test to end if it failed.
func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// An inbox holds what a server sent a client besides results.
type inbox struct {
	progress           chan float64
	questions, updated chan string
	toolsChanged       chan struct{}
}

func newInbox() inbox {
	const room = 64 // far more than a tour sends, so no handler blocks
	return inbox{make(chan float64, room), make(chan string, room), make(chan string, room), make(chan struct{}, room)}
}
