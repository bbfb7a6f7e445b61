package oauth

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/lestrrat-go/jwx/v4/jwa"
	"github.com/lestrrat-go/jwx/v4/jwk"
	"github.com/lestrrat-go/jwx/v4/jws"
	"golang.org/x/oauth2"

	"github.com/kedge-mcp/kedge/internal/authmeta"
)

// useNonce is the error by which a server asks for a proof with its nonce.
const useNonce = "use_dpop_nonce"

// wantsDPoP reports whether tokens should be bound to a key (RFC 9449): when the
// resource insists, or when both it and the issuer are able.
func (a *authority) wantsDPoP(c authmeta.Challenge) bool {
	if a.resource.DPoPRequired || c.DPoP && !c.Bearer {
		return true
	}
	return slices.Contains(a.DPoPAlgorithms, "ES256") && (c.DPoP || slices.Contains(a.resource.DPoPAlgorithms, "ES256"))
}

func isDPoP(t *oauth2.Token) bool { return strings.EqualFold(t.TokenType, "DPoP") }

func newDPoPKey() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	return key.Bytes()
}

// A prover adds DPoP proofs to requests for one server, which it may change.
type prover struct {
	key       *ecdsa.PrivateKey
	public    jwk.Key
	tokenHash string
	nonce     atomic.Value // the server's latest
	next      http.RoundTripper
}

// newProver returns a prover for an access token, or for none at a token endpoint.
func newProver(rawKey []byte, accessToken string, next http.RoundTripper) (*prover, error) {
	key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), rawKey)
	if err != nil {
		return nil, fmt.Errorf("the stored DPoP key is damaged; forget this server and sign in again: %w", err)
	}
	p := &prover{key: key, next: next}
	if accessToken != "" {
		hash := sha256.Sum256([]byte(accessToken))
		p.tokenHash = base64.RawURLEncoding.EncodeToString(hash[:])
	}
	p.public, err = jwk.Import[jwk.Key](&key.PublicKey)
	return p, err
}

func (p *prover) RoundTrip(req *http.Request) (*http.Response, error) {
	proof, err := p.prove(req)
	if err != nil {
		return nil, err
	}
	req.Header.Set("DPoP", proof)
	resp, err := p.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if nonce := resp.Header.Get("DPoP-Nonce"); nonce != "" {
		p.nonce.Store(nonce)
	}
	return resp, nil
}

func (p *prover) prove(req *http.Request) (string, error) {
	header := jws.NewHeaders()
	if err := errors.Join(header.Set(jws.TypeKey, "dpop+jwt"), header.Set(jws.JWKKey, p.public)); err != nil {
		return "", err
	}
	nonce, _ := p.nonce.Load().(string)
	return sign(claims{
		Method:    cmp.Or(req.Method, http.MethodGet),
		URL:       authmeta.Origin(req.URL) + cmp.Or(req.URL.EscapedPath(), "/"),
		TokenHash: p.tokenHash,
		Nonce:     nonce,
	}, jwa.ES256(), p.key, header)
}
