package cli

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/mcp"
)

const targetHelp = `

The server is a URL, given first, or a command, given last after --. A URL is sent
the API key or token in KEDGE_TOKEN if that is set, or else what kedge login kept.`

// A target is the server that a command talks to, and how.
type target struct {
	url     string
	command []string

	json, trace bool
	revision    string
	headers     []string
	timeout     time.Duration
	// capabilities, if set, are declared in place of those of the terminal.
	capabilities *mcp.ClientCapabilities
	// sentTokenVar says that the credentials came from the environment.
	sentTokenVar bool
}

const defaultTimeout = 5 * time.Minute

// clientCommand gives cmd the flags that every client command has. Run gets the
// words that remain once the server is named.
func clientCommand(cmd *cobra.Command, timeout time.Duration, run func(t *target, words []string) error) *cobra.Command {
	t := new(target)
	t.register(cmd, timeout)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		words, err := t.name(args, cmd.ArgsLenAtDash())
		if err != nil {
			return err
		}
		return run(t, words)
	}
	return cmd
}

func (t *target) register(cmd *cobra.Command, timeout time.Duration) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&t.json, "json", false, "print JSON, for scripts")
	flags.BoolVar(&t.trace, "trace", false, "show every message on standard error, with its direction and time")
	flags.StringVar(&t.revision, "revision", "", "speak the protocol revision of this `DATE` (default the newest that the server has)")
	flags.StringArrayVarP(&t.headers, "header", "H", nil, "send this `HEADER`, written 'Name: value' (repeatable)")
	flags.DurationVar(&t.timeout, "timeout", timeout, "stop after this long, not counting your answers to questions; 0 for never")
	cmd.Long += targetHelp
	cmd.DisableFlagsInUseLine = true
}

// name takes the server from args, of which those from dash on came after --.
func (t *target) name(args []string, dash int) (rest []string, err error) {
	switch {
	case dash == len(args):
		return nil, usagef("give the server's command after --")
	case dash >= 0 && len(t.headers) > 0:
		return nil, usagef("--header is for a URL, and does not go with a command")
	case dash >= 0:
		t.command = args[dash:]
		return args[:dash], nil
	case len(args) == 0:
		return nil, usagef("name a server: a URL such as http://127.0.0.1:8080/mcp, or a command after --")
	}
	// The word is not quoted back, since a URL may hold a secret.
	if !isServerURL(args[0]) {
		return nil, usagef("the first argument must be the server's URL, with its http:// or https://; or give a command after --")
	}
	t.url = args[0]
	return args[1:], nil
}

func isServerURL(word string) bool { return authmeta.WebURL(word) != nil }

// configure applies the flags that decide what is sent.
func (t *target) configure(opts *client.Options) error {
	if t.timeout < 0 {
		return usagef("--timeout cannot be negative")
	}
	if opts.Revision = t.revision; t.revision != "" && !slices.Contains(client.Revisions(), t.revision) {
		return usagef("--revision must be one of %v", client.Revisions())
	}
	opts.Header, opts.Capabilities = http.Header{}, t.capabilities
	if err := addHeaders("--header", t.headers, opts.Header.Add); err != nil {
		return err
	}
	return t.authorize(opts)
}

// bounded returns a context that ends at a signal or at --timeout.
func (t *target) bounded() (context.Context, context.CancelFunc) {
	if t.timeout <= 0 {
		return context.WithCancel(untilSignal())
	}
	return context.WithTimeoutCause(untilSignal(), t.timeout, t.timedOut())
}

func (t *target) timedOut() error { return fmt.Errorf("timed out after %s (--timeout)", t.timeout) }

func addHeaders(flag string, headers []string, add func(name, value string)) error {
	for _, header := range headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok || name == "" || strings.ContainsAny(name, " =") || strings.ContainsAny(header, "\r\n") {
			return usagef("write %s as 'Name: value', on one line", flag) // the value may be a secret
		}
		add(name, strings.TrimSpace(value))
	}
	return nil
}

func (t *target) connect(ctx context.Context, opts *client.Options) (*client.Client, error) {
	if t.command != nil {
		cmd := exec.Command(t.command[0], t.command[1:]...)
		// Keys, tokens and URLs with passwords come in these, and none is meant for the server.
		cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool { return strings.HasPrefix(strings.ToUpper(variable), "KEDGE_") })
		return client.Spawn(ctx, cmd, opts)
	}
	return client.Dial(ctx, t.url, opts)
}
