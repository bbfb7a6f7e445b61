// Package caller is what the measured clients share: their flags, and the loop
// that calls a tool and checks its result.
package caller

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/app"
	"github.com/kedge-mcp/kedge/bench/internal/child"
	"github.com/kedge-mcp/kedge/bench/internal/load"
)

// Flags say which server to call, and with what.
type Flags struct {
	// URL is the server's, or "" if Command starts it.
	URL     string
	Command []string
	// TextSize is the bytes of text in a call, or 0 for a greeting.
	TextSize int
}

// ParseFlags parses the command line.
func ParseFlags() Flags {
	var f Flags
	flag.StringVar(&f.URL, "url", "", "the server; without it, the arguments are its command")
	flag.IntVar(&f.TextSize, "text", 0, "send this many bytes of text, not a greeting")
	flag.Parse()
	f.Command = flag.Args()
	return f
}

// HTTPClient keeps a connection for every call in flight. The default client
// keeps two, and would charge a library for dialling the rest again and again.
func HTTPClient() *http.Client {
	return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: load.InFlight}}
}

// CallTool calls a tool and returns the text of its result.
type CallTool func(ctx context.Context, name string, arguments any) (string, error)

// Serve calls whenever the harness says so, until it hangs up.
func (f Flags) Serve(call CallTool) {
	text := app.Prose(f.TextSize)
	child.Obey(child.Orders{child.Run: func(duration string) (string, error) {
		d, err := time.ParseDuration(duration)
		if err != nil {
			return "", err
		}
		ctx, cancel := context.WithTimeout(context.Background(), d+time.Minute)
		defer cancel()
		sample, err := load.Repeat(func(int) error { return once(ctx, call, text) })(d)
		return string(load.Encode(sample)), err
	}})
}

func once(ctx context.Context, call CallTool, text string) error {
	serial := string(load.NextSerial(nil))
	tool, arguments, head := app.TitleTool.Name, any(app.Document{Title: serial, Text: text}), serial+"\n"
	if text == "" {
		person := app.Person{Name: "Customer " + serial}
		tool, arguments, head = app.GreetTool.Name, person, app.Greet(person)
	}
	got, err := call(ctx, tool, arguments)
	if rest, ok := strings.CutPrefix(got, head); err == nil && (!ok || rest != text) {
		return fmt.Errorf("wrong result of call %s: %.200q", serial, got)
	}
	return err
}
