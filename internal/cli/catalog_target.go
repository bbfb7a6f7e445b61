package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/config"
	"github.com/kedge-mcp/kedge/mcp"
)

const catalogTargetHelp = `
In place of a server, give a saved tools/list result or a lock file, or --config
for what kedge serve would offer.`

// A catalogTarget is where a command gets a catalogue: a server, a saved file or
// a configuration.
type catalogTarget struct {
	target
	saved  string
	config *config.File
}

// everyCapability is declared when asking for a catalogue, since some servers
// list a tool only to clients that can answer its questions.
var everyCapability = mcp.ClientCapabilities{
	Elicitation: &mcp.ElicitationCapability{Form: &struct{}{}, URL: &struct{}{}},
	Sampling:    &mcp.SamplingCapability{Context: &struct{}{}, Tools: &struct{}{}},
	Roots:       &mcp.ListCapability{},
}

// catalogCommand is [clientCommand] for a command that needs only a catalogue.
func catalogCommand(cmd *cobra.Command, run func(t *catalogTarget, words []string) error) *cobra.Command {
	t := new(catalogTarget)
	path := cmd.Flags().String("config", "", "take the catalogue that kedge serve would make of this `FILE`")
	t.register(cmd, defaultTimeout)
	cmd.Long += catalogTargetHelp
	cmd.RunE = func(cmd *cobra.Command, words []string) (err error) {
		switch dash := cmd.ArgsLenAtDash(); {
		case *path != "" && dash >= 0:
			return usagef("give --config or a command, not both")
		case *path != "":
			t.config, err = config.Load(*path)
		case dash < 0 && len(words) > 0 && !isServerURL(words[0]):
			t.saved, words = words[0], words[1:]
		default:
			words, err = t.name(words, dash)
		}
		if err != nil {
			return err
		}
		return run(t, words)
	}
	return cmd
}

// load returns the catalogue. It calls no tool.
func (t *catalogTarget) load() (c *catalog.Catalog, err error) {
	switch {
	case t.saved != "":
		if c, err = readCatalog(t.saved); errors.Is(err, fs.ErrNotExist) { // the word may be a mistyped URL, with a secret
			return nil, usagef("the first argument is neither a file nor a URL with its http:// or https://; a command goes after --")
		}
		return c, err
	case t.config != nil:
		return t.loadConfigured()
	}
	t.capabilities = &everyCapability
	err = t.converse(func(ctx context.Context, talk *conversation) (err error) {
		c, err = catalog.Fetch(ctx, talk.client, t.asker())
		return err
	})
	return c, err
}

// asker is the sender of the requests for a catalogue.
func (t *catalogTarget) asker() mcp.Request {
	like := mcp.Request{Local: true, Client: mcp.Client{
		Info: self(), Capabilities: everyCapability, Revision: t.revision,
	}}
	if t.config != nil && t.revision == "" {
		like.Client.Revision = client.Revisions()[0]
	}
	return like
}

// serveConfigured starts what kedge serve would, less any lock.
func (t *catalogTarget) serveConfigured(ctx context.Context) (*served, error) {
	flags := &sourceFlags{config: t.config.Path, file: t.config, revision: t.config.Setting("upstream-revision")}
	flags.search, _ = strconv.ParseBool(t.config.Setting("search")) // serve reports what is neither
	flags.portable, _ = strconv.ParseBool(t.config.Setting("portable"))
	s := &served{complete: true, sourceFlags: flags}
	return s, s.start(ctx)
}

// loadConfigured asks the gateway itself, before any search or repair.
func (t *catalogTarget) loadConfigured() (_ *catalog.Catalog, err error) {
	ctx, cancel := t.bounded()
	defer cancel()
	s, err := t.serveConfigured(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	return catalog.Fetch(ctx, s.gateway, t.asker())
}

func readCatalog(path string) (*catalog.Catalog, error) {
	text, err := config.ReadText(path)
	if err != nil {
		return nil, err
	}
	c, err := catalog.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}
