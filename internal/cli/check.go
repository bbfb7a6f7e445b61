package cli

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/check"
	"github.com/kedge-mcp/kedge/internal/check/page"
	"github.com/kedge-mcp/kedge/internal/check/probe"
	"github.com/kedge-mcp/kedge/internal/cli/input"
	"github.com/kedge-mcp/kedge/internal/config"
	"github.com/kedge-mcp/kedge/internal/phrase"
	"github.com/kedge-mcp/kedge/internal/portable"
)

type checkFlags struct {
	hosts, ignore []string
	html, call    string
	all           bool
	wait          time.Duration
}

func newCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [flags] (URL | FILE | --config FILE | -- COMMAND…)",
		Short: "Find what hosts will break on, and the cure",
		Long: `Find why a host shows no tools, before it does. This replays Copilot Studio's
handshake, and checks the protocol, the deployment, the steps to a sign-in and the
design of the tools. It calls no tool unless --call names one.

An error means that a host will break, and makes the exit status 1. Warnings and
advice do not.`,
		Example: `  kedge check https://mcp.example.com/mcp --html report.html
  kedge check --host copilot-studio -- npx -y @modelcontextprotocol/server-memory
  kedge check tools.json --ignore many-tools --ignore vague-description:ping
  kedge check http://127.0.0.1:8080/mcp --call search_records text=Lisbon`,
	}
	f, flags := new(checkFlags), cmd.Flags()
	flags.StringSliceVar(&f.hosts, "host", nil, "count only this `HOST` (repeatable):\n"+check.HostNames(check.Hosts))
	flags.StringSliceVar(&f.ignore, "ignore", nil, "silence the rule with this `ID`, or ID:TOOL for one tool (repeatable)")
	flags.BoolVar(&f.all, "all", false, "show every place of a finding, and not only the first three")
	flags.StringVar(&f.html, "html", "", "also write the report to `FILE`, as one page")
	flags.StringVar(&f.call, "call", "", "call this `TOOL`, with arguments as for kedge call; twice if it is read-only")
	flags.DurationVar(&f.wait, "wait", probe.DefaultWait, "how long to wait for one reply")
	return catalogCommand(cmd, f.run)
}

func (f *checkFlags) run(t *catalogTarget, words []string) error {
	opts := check.Options{Ignore: f.ignore, Source: t.asSource()}
	for _, h := range f.hosts {
		opts.Hosts = append(opts.Hosts, portable.Host(strings.ToLower(h)))
	}
	target := probe.Target{Wait: f.wait, SkipCopilot: opts.Hosts != nil && !slices.Contains(opts.Hosts, portable.CopilotStudio)}
	switch err := opts.Validate(); {
	case err != nil:
		return usageError{err}
	case f.wait <= 0:
		return usagef("--wait must be positive")
	case f.call == "" && len(words) > 0:
		return usagef("check takes one server or file; arguments go with --call")
	case f.call != "" && (t.saved != "" || t.config != nil || target.SkipCopilot):
		return usagef("--call is made as Copilot Studio, and needs a URL or a command")
	case f.call != "":
		arguments, err := input.ParseArguments(words, os.Stdin)
		if err != nil {
			return usageError{err}
		}
		target.Call = &probe.Call{Tool: f.call, Arguments: arguments.Typed}
	}
	evidence, err := t.gather(target)
	if err != nil {
		return err
	}
	report := check.Run(evidence, opts)
	if err := f.write(t, report); err != nil || report.Count(check.Error) == 0 {
		return err
	}
	return errors.New("the check found " + phrase.Count(report.Count(check.Error), "error"))
}

func (f *checkFlags) write(t *catalogTarget, report *check.Report) error {
	out := stdout()
	if !t.json {
		printReport(out, t.title(), report, f.all)
	} else if err := out.JSON(report); err != nil {
		return err
	}
	if err := out.Flush(); err != nil || f.html == "" {
		return err
	}
	var html bytes.Buffer
	if err := page.Write(&html, t.title(), report); err != nil {
		return err
	}
	return os.WriteFile(f.html, html.Bytes(), 0o666)
}

// gather finds out all that it can of t.
func (t *catalogTarget) gather(target probe.Target) (_ *probe.Evidence, err error) {
	if t.saved != "" {
		c, err := t.load()
		return probe.Saved(c), err
	}
	ctx, cancel := t.bounded()
	defer cancel()
	if t.config != nil {
		s, err := t.serveConfigured(ctx)
		if err != nil {
			return nil, err
		}
		e, err := probe.Handler(ctx, s, t.asker())
		return e, errors.Join(err, s.Close())
	}
	target.URL, target.Connect, t.capabilities = t.url, t.connect, &everyCapability
	target.Options = client.Options{Info: self(), Logger: slog.New(slog.DiscardHandler)}
	if t.trace {
		c := &conversation{target: &t.target, start: time.Now(), status: stderr()}
		target.Options.Trace, target.Options.Logger = c.traceFrame, c.logger()
	}
	if err := t.configure(&target.Options); err != nil {
		return nil, err
	}
	return probe.Run(ctx, target)
}

// title names t by the parts that hold no secret.
func (t *catalogTarget) title() string {
	switch {
	case t.url != "":
		return shown(t.url)
	case t.command != nil:
		return filepath.Base(t.command[0])
	case t.config != nil:
		return filepath.Base(t.config.Path)
	}
	return filepath.Base(t.saved)
}

func (t *catalogTarget) asSource() check.Source {
	switch {
	case t.url != "":
		return check.Source{URL: shown(t.url)}
	case t.config != nil:
		return check.Source{Locate: func(tool string) (string, string) { return locate(t.config.Sources, tool) }}
	}
	return check.Source{}
}

// locate undoes the renaming of a tool. Of prefixes that fit, the longest is meant.
func locate(sources []config.Source, tool string) (source, name string) {
	for _, s := range sources {
		for own, rule := range s.Tools {
			if rule.Name == tool {
				return s.Name, own
			}
		}
		if own, ok := strings.CutPrefix(tool, s.Prefix); ok && (source == "" || len(own) < len(name)) {
			source, name = s.Name, own
		}
	}
	return source, name
}
