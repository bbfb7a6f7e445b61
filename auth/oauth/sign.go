package oauth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lestrrat-go/jwx/v4/jwa"
	"github.com/lestrrat-go/jwx/v4/jws"

	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// claims are those of a client assertion (RFC 7523) or a DPoP proof (RFC 9449).
type claims struct {
	ID       string `json:"jti"`
	IssuedAt int64  `json:"iat"`

	Issuer   string `json:"iss,omitempty"`
	Subject  string `json:"sub,omitempty"`
	Audience string `json:"aud,omitempty"`
	Expiry   int64  `json:"exp,omitempty"`

	Method    string `json:"htm,omitempty"`
	URL       string `json:"htu,omitempty"`
	TokenHash string `json:"ath,omitempty"`
	Nonce     string `json:"nonce,omitempty"`
}

// sign returns a JWT with c, a fresh id and the time.
func sign(c claims, alg jwa.SignatureAlgorithm, key crypto.Signer, header jws.Headers) (string, error) {
	c.ID, c.IssuedAt = rand.Text(), time.Now().Unix()
	payload, err := jsonx.Marshal(c)
	if err != nil {
		return "", err
	}
	signed, err := jws.Sign(payload, jws.WithKey(alg, key, jws.WithProtectedHeaders(header)))
	return string(signed), err
}

// clientAssertion proves that the client holds its key. The audience is the
// issuer: another server could claim the token endpoint as its own.
func (a *authority) clientAssertion(id string) (string, error) {
	if a.client.Key == nil {
		return "", fmt.Errorf("the client %q needs its private key", id)
	}
	alg, err := algorithmFor(a.client.Key, a.AuthAlgorithms)
	if err != nil {
		return "", err
	}
	header := jws.NewHeaders()
	if a.client.KeyID != "" {
		if err := header.Set(jws.KeyIDKey, a.client.KeyID); err != nil {
			return "", err
		}
	}
	c := claims{Issuer: id, Subject: id, Audience: a.Issuer, Expiry: time.Now().Add(5 * time.Minute).Unix()}
	return sign(c, alg, a.client.Key, header)
}

// algorithmFor returns an algorithm that suits key, a supported one if it can.
func algorithmFor(key crypto.Signer, supported []string) (jwa.SignatureAlgorithm, error) {
	switch public := key.Public().(type) {
	case *rsa.PublicKey:
		if slices.Contains(supported, "PS256") && !slices.Contains(supported, "RS256") {
			return jwa.PS256(), nil
		}
		return jwa.RS256(), nil
	case *ecdsa.PublicKey:
		bySize := map[int]jwa.SignatureAlgorithm{256: jwa.ES256(), 384: jwa.ES384(), 521: jwa.ES512()}
		if alg, ok := bySize[public.Params().BitSize]; ok {
			return alg, nil
		}
	case ed25519.PublicKey:
		return jwa.EdDSA(), nil
	}
	return jwa.SignatureAlgorithm{}, errors.New("the client's key must be RSA, Ed25519, or ECDSA on P-256, P-384 or P-521")
}
