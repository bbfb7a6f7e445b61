package oauth

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// redeem makes a token request and records the answer in s.
func (a *authority) redeem(ctx context.Context, s *session, form url.Values) error {
	t, err := a.requestToken(ctx, s.Client, s.DPoPKey, form)
	if err != nil {
		return err
	}
	if t.Type() != "Bearer" && (!isDPoP(t) || s.DPoPKey == nil) {
		return fmt.Errorf("%q issued a token of the type %.40q, expected Bearer", a.Issuer, t.TokenType)
	}
	s.record(t)
	return nil
}

// refresh renews the tokens of s, and drops a refresh token that is dead.
func (a *authority) refresh(ctx context.Context, s *session) error {
	if a.client.ID == s.Client.ID && a.client.isConfidential() {
		s.Client = a.configured(a.client.ID) // the secret may have been changed
	}
	form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {s.RefreshToken}}
	if a.IsEntra() {
		// Its refresh tokens are good for every API; the scope says which is meant.
		form = withScope(form, a.userScopes(s))
	}
	err := a.redeem(ctx, s, form)
	if e, ok := errors.AsType[*Error](err); ok && e.Code == "invalid_grant" {
		s.RefreshToken = ""
	}
	return err
}

// isFinal reports whether err is a refusal that trying again would not change.
func isFinal(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code != "server_error" && e.Code != "temporarily_unavailable" && e.Code != "slow_down"
}

func withScope(form url.Values, scopes []string) url.Values {
	if len(scopes) > 0 {
		form.Set("scope", strings.Join(scopes, " "))
	}
	return form
}

// withResource adds the resource indicator (RFC 8707). Entra refuses the URL of
// a server there, and takes the audience from the scopes instead.
func (a *authority) withResource(form url.Values) url.Values {
	if !a.IsEntra() {
		form.Set("resource", a.resource.Resource)
	}
	return form
}

// requestToken posts form to the token endpoint, with a DPoP proof if there is a key.
func (a *authority) requestToken(ctx context.Context, client registration, dpopKey []byte, form url.Values) (*oauth2.Token, error) {
	if a.TokenEndpoint == "" {
		return nil, fmt.Errorf("%q publishes no token_endpoint", a.Issuer)
	}
	httpClient := a.reach.HTTP()
	if dpopKey != nil {
		p, err := newProver(dpopKey, "", httpClient.Transport)
		if err != nil {
			return nil, err
		}
		httpClient.Transport = cloning{p}
	}
	ctx = context.WithValue(ctx, oauth2.HTTPClient, httpClient)
	t, err := a.post(ctx, client, a.withResource(form))
	if e, ok := errors.AsType[*Error](err); ok && e.Code == useNonce {
		t, err = a.post(ctx, client, form)
	}
	if err != nil {
		return nil, fmt.Errorf("asking %q for a token: %w", a.Issuer, err)
	}
	return t, nil
}

func (a *authority) post(ctx context.Context, client registration, form url.Values) (*oauth2.Token, error) {
	// This type, alone in its module, lets any grant and any parameter through.
	config := clientcredentials.Config{
		ClientID:       client.ID,
		TokenURL:       a.TokenEndpoint,
		EndpointParams: maps.Clone(form),
		AuthStyle:      oauth2.AuthStyleInParams,
	}
	switch client.Method {
	case secretBasic:
		config.ClientSecret, config.AuthStyle = client.Secret, oauth2.AuthStyleInHeader
	case secretPost:
		config.ClientSecret = client.Secret
	case privateKeyJWT:
		assertion, err := a.clientAssertion(client.ID)
		if err != nil {
			return nil, err
		}
		withAssertion(config.EndpointParams, assertion)
	}
	t, err := config.Token(ctx)
	// A RetrieveError prints the response's body, which may hold anything.
	if e, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := e.Response.StatusCode
		if e.ErrorCode == "" || status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
			return nil, fmt.Errorf("the token endpoint answered HTTP %d", status)
		}
		sent := config.EndpointParams.Get
		return nil, refusal(e.ErrorCode, e.ErrorDescription, client.Secret, sent("refresh_token"), sent("code"),
			sent("code_verifier"), sent("assertion"), sent("client_assertion"), sent("subject_token"))
	}
	return t, err
}

func withAssertion(form url.Values, assertion string) url.Values {
	form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
	form.Set("client_assertion", assertion)
	return form
}

// cloning gives next a request that it may change.
type cloning struct{ next http.RoundTripper }

func (c cloning) RoundTrip(req *http.Request) (*http.Response, error) {
	return c.next.RoundTrip(req.Clone(req.Context()))
}
