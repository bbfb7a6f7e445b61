package cli

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kedge-mcp/kedge/internal/config"
	"github.com/kedge-mcp/kedge/internal/sqlsource"
	"github.com/kedge-mcp/kedge/internal/upstream"
)

const whatToServe = "--db FILE for a SQLite database or --db URL for PostgreSQL, --demo for a sample, --files DIR for documents, a server's command after --, --upstream URL, or --config FILE"

// sourceFlags choose what to serve, and how to present it.
type sourceFlags struct {
	// backend, env and headers describe a single source, in place of config.
	backend      config.Backend
	env, headers []string
	config       string
	// choosing are those flags, which the file cannot set.
	choosing *pflag.FlagSet

	isolation, revision, lock string
	search, portable          bool

	observe observeFlags

	// file is what the flags or --config came to, and id is the same whenever
	// the same thing is served, from any directory.
	file *config.File
	id   string
	// strangers says that remote callers cannot be told apart.
	strangers bool
}

func (f *sourceFlags) register(flags *pflag.FlagSet) {
	f.choosing = pflag.NewFlagSet("source", pflag.ContinueOnError)
	f.choosing.SortFlags = false
	f.choosing.BoolVar(&f.backend.Demo, "demo", false, "serve the built-in sample sales database")
	f.choosing.StringVar(&f.backend.DB, "db", "", "serve the SQLite database in `FILE`, or PostgreSQL at a postgres:// URL")
	f.choosing.StringVar(&f.backend.Files, "files", "", "serve the documents and prompts in the folder `DIR`")
	f.choosing.StringVar(&f.backend.URL, "upstream", "", "serve the MCP server at this `URL`")
	f.choosing.StringArrayVar(&f.headers, "upstream-header", nil, "send it this `HEADER`, written 'Name: value' (repeatable)")
	f.choosing.StringArrayVar(&f.env, "env", nil, "give the command this `VARIABLE`: a NAME from this environment,\nor NAME=value (repeatable)")
	f.choosing.StringVar(&f.config, "config", "", "serve what is in `FILE`: a kedge.yaml, or the JSON file of Claude,\nCursor or VS Code")
	flags.AddFlagSet(f.choosing)
	flags.StringVar(&f.isolation, "isolation", "", "`WHO` shares a server's process or session: user, session or shared\n(default user)")
	flags.StringVar(&f.revision, "upstream-revision", "", "speak to servers in the revision of this `DATE` (default each caller's era)")
	flags.StringVar(&f.lock, "lock", "", "hold back whatever is not as in this `FILE`, from kedge lock")
	flags.BoolVar(&f.search, "search", false, "list a search for tools in place of the tools")
	flags.BoolVar(&f.portable, "portable", false, "repair schemas for every host, and not only for Copilot Studio")
}

// choose works out what to serve, and sets the flags that the file stands in for.
func (f *sourceFlags) choose(cmd *cobra.Command, args []string) (err error) {
	switch dash := cmd.ArgsLenAtDash(); {
	case dash == len(args):
		return usagef("give the server's command after --")
	case dash != 0 && len(args) > 0:
		return usagef("serve takes only flags; give %s", whatToServe)
	case dash == 0:
		f.backend.Command = args
	}
	kinds := len(f.backend.Kinds())
	if f.config != "" {
		kinds++
	}
	switch {
	case kinds == 0:
		return usagef("say what to serve: %s", whatToServe)
	case kinds > 1:
		return usagef("give one thing to serve; for several, list them in a file for --config")
	case f.env != nil && f.backend.Command == nil:
		return usagef("--env is for a command after --")
	case f.headers != nil && f.backend.URL == "":
		return usagef("--upstream-header is for --upstream")
	case f.config == "":
		err = f.fromFlags()
	default:
		if f.file, err = config.Load(f.config); err == nil {
			f.id, err = f.file.Path, applySettings(f.file, cmd.Flags(), f.choosing)
		}
	}
	if err != nil {
		return err
	}
	if err := (&config.Backend{Isolation: upstream.Isolation(f.isolation), Revision: f.revision}).Validate(); err != nil {
		return usageError{err}
	}
	return nil
}

func (f *sourceFlags) fromFlags() (err error) {
	b := &f.backend
	b.Env, b.Headers = map[string]string{}, map[string]string{}
	for _, variable := range f.env {
		name, value, given := strings.Cut(variable, "=")
		if !given {
			if value, given = os.LookupEnv(name); !given {
				return usagef("--env %s: that variable is not set", name)
			}
		}
		b.Env[name] = value
	}
	if err := addHeaders("--upstream-header", f.headers, func(name, value string) { b.Headers[name] = value }); err != nil {
		return err
	}
	if err := b.Validate(); err != nil {
		return usageError{err}
	}
	name := b.Kinds()[0]
	switch f.id = name; {
	case b.DB != "":
		f.id, err = sqlsource.Identify(b.DB)
	case b.Files != "":
		f.id, err = filepath.Abs(b.Files)
		name = filepath.Base(f.id)
	case b.Command != nil:
		name = filepath.Base(b.Command[0])
		f.id = strings.Join(b.Command, "\x00") + "/" + name
	case b.URL != "":
		u, _ := url.Parse(b.URL) // it has been validated
		name, f.id = u.Hostname(), b.URL+"/upstream"
	}
	f.file = &config.File{Sources: []config.Source{{Name: name, Backend: *b}}}
	return err
}

// withDefaults applies the flags to a server that does not say otherwise.
func (f *sourceFlags) withDefaults(b config.Backend) config.Backend {
	if b.IsUpstream() {
		b.Isolation, b.Revision = cmp.Or(b.Isolation, upstream.Isolation(f.isolation)), cmp.Or(b.Revision, f.revision)
	}
	return b
}

// checkIsolation keeps strangers from sharing a process by accident.
func (f *sourceFlags) checkIsolation(file *config.File) error {
	for _, s := range file.Sources {
		if f.strangers && s.Command != nil && f.withDefaults(s.Backend).Isolation == "" {
			return usageError{fmt.Errorf("with one API key or none, remote callers cannot be told apart, so all would share one process of %s and its state. Choose one:\n"+
				"  --isolation session   a process for each session\n"+
				"  --isolation shared    one for everybody", s.Name)}
		}
	}
	return nil
}
