// Package caller is what the measured clients share: their flags, and the loop
// that uses a feature.
package caller

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/app"
	"github.com/kedge-mcp/kedge/bench/internal/child"
	"github.com/kedge-mcp/kedge/bench/internal/feature"
	"github.com/kedge-mcp/kedge/bench/internal/load"
)

// A Caller says which server to call, and with what.
type Caller struct {
	// URL is the server's, or "" if Command starts it.
	URL      string
	Command  []string
	Revision string
	// Answers fill in the server's form. They are nil if it will ask nothing.
	Answers map[string]any

	feature  feature.Feature
	inFlight int
	reports  atomic.Int64
}

// FromFlags parses the command line.
func FromFlags() *Caller {
	c := new(Caller)
	flag.StringVar(&c.URL, "url", "", "the server; without it, the arguments are its command")
	flag.StringVar(&c.Revision, "revision", load.StatelessRevision, "the revision to speak")
	flag.IntVar(&c.inFlight, "in-flight", load.InFlight, "how many calls to keep open")
	name := flag.String("feature", "small", "what to do")
	flag.Parse()
	c.Command, c.feature = flag.Args(), feature.Named(*name)
	if c.feature.Call().Question != nil {
		c.Answers = app.NewSize(c.feature.Large).Answers
	}
	return c
}

// HTTPClient keeps a connection for every call in flight, and for its answer. The
// default client keeps two, and would charge a library for dialling the rest again and again.
func (c *Caller) HTTPClient() *http.Client {
	return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2 * c.inFlight}}
}

// Progressed counts one report of progress.
func (c *Caller) Progressed() { c.reports.Add(1) }

// Serve calls whenever the harness says so, until it hangs up. The revision is
// the one that the client has agreed on.
func (c *Caller) Serve(client feature.Client, revision string) {
	if revision != c.Revision {
		log.Fatalf("the client chose revision %s", revision)
	}
	use, steps := c.feature.Use(), c.feature.Call().Progress
	child.Obey(child.Running(func(d time.Duration) (load.Sample, error) {
		ctx, cancel := context.WithTimeout(context.Background(), d+time.Minute)
		defer cancel()
		sample, err := load.Repeat(c.inFlight, func(int) error { return use(ctx, client, string(load.NextSerial(nil))) })(d)
		// A library may hand over a call's reports after its result.
		for due := int64(sample.Calls * steps); err == nil && !c.reports.CompareAndSwap(due, 0); time.Sleep(time.Millisecond) {
			if ctx.Err() != nil {
				err = fmt.Errorf("got %d reports of progress, want %d", c.reports.Load(), due)
			}
		}
		return sample, err
	}))
}

// ServeBare is Serve with no library.
func (c *Caller) ServeBare() error {
	pool, call := load.Post(c.HTTPClient(), c.URL, c.inFlight), c.feature.Call()
	if c.Revision == load.SessionRevision {
		if err := pool.Handshake(call); err != nil {
			return err
		}
	}
	child.Obey(child.Running(pool.Repeat(call)))
	return nil
}
