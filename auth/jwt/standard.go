package jwt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/mcp"
)

// standard is the provider for OAuth and OpenID servers at large.
type standard struct {
	issuer    *issuer
	audiences audiences
}

func (s standard) read(t *token) (*mcp.Caller, *issuer, error) {
	iss := t.claims.Text("iss")
	if !authmeta.SameIssuer(iss, s.issuer.url) {
		return nil, nil, wrongIssuer(iss, s.issuer.name())
	}
	if err := s.checkKind(t); err != nil {
		return nil, nil, err
	}
	caller, err := callerOf(iss, t.claims)
	return caller, s.issuer, err
}

func (standard) vouches(p *published, _ *key, t *token) error {
	if iss := t.claims.Text("iss"); iss != p.Issuer {
		return wrongIssuer(iss, p.Issuer)
	}
	return nil
}

func wrongIssuer(got, want string) error {
	return fmt.Errorf("issuer was %.200q, expected %q", got, want)
}

// checkKind refuses whatever else the issuer signs with the same keys, above all
// ID tokens. RFC 9068 marks an access token, but many issuers predate it.
func (s standard) checkKind(t *token) error {
	switch typ := t.header.Text("typ"); strings.TrimPrefix(strings.ToLower(typ), "application/") {
	case "at+jwt":
		return nil
	case "", "jwt":
	default:
		return fmt.Errorf("type was %.40q, expected an access token", typ)
	}
	if declared, err := declaredKind(t.claims); declared {
		return err
	}
	if err := checkNotIDToken(t.claims); err != nil {
		return err
	}
	// An ID token needs none of those claims. Its audience is a client id, though.
	audience, err := s.audiences.match(t.claims)
	granted := func(name string) bool { return t.claims.Get(name) != nil }
	if err == nil && !strings.Contains(audience, ":") && !slices.ContainsFunc([]string{"scope", "scp", "client_id"}, granted) {
		return errors.New("the token could be an ID token: it has no scope, no client_id, no at+jwt type and no URI for an audience")
	}
	return err
}

// declaredKind reads the claims by which Keycloak, Cognito and introspection
// say what kind a token is.
func declaredKind(claims mcp.Object) (declared bool, err error) {
	for _, name := range []string{"typ", "token_use", "token_type"} {
		switch kind := claims.Text(name); strings.ToLower(kind) {
		case "", "jwt":
		case "bearer", "access", "access_token":
			declared = true
		default:
			return true, fmt.Errorf("%s was %.40q, expected an access token", name, kind)
		}
	}
	return declared, nil
}

func checkNotIDToken(claims mcp.Object) error {
	for _, name := range []string{"nonce", "at_hash", "c_hash"} {
		if claims.Get(name) != nil {
			return fmt.Errorf("the token is an ID token (it has %s); send the access token", name)
		}
	}
	return nil
}

func callerOf(issuer string, claims mcp.Object) (*mcp.Caller, error) {
	subject := claims.Text("sub")
	if client := cmp.Or(claims.Text("client_id"), claims.Text("azp")); subject == "" && client != "" {
		subject = "client:" + client // a service, acting for no user
	}
	if subject == "" {
		return nil, errors.New("the token names neither a subject nor a client")
	}
	return &mcp.Caller{Issuer: issuer, Subject: subject, Scopes: authmeta.Granted(claims), Claims: claims}, nil
}
