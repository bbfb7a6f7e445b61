package main

import (
	"cmp"
	"context"
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/kedge-mcp/kedge/auth/oauth"
	"github.com/kedge-mcp/kedge/mcp"
)

// credentials are what the suite gives in the environment, as an administrator
// would in a program's configuration.
type credentials struct {
	Issuer       string `json:"issuer"`
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	PrivateKey   string `json:"private_key_pem"`
	WorkloadJWT  string `json:"valid_jwt"`

	ProviderIssuer   string `json:"idp_issuer"`
	ProviderClientID string `json:"idp_client_id"`
	IDToken          string `json:"idp_id_token"`
}

func isAuth(scenario string) bool { return strings.HasPrefix(scenario, "auth/") }

// signInClient returns an HTTP client that signs in to server, or nil if the
// scenario is not about that.
func signInClient(ctx context.Context, scenario, server string) (*http.Client, error) {
	if !isAuth(scenario) {
		return nil, nil
	}
	var given credentials
	if err := decode([]byte(cmp.Or(os.Getenv("MCP_CONFORMANCE_CONTEXT"), "{}")), &given); err != nil {
		return nil, err
	}
	opts := &oauth.Options{Grant: given.grant(scenario), Issuer: given.Issuer, Client: oauth.Client{
		ID:          given.ClientID,
		Secret:      given.ClientSecret,
		MetadataURL: "https://conformance-test.local/client-metadata.json",
	}}
	var keyErr, issuerErr error
	if given.PrivateKey != "" {
		opts.Client.Key, keyErr = parseKey(given.PrivateKey)
	}
	if given.ClientID != "" && given.Issuer == "" {
		opts.Issuer, issuerErr = issuerOf(ctx, server)
	}
	if err := errors.Join(keyErr, issuerErr); err != nil {
		return nil, err
	}
	transport, err := oauth.NewTransport(server, opts)
	if err != nil {
		return nil, err
	}
	return transport.Client(), nil
}

func (c credentials) grant(scenario string) oauth.Grant {
	fixed := func(token string) func(context.Context) (string, error) {
		return func(context.Context) (string, error) { return token, nil }
	}
	switch {
	case c.WorkloadJWT != "":
		return oauth.Workload{Assertion: fixed(c.WorkloadJWT)}
	case c.IDToken != "":
		return oauth.Enterprise{Issuer: c.ProviderIssuer, Client: oauth.Client{ID: c.ProviderClientID}, IDToken: fixed(c.IDToken)}
	case strings.HasPrefix(scenario, "auth/client-credentials"):
		return oauth.ClientCredentials{}
	}
	// The suite's sign-in page redirects at once, so fetching it plays the user.
	return oauth.Browser{Open: func(ctx context.Context, page string) error {
		_, err := get(ctx, page)
		return err
	}}
}

// issuerOf looks up the issuer for the scenarios that give credentials without
// saying whose they are. A real program has it in its configuration.
func issuerOf(ctx context.Context, server string) (string, error) {
	u, err := url.Parse(server)
	if err != nil {
		return "", err
	}
	u.Path = "/.well-known/oauth-protected-resource" + u.Path
	var metadata struct {
		Issuers []string `json:"authorization_servers"`
	}
	body, err := get(ctx, u.String())
	if err := errors.Join(err, decode(body, &metadata)); err != nil {
		return "", err
	}
	if len(metadata.Issuers) == 0 {
		return "", fmt.Errorf("%s names no issuer", u)
	}
	return metadata.Issuers[0], nil
}

func get(ctx context.Context, location string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return io.ReadAll(resp.Body)
}

func decode(data []byte, v any) error {
	object, err := mcp.ParseObject(data)
	return errors.Join(err, object.Decode(v))
}

func parseKey(text string) (crypto.Signer, error) {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil, errors.New("the private key is not PEM")
	}
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	signer, _ := key.(crypto.Signer)
	return signer, err
}
