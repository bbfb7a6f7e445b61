package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kedge-mcp/kedge/bench/internal/app"
	"github.com/kedge-mcp/kedge/bench/internal/load"
)

// serverSuite finds what one call costs each server.
func serverSuite() suite {
	return suite{"server", []workload{
		{"small", serverLoad{title: "Small typed call", call: smallCall(), lead: 3.5}.run},
		{"session", serverLoad{title: "Small typed call on a 2025-11-25 session", call: smallCall(), sessions: true, lead: 2.5}.run},
		{"order", serverLoad{title: "A 20-line nested order in and out", call: orderCall(), lead: 3.5}.run},
		{"large", serverLoad{title: "256 KB of text in and out", call: largeCall(), lead: 8}.run},
		{"list", serverLoad{title: "tools/list, 100 tools", call: listCall(), catalog: app.Tools, lead: 25}.run},
		{"stdio", serverLoad{title: "Small typed call, stdio", call: smallCall(), stdio: true, lead: 4}.run},
		{"resource", serverLoad{title: "A resource of 4 KB", call: readCall(app.HandbookURI, app.Handbook)}.run},
		{"template", serverLoad{title: "One template among 1,000", call: templateCall(), catalog: app.Templates}.run},
		{"prompt", serverLoad{title: "A prompt", call: promptCall()}.run},
		{"completion", serverLoad{title: "Completion of an argument", call: completionCall()}.run},
		{"progress", serverLoad{title: "A call with 10 progress notifications", call: progressCall()}.run},
		{"question", serverLoad{title: "A call with a question (two requests)", call: questionCall()}.run},
	}}
}

// A serverLoad is one call, repeated. By default it is over HTTP, in the
// stateless era, to the basic catalogue.
type serverLoad struct {
	title           string
	call            load.Call
	catalog         string
	sessions, stdio bool
	// lead is the factor by which Kedge should be cheaper than mcp-go, or 0.
	lead float64
}

func (l serverLoad) run(b *bench) error {
	names := servers
	if l.stdio || l.call.Progress > 0 || l.call.Question != nil {
		names = libraries // the bare handler has one reply to an HTTP request, and no more
	}
	title := "Server: " + l.title
	all, err := b.compare(title, b.among(names...), func(name string) (cost, error) {
		switch {
		case l.stdio:
			return l.overStdio(b, name)
		case name == bare:
			reply := filepath.Join(b.lab.Dir, "reply.json")
			if err := os.WriteFile(reply, l.call.Reply(), 0o600); err != nil {
				return cost{}, err
			}
			return l.overHTTP(b, name, name, "-reply", reply)
		}
		return l.overHTTP(b, name, name)
	})
	if l.lead > 0 {
		b.judgeLead(title, all, mcpGo, l.lead)
	}
	return err
}

// overHTTP measures the program in cmd/PROGRAM-server, which stands for a contender.
func (l serverLoad) overHTTP(b *bench, contender, program string, args ...string) (cost, error) {
	args = append(args, "-catalog", cmp.Or(l.catalog, app.Basic),
		fmt.Sprint("-sessions=", l.sessions), fmt.Sprint("-streams=", l.call.Progress > 0))
	s, err := b.serve(b.lab.Measured, program, args...)
	if err != nil {
		return cost{}, err
	}
	defer s.stop()
	if l.sessions {
		if err := s.Handshake(); err != nil {
			return cost{}, err
		}
	}
	return b.measure(contender, s.Process, s.Repeat(l.call))
}

func (l serverLoad) overStdio(b *bench, name string) (cost, error) {
	p, err := b.lab.Start(b.lab.Measured, name+"-server", "-stdio")
	if err != nil {
		return cost{}, err
	}
	defer p.Stop()
	return b.measure(name, p, load.Pipe(p.Stdin, p.Stdout, l.call))
}
