package authmeta

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Server is authorization-server metadata (RFC 8414, OpenID Connect Discovery).
type Server struct {
	// Issuer is kept as published. For Entra ID's multi-tenant endpoints it holds
	// the literal "{tenantid}".
	Issuer string `json:"issuer"`

	AuthorizationEndpoint string `json:"authorization_endpoint,omitempty"`
	TokenEndpoint         string `json:"token_endpoint,omitempty"`
	RegistrationEndpoint  string `json:"registration_endpoint,omitempty"`
	IntrospectionEndpoint string `json:"introspection_endpoint,omitempty"`
	JWKSURI               string `json:"jwks_uri,omitempty"`

	Scopes               []string `json:"scopes_supported,omitempty"`
	GrantTypes           []string `json:"grant_types_supported,omitempty"`
	CodeChallengeMethods []string `json:"code_challenge_methods_supported,omitempty"`
	AuthMethods          []string `json:"token_endpoint_auth_methods_supported,omitempty"`
	AuthAlgorithms       []string `json:"token_endpoint_auth_signing_alg_values_supported,omitempty"`
	DPoPAlgorithms       []string `json:"dpop_signing_alg_values_supported,omitempty"`

	ClientIDDocuments bool `json:"client_id_metadata_document_supported,omitempty"`
	SendsIssuer       bool `json:"authorization_response_iss_parameter_supported,omitempty"`

	// CloudInstance is published by Entra ID alone.
	CloudInstance string `json:"cloud_instance_name,omitempty"`
}

// IsEntra reports whether s is Microsoft Entra ID, in any of its clouds.
func (s *Server) IsEntra() bool {
	return s.CloudInstance != "" || strings.HasPrefix(s.Issuer, "https://login.microsoftonline.com/")
}

// Server returns the metadata of an issuer, from the first well-known URL that
// has it. The document names that issuer, and [ParseURL] accepts its endpoints.
func (c *Client) Server(ctx context.Context, issuer string) (*Server, error) {
	id, err := ParseURL(issuer)
	if err != nil {
		return nil, fmt.Errorf("issuer: %w", err)
	}
	if id.RawQuery != "" || id.Fragment != "" {
		return nil, fmt.Errorf("issuer %.200q must have no query or fragment", issuer)
	}
	locations := slices.Compact([]string{
		wellKnown(id, "oauth-authorization-server"),
		wellKnown(id, "openid-configuration"),
		Origin(id) + strings.TrimSuffix(id.EscapedPath(), "/") + "/.well-known/openid-configuration",
	})
	doc, err := first(ctx, c, locations, func(s *Server, location string) error {
		if !SameIssuer(s.Issuer, issuer) && !s.isEntraAlias(id) {
			return fmt.Errorf("%q names the issuer %.200q, expected %q", location, s.Issuer, issuer)
		}
		return s.checkEndpoints()
	})
	if err != nil {
		return nil, fmt.Errorf("authorization-server metadata: %w", err)
	}
	return doc, nil
}

func (s *Server) checkEndpoints() error {
	endpoints := []string{s.AuthorizationEndpoint, s.TokenEndpoint, s.RegistrationEndpoint, s.IntrospectionEndpoint, s.JWKSURI}
	for _, endpoint := range endpoints {
		if _, err := ParseURL(endpoint); endpoint != "" && err != nil {
			return fmt.Errorf("an endpoint of %q: %w", s.Issuer, err)
		}
	}
	return nil
}

var tenantID = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// IsGUID reports whether id has the form of Entra ID's tenant and client ids.
func IsGUID(id string) bool { return tenantID.MatchString(id) }

// isEntraAlias reports whether id is s under another name for its tenant. Asked
// for "organizations" or a domain, Entra answers as "{tenantid}" or a tenant id.
func (s *Server) isEntraAlias(id *url.URL) bool {
	published, sameOrigin := strings.CutPrefix(s.Issuer, Origin(id)+"/")
	tenant, rest, _ := strings.Cut(published, "/")
	alias, aliasRest, _ := strings.Cut(strings.TrimPrefix(id.Path, "/"), "/")
	return s.IsEntra() && sameOrigin && SameIssuer(rest, aliasRest) &&
		!tenantID.MatchString(alias) && (tenant == "{tenantid}" || tenantID.MatchString(tenant))
}

// Issued reports whether iss, from an authorization response, names s. The match
// is exact, but for the tenant that Entra's "{tenantid}" stands for.
func (s *Server) Issued(iss string) bool {
	before, after, multiTenant := strings.Cut(s.Issuer, "{tenantid}")
	if !multiTenant || !s.IsEntra() {
		return iss == s.Issuer
	}
	tenant := strings.TrimSuffix(strings.TrimPrefix(iss, before), after)
	return iss == before+tenant+after && tenantID.MatchString(tenant)
}

// HasCodeGrant reports whether a user can sign in at s. A list of grants that is
// absent has that one (RFC 8414).
func (s *Server) HasCodeGrant() bool {
	return s.AuthorizationEndpoint != "" && (s.GrantTypes == nil || slices.Contains(s.GrantTypes, "authorization_code"))
}
