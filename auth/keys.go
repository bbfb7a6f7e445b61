package auth

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/mcp"
)

// KeyIssuer is the [mcp.Caller.Issuer] of whoever calls with an API key.
const KeyIssuer = "api-key"

// minSecret puts a random key beyond guessing, since wrong guesses are not limited.
const minSecret, maxSecret = 16, 256

// A Key is an API key.
type Key struct {
	// Name is the caller's [mcp.Caller.Subject]. Keys with the same name are the
	// same caller, so a key can be replaced without ending sessions.
	Name string
	// Secret is 16 to 256 ASCII characters without spaces, and should be
	// random: `openssl rand -base64 32` makes one.
	Secret string
	// Scopes are all that the key holds.
	Scopes []string
}

// Keys accepts the given API keys, in the header X-API-Key, or in Authorization
// with or without "Bearer". The time it takes says nothing of their secrets.
func Keys(keys ...Key) (Authenticator, error) {
	if len(keys) == 0 {
		return nil, errors.New("there is no API key")
	}
	ring := make(keyring, len(keys))
	for i, k := range keys {
		if err := k.check(); err != nil {
			return nil, fmt.Errorf("API key %d: %w", i+1, err)
		}
		if twin := ring[:i].find(k.Secret); twin != nil {
			return nil, fmt.Errorf("the API keys %q and %q have the same secret; give each its own", twin.Subject, k.Name)
		}
		ring[i].digest = sha256.Sum256([]byte(k.Secret))
		ring[i].caller = &mcp.Caller{Issuer: KeyIssuer, Subject: k.Name, Scopes: slices.Clone(k.Scopes)}
	}
	return ring, nil
}

func (k Key) check() error {
	switch {
	case k.Name == "":
		return errors.New("it has no name")
	case k.Secret == "":
		return errors.New("its secret is empty; make one with `openssl rand -base64 32`")
	case len(k.Secret) > maxSecret || strings.ContainsFunc(k.Secret, func(r rune) bool { return r <= ' ' || r > '~' }):
		return fmt.Errorf("a secret has at most %d ASCII characters, and no space or line break", maxSecret)
	case len(k.Secret) < minSecret:
		return fmt.Errorf("a secret of under %d characters can be guessed; make one with `openssl rand -base64 32`", minSecret)
	}
	return authmeta.CheckScopes(k.Scopes...)
}

// A keyring holds digests, which have one length whatever the secret's.
type keyring []struct {
	digest [sha256.Size]byte
	caller *mcp.Caller
}

var errUnknownKey = errors.New("the credentials match no API key")

func (ring keyring) Authenticate(r *http.Request) (*mcp.Caller, error) {
	refusal := ErrNoCredentials
	for _, secret := range [...]string{r.Header.Get("X-Api-Key"), cmp.Or(Bearer(r), r.Header.Get("Authorization"))} {
		if secret == "" {
			continue
		}
		if caller := ring.find(secret); caller != nil {
			return caller, nil
		}
		refusal = errUnknownKey
	}
	return nil, refusal
}

func (ring keyring) find(secret string) (caller *mcp.Caller) {
	if len(secret) > maxSecret {
		return nil // an access token, most likely, and not worth hashing
	}
	digest := sha256.Sum256([]byte(secret))
	for i := range ring {
		if subtle.ConstantTimeCompare(digest[:], ring[i].digest[:]) == 1 {
			caller = ring[i].caller
		}
	}
	return caller
}
