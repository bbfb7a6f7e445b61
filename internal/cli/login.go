package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/kedge-mcp/kedge/auth/oauth"
)

const clientSecretVar = "KEDGE_CLIENT_SECRET"

func newLogin() *cobra.Command {
	var opts oauth.Options
	var redirectURL string
	var noBrowser bool
	cmd := &cobra.Command{
		Use:   "login [flags] URL",
		Short: "Sign in to a server, for the commands that call it",
		Long: `Sign in to a server with your browser. The tokens are kept where only you can read
them, and list, call, read, prompt and watch then use and refresh them.

A client with a secret takes it from ` + clientSecretVar + `, and needs --issuer.`,
		Example: `  kedge login https://mcp.example.com/mcp
  kedge login --scope "orders.read orders.write" https://mcp.example.com/mcp
  kedge login --client-id 00001111-aaaa-2222-bbbb-3333cccc4444 https://mcp.example.com/mcp`,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&opts.Scopes, "scope", nil, "ask for this `SCOPE` (repeatable; default those that the server suggests)")
	flags.StringVar(&opts.Client.ID, "client-id", "", "sign in as the registered client with this `ID` (default: register one)")
	flags.StringVar(&opts.Issuer, "issuer", "", "use no authorization server but the one at this `URL`")
	flags.StringVar(&redirectURL, "redirect-url", "", "have the browser come back to this loopback `URL`")
	flags.BoolVar(&noBrowser, "no-browser", false, "only print the address of the sign-in page")
	return serverCommand(cmd, func(ctx context.Context, url string) error {
		opts.Scopes, opts.Grant = scopeList(opts.Scopes), oauth.Browser{Open: showPage(!noBrowser), RedirectURL: redirectURL}
		if opts.Client.ID != "" {
			opts.Client.Secret = secret(clientSecretVar)
		}
		t, err := withTokenFile(url, opts)
		if err != nil {
			return err
		}
		if err := t.SignIn(ctx); err != nil {
			return err
		}
		fmt.Println("Signed in to", shown(url))
		return nil
	})
}

func newLogout() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "logout URL",
		Short:   "Forget the tokens for a server",
		Long:    "Forget the tokens for a server. They are removed from this machine, and not revoked.",
		Example: "  kedge logout https://mcp.example.com/mcp",
	}
	return serverCommand(cmd, func(ctx context.Context, url string) error {
		t, err := withTokenFile(url, oauth.Options{Grant: oauth.Stored{}})
		if err != nil {
			return err
		}
		if err := t.Forget(ctx); err != nil {
			return err
		}
		fmt.Println("Signed out of", shown(url))
		return nil
	})
}

// serverCommand has cmd take a server's URL and nothing else.
func serverCommand(cmd *cobra.Command, run func(ctx context.Context, url string) error) *cobra.Command {
	cmd.DisableFlagsInUseLine = true
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 || !isServerURL(args[0]) {
			return usagef("%s takes the server's URL, such as https://mcp.example.com/mcp, and nothing else", cmd.Name())
		}
		return run(untilSignal(), args[0])
	}
	return cmd
}

// showPage always prints the address, since there may be no browser to open it.
func showPage(openBrowser bool) func(context.Context, string) error {
	return func(ctx context.Context, url string) error {
		err := oauth.PrintURL(os.Stderr)(ctx, url)
		if err == nil && openBrowser {
			_ = oauth.OpenBrowser(ctx, url)
		}
		return err
	}
}
