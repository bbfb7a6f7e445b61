package authmeta

import (
	"context"
	"fmt"
	"net/url"
	"slices"
)

// Resource is protected-resource metadata (RFC 9728).
type Resource struct {
	Resource             string   `json:"resource"`
	AuthorizationServers []string `json:"authorization_servers"`
	Scopes               []string `json:"scopes_supported,omitempty"`
	BearerMethods        []string `json:"bearer_methods_supported,omitempty"`
	DPoPAlgorithms       []string `json:"dpop_signing_alg_values_supported,omitempty"`
	DPoPRequired         bool     `json:"dpop_bound_access_tokens_required,omitempty"`

	// Location is where the document was found.
	Location string `json:"-"`
}

// Resource returns the metadata of an MCP endpoint: from location, which comes
// from a challenge and may be empty, or else from the well-known URLs. The
// document covers the endpoint and names at least one authorization server.
func (c *Client) Resource(ctx context.Context, endpoint *url.URL, location string) (*Resource, error) {
	const name = "oauth-protected-resource"
	locations := []string{wellKnown(endpoint, name), Origin(endpoint) + "/.well-known/" + name}
	if location != "" {
		locations = slices.Insert(locations, 0, location)
	}
	doc, err := first(ctx, c, slices.Compact(locations), func(r *Resource, location string) error {
		r.Location = location
		if !Covers(r.Resource, endpoint) {
			return fmt.Errorf("%q describes the resource %.200q, which is not the server at %q",
				location, r.Resource, Origin(endpoint)+endpoint.Path)
		}
		if len(r.AuthorizationServers) == 0 {
			return fmt.Errorf("%q lists no authorization_servers", location)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("protected-resource metadata: %w", err)
	}
	return doc, nil
}
