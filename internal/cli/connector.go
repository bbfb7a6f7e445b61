package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/kedge-mcp/kedge/auth/oauth"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/connector"
	"github.com/kedge-mcp/kedge/internal/display"
	"github.com/kedge-mcp/kedge/mcp"
)

// connectorCommand is the connector command. Its flags go straight into the connector.
type connectorCommand struct {
	connector.Connector
	publicURL, out string
	force          bool
}

// A connectorReport is what the command prints.
type connectorReport struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	URL         string         `json:"url"`
	Auth        connector.Kind `json:"auth"`
	Scopes      []string       `json:"scopes"`
	Files       [2]string      `json:"files"`
	Notes       []string       `json:"notes"`
	Command     string         `json:"command"`
	Steps       []string       `json:"steps"`
}

func newConnector() *cobra.Command {
	var c connectorCommand
	cmd := &cobra.Command{
		Use:   "connector [flags] [URL] [-- COMMAND…]",
		Short: "Write the Power Platform connector for a server",
		Long: `Write the custom connector through which Copilot Studio reaches a server, and print
the steps that remain. The name, the description and the way to sign in come from
the server unless flags give them. No secret is written.`,
		Example: `  kedge connector https://mcp.example.com/mcp
  kedge connector http://127.0.0.1:8080/mcp --public-url https://mcp.example.com/mcp --out sales`,
	}
	flags := cmd.Flags()
	flags.StringVar(&c.publicURL, "public-url", "", "the `URL` at which Power Platform reaches the server (default the server's)")
	flags.StringVar(&c.out, "out", "connector", "write the two files in `DIR`")
	flags.BoolVar(&c.force, "force", false, "replace files that say something else")
	flags.StringVar(&c.Name, "name", "", "the connector's `NAME`")
	flags.StringVar(&c.Description, "description", "", "the `TEXT` by which an agent decides to use the server")
	flags.StringVar((*string)(&c.Auth.Kind), "auth", "", "the `KIND` of sign-in: none, api-key, oauth or entra")
	flags.StringVar(&c.Auth.KeyHeader, "key-header", "", "the `NAME` of the header for an API key (default X-API-Key)")
	flags.StringVar(&c.Auth.Issuer, "issuer", "", "sign in at the OAuth provider with this `URL`")
	flags.StringVar(&c.Auth.ClientID, "client-id", "", "the `ID` under which the connector is registered there")
	flags.StringArrayVar(&c.Auth.Scopes, "scope", nil, "ask for this `SCOPE`, in place of those that the server names (repeatable)")
	return clientCommand(cmd, defaultTimeout, func(t *target, words []string) error {
		if err := c.check(t, words); err != nil {
			return err
		}
		return c.run(t)
	})
}

func (c *connectorCommand) check(t *target, words []string) (err error) {
	c.Auth.Scopes = scopeList(c.Auth.Scopes)
	switch err := c.Auth.Validate(); {
	case len(words) > 0:
		return usagef("connector takes a server and flags, and nothing else")
	case err != nil:
		return usageError{err}
	case c.out == "":
		return usagef("--out needs a folder")
	case t.command != nil && c.Auth.Kind == "":
		return usagef("a command cannot say how its callers will sign in; give --auth, or the URL at which it is served")
	}
	if c.publicURL == "" {
		if c.URL, err = connector.ParsePublicURL(t.url); err != nil {
			return usagef("give --public-url: the https:// address at which Power Platform will reach the server")
		}
	} else if c.URL, err = connector.ParsePublicURL(c.publicURL); err != nil {
		return usagef("--public-url: %v", err)
	}
	return nil
}

func (c *connectorCommand) run(t *target) error {
	found, err := c.discover(t)
	if err != nil {
		return err
	}
	server, err := c.introduction(t, found)
	if err != nil {
		return err
	}
	if !c.Describe(server) {
		advice := "The server does not describe itself. Give --description"
		if server == nil {
			advice = fmt.Sprintf("The server describes itself only to callers whom it lets in. Set %s, or give --name and --description", tokenVar)
		}
		found.Notes = append(found.Notes, advice+": an agent decides by the description whether to use the server.")
	}
	if err := c.Write(c.out, c.force); err != nil {
		return err
	}
	report := connectorReport{
		Name: c.Name, Description: c.Description, URL: c.URL.String(), Auth: c.Auth.Kind, Scopes: c.Auth.Scopes,
		Files: connector.Paths(c.out), Notes: found.Notes, Command: connector.Command(c.out), Steps: c.Steps(),
	}
	return report.print(t.json)
}

func (c *connectorCommand) discover(t *target) (found connector.Findings, err error) {
	ctx, cancel := t.bounded()
	defer cancel()
	server := connector.Server{URL: authmeta.WebURL(t.url), Public: c.URL}
	if found, err = c.Auth.Discover(ctx, server); ctx.Err() != nil {
		return found, context.Cause(ctx)
	}
	return found, err
}

// introduction returns what the server says of itself, or nil if that is not
// needed or there are no credentials to ask with.
func (c *connectorCommand) introduction(t *target, found connector.Findings) (server *mcp.Discovery, err error) {
	given := t.headers != nil || secret(tokenVar) != ""
	if c.Name != "" && c.Description != "" || found.SignInElsewhere && !given {
		return nil, nil
	}
	err = t.converse(func(_ context.Context, talk *conversation) error {
		server = talk.client.Discovery()
		return nil
	})
	failure, _ := errors.AsType[*client.Error](err)
	forbidden := failure != nil && failure.Status == http.StatusForbidden && !given
	if forbidden || errors.Is(err, oauth.ErrSignInRequired) {
		return nil, nil
	}
	return server, err
}

func (r connectorReport) print(asJSON bool) error {
	out := stdout()
	if asJSON {
		if err := out.JSON(r); err != nil {
			return err
		}
		return out.Flush()
	}
	out.Text(fmt.Sprintf("Wrote %s and %s\n\n  Name     %s\n  URL      %s\n  Sign-in  %s\n\n",
		display.Inline(r.Files[0]), display.Inline(r.Files[1]), display.Inline(r.Name), r.URL, r.Auth))
	for _, note := range r.Notes {
		out.Paragraph(0, "Note: "+note)
		out.Text("\n")
	}
	out.Text("1. After `pac auth create`, create the connector:\n\n   " + display.Inline(r.Command) + "\n\n")
	for i, step := range r.Steps {
		out.Paragraph(0, fmt.Sprintf("%d. %s", i+2, step))
	}
	return out.Flush()
}
