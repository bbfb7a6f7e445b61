// Package seal turns bytes into tokens that a client can hold but can neither
// read nor forge.
//
// A token is URL-safe base64 of a format byte, 1, then an AES-256-GCM nonce,
// ciphertext and tag. The cipher's key is HKDF-SHA256 of a secret.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"strings"
)

const (
	format = 1
	// MinSecret is the least length of a secret, in bytes.
	MinSecret = 32
)

var encoding = base64.RawURLEncoding.Strict()

// Secrets splits a comma-separated list, and checks each one's length.
func Secrets(list string) ([]string, error) {
	if list == "" {
		return nil, nil
	}
	secrets := strings.Split(list, ",")
	for i, secret := range secrets {
		if secrets[i] = strings.TrimSpace(secret); len(secrets[i]) < MinSecret {
			return nil, fmt.Errorf("key %d of %d has %d bytes and needs at least %d; make one with `openssl rand -base64 32`",
				i+1, len(secrets), len(secrets[i]), MinSecret)
		}
	}
	return secrets, nil
}

// A Ring seals with its first key and opens with any. It is safe for concurrent use.
type Ring struct{ keys []cipher.AEAD }

// NewRing derives a key from each secret. Rings of different epochs share no key.
func NewRing(secrets []string, epoch string) *Ring {
	r := new(Ring)
	for _, secret := range secrets {
		key := must(hkdf.Key(sha256.New, []byte(secret), []byte(epoch), "kedge seal 1", 32))
		r.keys = append(r.keys, must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(key)))))
	}
	return r
}

// Seal returns a token for data that opens only with the same bindings. The
// first binding names the token's purpose.
func (r *Ring) Seal(data []byte, bindings ...string) string {
	return encoding.EncodeToString(r.keys[0].Seal([]byte{format}, nil, data, join(bindings)))
}

// Open returns the data in token, and whether the token is genuine.
func (r *Ring) Open(token string, bindings ...string) ([]byte, bool) {
	sealed, err := encoding.DecodeString(token)
	if err != nil || len(sealed) == 0 || sealed[0] != format {
		return nil, false
	}
	bound := join(bindings)
	for _, key := range r.keys {
		if data, err := key.Open(nil, nil, sealed[1:], bound); err == nil {
			return data, true
		}
	}
	return nil, false
}

// join gives each binding its length, so that no two lists read the same.
func join(bindings []string) []byte {
	var joined []byte
	for _, b := range bindings {
		joined = append(binary.AppendUvarint(joined, uint64(len(b))), b...)
	}
	return joined
}

// must is for calls that fail only on sizes, which are constants here.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
