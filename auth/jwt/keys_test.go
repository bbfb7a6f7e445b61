package jwt_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"maps"
	"math/big"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/kedge-mcp/kedge/auth/jwt"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/testissuer"
)

var base64url = base64.RawURLEncoding.EncodeToString

// A signer signs with the standard library alone, so that the verifier's is not
// judged by itself.
type signer struct {
	public claims
	sign   func(text []byte) ([]byte, error)
}

func hashOf(hash crypto.Hash, text []byte) []byte {
	h := hash.New()
	h.Write(text)
	return h.Sum(nil)
}

// rsaSigner publishes a certificate too, as Entra ID and Keycloak do.
func rsaSigner(key *rsa.PrivateKey, opts crypto.SignerOpts) signer {
	own := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate := expect.Must(x509.CreateCertificate(rand.Reader, own, own, key.Public(), key))
	return signer{
		claims{"kty": "RSA", "n": base64url(key.N.Bytes()), "e": "AQAB", "x5c": [][]byte{certificate}, "x5t": "thumb", "issuer": "x"},
		func(text []byte) ([]byte, error) { return key.Sign(rand.Reader, hashOf(opts.HashFunc(), text), opts) },
	}
}

func ecSigner(curve elliptic.Curve, hash crypto.Hash) signer {
	key := expect.Must(ecdsa.GenerateKey(curve, rand.Reader))
	point := expect.Must(key.PublicKey.Bytes())[1:]
	size := len(point) / 2
	return signer{
		claims{"kty": "EC", "crv": curve.Params().Name, "x": base64url(point[:size]), "y": base64url(point[size:])},
		func(text []byte) ([]byte, error) {
			r, s, err := ecdsa.Sign(rand.Reader, key, hashOf(hash, text))
			return append(r.FillBytes(make([]byte, size)), s.FillBytes(make([]byte, size))...), err
		},
	}
}

// issue publishes the key, and returns a server that trusts it and a token.
func (k signer) issue(t *testing.T, alg string) (*server, string) {
	s, issuer := start(t, jwt.Options{})
	key := testissuer.NewKey("k")
	key.Fields = claims{"crv": nil, "x": nil, "y": nil, "alg": nil}
	maps.Copy(key.Fields, k.public)
	issuer.Publish(key)
	text := testissuer.Encode(claims{"alg": alg, "kid": "k"}) + "." + testissuer.Encode(issuer.Claims(audience, "ada", "read"))
	return s, text + "." + base64url(expect.Must(k.sign([]byte(text))))
}

func TestEveryAlgorithm(t *testing.T) {
	key, edKey := expect.Must(rsa.GenerateKey(rand.Reader, 2048)), ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	pss := func(hash crypto.Hash) signer {
		return rsaSigner(key, &rsa.PSSOptions{Hash: hash, SaltLength: rsa.PSSSaltLengthEqualsHash})
	}
	ed := signer{
		claims{"kty": "OKP", "crv": "Ed25519", "x": base64url(edKey[ed25519.SeedSize:])},
		func(text []byte) ([]byte, error) { return ed25519.Sign(edKey, text), nil },
	}
	for alg, k := range map[string]signer{
		"RS256": rsaSigner(key, crypto.SHA256), "RS384": rsaSigner(key, crypto.SHA384), "RS512": rsaSigner(key, crypto.SHA512),
		"PS256": pss(crypto.SHA256), "PS384": pss(crypto.SHA384), "PS512": pss(crypto.SHA512),
		"ES256": ecSigner(elliptic.P256(), crypto.SHA256), "ES384": ecSigner(elliptic.P384(), crypto.SHA384), "ES512": ecSigner(elliptic.P521(), crypto.SHA512),
		"EdDSA": ed, "Ed25519": ed,
	} {
		expect.Bubble(t, alg, func(t *testing.T) {
			s, token := k.issue(t, alg)
			s.admits(token, "ada")
		})
	}
	expect.Bubble(t, "not with a weak key", func(t *testing.T) {
		s, token := rsaSigner(expect.Must(rsa.GenerateKey(rand.Reader, 1024)), crypto.SHA256).issue(t, "RS256")
		s.refuses(token, 401, "does not publish the token's key")
	})
	expect.Bubble(t, "not with a key of another type", func(t *testing.T) {
		s, token := ed.issue(t, "ES256")
		s.refuses(token, 401, "does not match")
	})
}

func TestKeysTriedForATokenThatNamesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, issuer := start(t, jwt.Options{})
		keys := make([]testissuer.Key, 17)
		for i := range keys {
			keys[i] = testissuer.NewKey(strconv.Itoa(i))
		}
		issuer.Publish(keys...)
		ada, unnamed := issuer.Claims(audience, "ada", ""), claims{"kid": nil}
		s.admits(keys[15].Sign(ada, unnamed), "ada")
		s.refuses(keys[16].Sign(ada, unnamed), 401, "among the first 16")
		s.admits(keys[16].Sign(ada, nil), "ada")
	})
}
