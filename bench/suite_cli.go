package main

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/kedge-mcp/kedge/bench/internal/app"
	"github.com/kedge-mcp/kedge/bench/internal/load"
	"github.com/kedge-mcp/kedge/bench/internal/report"
)

// inspector is the rival command-line client, an npm package under cli/.
const inspector = "inspector"

const startUp = 30 * time.Millisecond

// theURL stands in a command's arguments for that of Kedge's server.
const theURL = "URL"

// cliSuite times commands from the start of their process.
func cliSuite() suite {
	return suite{"cli", []workload{
		{"version", command{"`kedge version`", []string{"version"}, []string{"--version"}, "."}.run},
		{"list", command{"`kedge list URL`", []string{"list", theURL}, []string{theURL, "--protocol-era", "modern", "--method", "tools/list"}, app.GreetTool.Name}.run},
		{"call", command{
			"`kedge call URL greet name=Ada`", []string{"call", theURL, app.GreetTool.Name, "name=Ada"},
			[]string{theURL, "--protocol-era", "modern", "--method", "tools/call", "--tool-name", app.GreetTool.Name, "--tool-arg", "name=Ada"}, app.Greet(app.Person{Name: "Ada"}),
		}.run},
		{"demo", serveDemo},
	}}
}

// A command has arguments for each program.
type command struct {
	title            string
	kedge, inspector []string
	// want must be in its output.
	want string
}

func (c command) run(b *bench) error {
	s, err := b.serve(b.lab.Other, kedge, 0)
	if err != nil {
		return err
	}
	return b.timeStarts(c.title, dbHub, func(name string) (time.Duration, error) {
		argv, err := c.argv(b, name)
		if err != nil {
			return 0, err
		}
		if i := slices.Index(argv, theURL); i >= 0 {
			argv[i] = s.url()
		}
		cmd := b.lab.Command(b.lab.Measured, argv[0], argv[1:]...)
		home := filepath.Join(b.lab.Dir, "home") // not the settings or the credentials of whoever runs this
		cmd.Env = append(cmd.Env, "HOME="+home, "XDG_STATE_HOME="+home, "MCP_INSPECTOR_SECRET_STORE=memory")
		began := time.Now()
		out, err := cmd.Output()
		if err == nil && !bytes.Contains(out, []byte(c.want)) {
			err = fmt.Errorf("want %q in %.400q", c.want, out)
		}
		return time.Since(began), err
	})
}

func (c command) argv(b *bench, name string) ([]string, error) {
	if name == kedge {
		binary, err := b.lab.BuildKedge()
		return append([]string{binary}, c.kedge...), err
	}
	program, err := npmProgram("cli", ".bin/mcp-inspector")
	return append([]string{"node", program, "--cli"}, c.inspector...), err
}

func serveDemo(b *bench) error {
	return b.timeStarts("`kedge serve --demo`, to a query's answer", inspector, func(name string) (time.Duration, error) {
		defer b.scope()()
		began := time.Now() // only the warm-up builds anything
		s, err := b.serveForeign(1, func(address string) ([]string, error) {
			if name == kedge {
				return b.kedgeServe(address, "--demo")
			}
			return dbHubCommand(address, "--demo")
		})
		if err == nil {
			_, _, err = s.read(sqlCall(name, "SELECT 4700 + 11 AS answer"), "4711")
		}
		return time.Since(began), err
	})
}

// timeStarts has each contender, but the absent one, start once a turn.
func (b *bench) timeStarts(title, absent string, once func(name string) (time.Duration, error)) error {
	c := contest{title: "The command line, from the start of the process", rivals: []string{inspector, dbHub}, figure: timePerCall}
	all, err := b.enter(c, title, 0, []string{absent}, func(name string) (*subject, error) {
		return &subject{source: func(time.Duration) (load.Sample, error) {
			took, err := once(name)
			return load.Sample{Calls: 1, Elapsed: took, P99: took}, err
		}}, nil
	})
	if all[kedge] != nil {
		took := report.Median(all[kedge], timePerCall.of)
		b.judge(title, "under "+startUp.String(), report.Seconds(took), took < startUp.Seconds())
	}
	return err
}
