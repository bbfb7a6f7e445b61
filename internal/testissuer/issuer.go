// Package testissuer is an authorization server that signs whatever it is told
// to, for tests and benchmarks of the servers that check its tokens.
package testissuer

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/lestrrat-go/jwx/v4/jwk"
	"github.com/lestrrat-go/jwx/v4/jws/jwsbb"

	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/jsonx"
)

// The credentials that introspection takes.
const (
	ClientID     = "server"
	ClientSecret = "a secret+/="
)

// Claims are the members of a token, a header or a key. A nil value removes one.
type Claims map[string]any

// With returns c with changes made.
func (c Claims) With(changes Claims) Claims {
	c = maps.Clone(c)
	maps.Copy(c, changes)
	maps.DeleteFunc(c, func(_ string, value any) bool { return value == nil })
	return c
}

// A Key signs tokens.
type Key struct {
	ID, Algorithm string
	// Fields are published with it.
	Fields Claims

	private crypto.Signer
}

// NewKey returns a new ES256 key.
func NewKey(id string) Key {
	return Key{ID: id, Algorithm: "ES256", private: expect.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
}

// RSAKey returns an RS256 key. It is always the same one, as they are slow to make.
func RSAKey(id string) Key { return Key{ID: id, Algorithm: "RS256", private: rsaKey()} }

var rsaKey = sync.OnceValue(func() *rsa.PrivateKey { return expect.Must(rsa.GenerateKey(rand.Reader, 2048)) })

// Sign returns a JWT, with changes, which may be nil, made to the usual header.
func (k Key) Sign(claims, changes Claims) string {
	signed := Encode(Claims{"typ": "JWT", "alg": k.Algorithm, "kid": k.ID}.With(changes)) + "." + Encode(claims)
	return signed + "." + base64.RawURLEncoding.EncodeToString(expect.Must(jwsbb.Sign(k.private, k.Algorithm, []byte(signed), nil)))
}

// Encode returns one part of a JWT.
func Encode(c Claims) string {
	return base64.RawURLEncoding.EncodeToString(expect.Must(jsonx.Marshal(c)))
}

// Public returns the key as it is published.
func (k Key) Public() Claims {
	var c Claims
	if err := jsonx.Unmarshal(expect.Must(jsonx.Marshal(expect.Must(jwk.PublicKeyOf(k.private)))), &c); err != nil {
		panic(err)
	}
	return c.With(Claims{"kid": k.ID, "use": "sig"}).With(k.Fields)
}

// An Issuer is an [http.Handler] with metadata, keys and introspection. It is
// safe for concurrent use.
type Issuer struct {
	// URL is where it is served, and its name.
	URL string

	mu     sync.Mutex
	keys   []Key
	opaque map[string]Claims
	down   bool
	hits   map[string]int
}

// New returns an Issuer that publishes one RSA key.
func New(url string) *Issuer {
	return &Issuer{URL: url, keys: []Key{RSAKey("first")}, opaque: map[string]Claims{}, hits: map[string]int{}}
}

// Claims returns those of an access token that lasts an hour.
func (s *Issuer) Claims(audience, subject, scope string) Claims {
	now := time.Now()
	return Claims{"iss": s.URL, "aud": audience, "sub": subject, "scope": scope, "iat": now.Unix(), "exp": now.Add(time.Hour).Unix()}
}

// Sign returns a JWT signed with the first key that is published.
func (s *Issuer) Sign(claims Claims) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.keys[0].Sign(claims, nil)
}

// Publish replaces the keys.
func (s *Issuer) Publish(keys ...Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys = keys
}

// Grant makes token active with the given claims, or revokes it if they are nil.
func (s *Issuer) Grant(token string, claims Claims) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.opaque[token] = claims
}

// SetDown has every request answered with 502, or not.
func (s *Issuer) SetDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
}

// Hits counts the requests for a path, such as "/keys" or "/introspect".
func (s *Issuer) Hits(path string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hits[path]
}

func (s *Issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hits[r.URL.Path]++
	status, body := s.answer(r)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(expect.Must(jsonx.Marshal(body))) // the client reports a broken answer
}

func (s *Issuer) answer(r *http.Request) (int, Claims) {
	if s.down {
		return http.StatusBadGateway, nil
	}
	home := expect.Must(url.Parse(s.URL))
	switch origin := "http://" + home.Host; r.URL.Path {
	case strings.TrimSuffix(home.Path, "/") + "/.well-known/openid-configuration":
		return http.StatusOK, Claims{"issuer": s.URL, "jwks_uri": origin + "/keys", "introspection_endpoint": origin + "/introspect"}
	case "/keys":
		keys := []Claims{}
		for _, k := range s.keys {
			keys = append(keys, k.Public())
		}
		return http.StatusOK, Claims{"keys": keys}
	case "/introspect":
		if id, secret, _ := r.BasicAuth(); id != ClientID || secret != url.QueryEscape(ClientSecret) {
			return http.StatusUnauthorized, nil
		}
		claims := s.opaque[r.PostFormValue("token")]
		return http.StatusOK, Claims{"active": claims != nil}.With(claims)
	}
	return http.StatusNotFound, nil
}
