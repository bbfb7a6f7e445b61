// Package oauth signs a client in to an MCP server.
//
// A [Transport] sends requests to one server. When the server asks for a token,
// the transport finds its authorization server, gets a token by a [Grant] and
// repeats the request. It refreshes tokens, and asks for more scopes when a call
// needs them.
package oauth

import (
	"crypto"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/kedge-mcp/kedge/internal/authmeta"
)

// Options configure a [Transport]. With nil options, the user signs in with a
// browser and tokens are kept in memory.
type Options struct {
	// Grant is how tokens are obtained. Nil means [Browser].
	Grant Grant

	// Client is who this program is to the authorization server.
	Client Client

	// Issuer, if set, is the only authorization server that is used. It is
	// required with a secret, a key or an assertion, so that the MCP server cannot
	// choose who receives them, and for an issuer at a private address.
	Issuer string

	// Scopes are asked for in place of those that the server suggests. Scopes that
	// a call turns out to need are still added.
	Scopes []string

	// TokenFile is the path of a file that keeps tokens between runs. Processes
	// may share it. It holds one identity for each issuer and resource.
	TokenFile string

	// Base makes the connections. Set it for private roots or a proxy.
	Base *http.Transport
}

// A Client identifies a program to an authorization server. The first of these
// that is possible is used: ID, MetadataURL, and dynamic registration as Name.
type Client struct {
	// ID is the id of a pre-registered client. A confidential one also has a
	// Secret or a Key.
	ID     string
	Secret string

	// Key signs client assertions (private_key_jwt). It is an RSA, ECDSA or
	// Ed25519 key, which the authorization server may know by a KeyID.
	Key   crypto.Signer
	KeyID string

	// MetadataURL is the HTTPS address of a client ID metadata document.
	MetadataURL string

	// Name is shown to the user on the consent page. It defaults to "Kedge".
	Name string
}

// String returns the client's id, so that printing a Client shows no secret.
func (c Client) String() string { return c.ID }

func (c Client) isConfidential() bool { return c.Secret != "" || c.Key != nil }

func (c Client) check() error {
	if c.Secret != "" && c.ID == "" || c.Key != nil && c.ID == "" && c.MetadataURL == "" {
		return errors.New("a client secret or key needs the client's id")
	}
	if c.Secret != "" && c.Key != nil {
		return errors.New("give the client a secret or a key, not both")
	}
	if c.MetadataURL != "" {
		u, err := url.Parse(c.MetadataURL)
		if err != nil || u.Scheme != "https" || strings.Trim(u.Path, "/") == "" {
			return fmt.Errorf("the client's metadata URL %q must be https and have a path", c.MetadataURL)
		}
	}
	if c.Key != nil {
		_, err := algorithmFor(c.Key, nil)
		return err
	}
	return nil
}

var errNeedsIssuer = errors.New("name the issuer that the client's credentials belong to, so that they are sent to no other")

func (o *Options) check() error {
	if o.Issuer == "" && o.Client.isConfidential() {
		return errNeedsIssuer
	}
	if _, err := authmeta.ParseURL(o.Issuer); o.Issuer != "" && err != nil {
		return fmt.Errorf("issuer: %w", err)
	}
	return errors.Join(o.Client.check(), o.Grant.check(o))
}
