package oauth

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// The ways in which a client proves itself at the token endpoint.
const (
	public        = "none"
	secretBasic   = "client_secret_basic"
	secretPost    = "client_secret_post"
	privateKeyJWT = "private_key_jwt"
)

// A registration is a client as one authorization server knows it.
type registration struct {
	ID     string `json:"client_id"`
	Secret string `json:"client_secret,omitempty"`
	Method string `json:"token_endpoint_auth_method"`

	// RedirectURL is set for a client that was registered dynamically.
	RedirectURL string `json:"redirect_url,omitempty"`
}

// configured returns the client of the options under the given id.
func (a *authority) configured(id string) registration {
	switch {
	case a.client.Key != nil:
		return registration{ID: id, Method: privateKeyJWT}
	case a.client.Secret != "":
		return registration{ID: id, Secret: a.client.Secret, Method: a.firstMethod(secretBasic, secretPost)}
	}
	return registration{ID: id, Method: public}
}

// firstMethod returns the first of methods that a supports, or else the first.
func (a *authority) firstMethod(methods ...string) string {
	i := slices.IndexFunc(methods, func(m string) bool { return slices.Contains(a.AuthMethods, m) })
	return methods[max(i, 0)]
}

// identify returns the client to sign a user in with. It may be the previous one.
func (a *authority) identify(ctx context.Context, previous registration, redirectURL string) (registration, error) {
	switch {
	case a.client.ID != "":
		return a.configured(a.client.ID), nil
	case a.client.MetadataURL != "" && a.ClientIDDocuments:
		return a.configured(a.client.MetadataURL), nil
	case previous.ID != "" && (previous.RedirectURL == "" || previous.RedirectURL == redirectURL):
		return previous, nil
	case a.RegistrationEndpoint == "":
		return registration{}, fmt.Errorf("%q does not register clients by itself: register one there, "+
			"with the redirect URL %s on any port, and give its client id", a.Issuer, a.defaultRedirectURL())
	}
	r, err := a.register(ctx, redirectURL)
	switch {
	case err != nil && a.guessed:
		return r, fmt.Errorf("the server publishes no OAuth metadata, so it may want an API key; registering a client failed: %w", err)
	case err != nil:
		return r, fmt.Errorf("registering a client with %q: %w", a.Issuer, err)
	}
	return r, nil
}

type clientMetadata struct {
	Name            string   `json:"client_name"`
	ApplicationType string   `json:"application_type"`
	RedirectURIs    []string `json:"redirect_uris"`
	GrantTypes      []string `json:"grant_types"`
	ResponseTypes   []string `json:"response_types"`
	Method          string   `json:"token_endpoint_auth_method"`
}

// register registers a client dynamically (RFC 7591).
func (a *authority) register(ctx context.Context, redirectURL string) (registration, error) {
	wanted := clientMetadata{
		Name:            cmp.Or(a.client.Name, "Kedge"),
		ApplicationType: "native",
		RedirectURIs:    []string{redirectURL},
		GrantTypes:      []string{"authorization_code"},
		ResponseTypes:   []string{"code"},
		Method:          a.firstMethod(public, secretBasic, secretPost),
	}
	if len(a.GrantTypes) == 0 || slices.Contains(a.GrantTypes, "refresh_token") {
		wanted.GrantTypes = append(wanted.GrantTypes, "refresh_token")
	}
	status, body, err := a.postJSON(ctx, a.RegistrationEndpoint, wanted)
	if err != nil {
		return registration{}, err
	}
	var answer struct {
		registration
		Error       string `json:"error"`
		Description string `json:"error_description"`
	}
	err = jsonx.Unmarshal(body, &answer)
	if answer.Error != "" {
		return registration{}, refusal(answer.Error, answer.Description)
	}
	if err != nil || status/100 != 2 || answer.ID == "" {
		return registration{}, fmt.Errorf("the answer was HTTP %d with no client_id", status)
	}
	r := answer.registration
	r.RedirectURL = redirectURL
	if r.Secret == "" {
		r.Method = public
	} else if r.Method == "" {
		r.Method = a.firstMethod(secretBasic, secretPost, public)
	}
	return r, nil
}

func (a *authority) postJSON(ctx context.Context, endpoint string, metadata clientMetadata) (status int, body []byte, err error) {
	if body, err = jsonx.Marshal(metadata); err != nil {
		return 0, nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json")
	resp, err := a.reach.HTTP().Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)
	return resp.StatusCode, body, err
}
