package jwt

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/lestrrat-go/jwx/v4/jwa"
	"github.com/lestrrat-go/jwx/v4/jwk"
	"github.com/lestrrat-go/jwx/v4/jws"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// maxTries bounds the keys tried for one token, which need not name any.
const maxTries = 16

// A key is one that an issuer signs with.
type key struct {
	id     string
	alg    string // "" for any that suits its type
	issuer string // Entra's: whose tokens it may sign
	public jwk.Key
}

// parseKeys reads a JWKS. It leaves out the keys that are not for signing or
// cannot be used, since one odd key must not lock everyone out.
func parseKeys(doc []byte) ([]*key, error) {
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := jsonx.Unmarshal(doc, &set); err != nil || set.Keys == nil {
		return nil, errors.New("it is not a JSON Web Key Set")
	}
	var keys []*key
	for _, raw := range set.Keys {
		fields, _ := mcp.ParseObject(raw)
		if use := fields.Text("use"); use != "" && use != "sig" || fields.Text("kty") == "oct" {
			continue
		}
		if public, err := jwk.ParseKey(raw); err == nil {
			keys = append(keys, &key{fields.Text("kid"), fields.Text("alg"), fields.Text("issuer"), public})
		}
	}
	return keys, nil
}

var errUnknownKey = errors.New("the issuer does not publish the token's key")

// signerOf returns the key that signed t.
func signerOf(t *token, keys []*key) (*key, error) {
	id, alg := t.header.Text("kid"), t.header.Text("alg")
	algorithm, _ := jwa.LookupSignatureAlgorithm(alg) // parse has let only known ones through
	refusal, tries := fmt.Errorf("%w (kid %.100q)", errUnknownKey, id), 0
	for _, k := range keys {
		switch {
		case id != "" && k.id != id:
		case k.alg != "" && k.alg != alg:
			if id != "" {
				refusal = fmt.Errorf("algorithm was %q, expected %q for the key %q", alg, k.alg, id)
			}
		case tries == maxTries:
			return nil, fmt.Errorf("%w among the first %d, and no more are tried; have it name one key in each token's kid", errUnknownKey, maxTries)
		default:
			tries++
			// The library's error is dropped, as it may quote the token.
			if _, err := jws.Verify([]byte(t.text), jws.WithCompact(), jws.WithKey(algorithm, k.public)); err == nil {
				return k, nil
			}
			if id != "" {
				refusal = fmt.Errorf("the signature does not match the key %q", id)
			}
		}
	}
	return nil, refusal
}
