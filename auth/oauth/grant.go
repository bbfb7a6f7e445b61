package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/kedge-mcp/kedge/internal/authmeta"
)

// A Grant is a way to obtain tokens: [Browser], [Stored], [ClientCredentials],
// [Workload] or [Enterprise].
type Grant interface {
	name() string // as it is stored
	check(*Options) error

	// obtain fills in the client and the tokens of s.
	obtain(ctx context.Context, a *authority, s *session) error
}

const jwtBearer = "urn:ietf:params:oauth:grant-type:jwt-bearer"

// Stored uses and refreshes the tokens in Options.TokenFile, however they were
// obtained. Where that is not enough, requests fail with [ErrSignInRequired].
type Stored struct{}

func (Stored) name() string                                       { return "stored" }
func (Stored) check(*Options) error                               { return nil }
func (Stored) obtain(context.Context, *authority, *session) error { return ErrSignInRequired }

// ClientCredentials signs the program in as itself, with the secret or key of
// Options.Client.
type ClientCredentials struct{}

func (ClientCredentials) name() string { return "client_credentials" }

func (ClientCredentials) check(o *Options) error {
	if o.Client.ID == "" || !o.Client.isConfidential() {
		return errors.New("the client-credentials grant needs a client id and its secret or key")
	}
	return nil
}

func (ClientCredentials) obtain(ctx context.Context, a *authority, s *session) error {
	s.Client = a.configured(a.client.ID)
	return a.redeem(ctx, s, withScope(url.Values{"grant_type": {"client_credentials"}}, a.ownScopes(s)))
}

// Workload signs in with a JWT that the program's platform gives it, such as a
// Kubernetes service-account token. It needs Options.Issuer.
type Workload struct {
	// Assertion returns the current JWT. It is called for each new token.
	Assertion func(ctx context.Context) (string, error)
}

func (Workload) name() string { return "workload" }

func (w Workload) check(o *Options) error {
	if w.Assertion == nil {
		return errors.New("the workload grant needs an Assertion function")
	}
	if o.Issuer == "" {
		return errNeedsIssuer
	}
	return nil
}

func (w Workload) obtain(ctx context.Context, a *authority, s *session) error {
	assertion, err := w.Assertion(ctx)
	if err != nil {
		return fmt.Errorf("getting the workload's assertion: %w", err)
	}
	assertion = strings.TrimSpace(assertion) // it is usually read from a file
	form := url.Values{"grant_type": {jwtBearer}, "assertion": {assertion}}
	if a.IsEntra() {
		// Entra takes a federated credential as the client's own.
		form = withAssertion(url.Values{"grant_type": {"client_credentials"}}, assertion)
	}
	s.Client = a.configured(a.client.ID)
	return a.redeem(ctx, s, withScope(form, a.ownScopes(s)))
}

// Enterprise signs in a user who is already signed in to their organisation's
// identity provider, without asking them (enterprise-managed authorization). It
// needs Options.Issuer and Options.Client, which are for the MCP server's issuer.
type Enterprise struct {
	// Issuer is the identity provider, and Client is who this program is to it.
	Issuer string
	Client Client

	// IDToken returns the user's current ID token. It is called for each new token.
	IDToken func(ctx context.Context) (string, error)
}

func (Enterprise) name() string { return "enterprise" }

func (e Enterprise) check(o *Options) error {
	if e.IDToken == nil || e.Client.ID == "" || o.Client.ID == "" {
		return errors.New("the enterprise grant needs an IDToken function, and client ids for both the identity provider and the issuer")
	}
	if _, err := authmeta.ParseURL(e.Issuer); err != nil {
		return fmt.Errorf("identity provider: %w", err)
	}
	if o.Issuer == "" {
		return errNeedsIssuer
	}
	return e.Client.check()
}

func (e Enterprise) obtain(ctx context.Context, a *authority, s *session) error {
	assertion, err := e.vouch(ctx, a, s.Scopes)
	if err != nil {
		return fmt.Errorf("identity provider: %w", err)
	}
	s.Client = a.configured(a.client.ID)
	return a.redeem(ctx, s, url.Values{"grant_type": {jwtBearer}, "assertion": {assertion}})
}

// vouch exchanges the ID token for a grant addressed to a (RFC 8693).
func (e Enterprise) vouch(ctx context.Context, a *authority, scopes []string) (string, error) {
	const idJAG = "urn:ietf:params:oauth:token-type:id-jag"
	server, err := a.trusted.Server(ctx, e.Issuer)
	if err != nil {
		return "", err
	}
	idToken, err := e.IDToken(ctx)
	if err != nil {
		return "", fmt.Errorf("getting the ID token: %w", err)
	}
	idp := &authority{Server: server, resource: a.resource, client: e.Client, reach: a.trusted}
	grant, err := idp.requestToken(ctx, idp.configured(e.Client.ID), nil, withScope(url.Values{
		"grant_type":           {"urn:ietf:params:oauth:grant-type:token-exchange"},
		"requested_token_type": {idJAG},
		"audience":             {a.Issuer},
		"subject_token":        {idToken},
		"subject_token_type":   {"urn:ietf:params:oauth:token-type:id_token"},
	}, scopes))
	if err != nil {
		return "", err
	}
	// Any other token would be good at the provider, and must not be passed on.
	if grant.Extra("issued_token_type") != idJAG {
		return "", fmt.Errorf("%q did not issue a token of the type %s", server.Issuer, idJAG)
	}
	return grant.AccessToken, nil
}
