package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kedge-mcp/kedge/auth"
)

const (
	apiKeyVar  = "KEDGE_API_KEY"
	maxKeyFile = 1 << 20
)

// readKeys returns the key in the environment and those in file, which may be "".
func readKeys(file string) (keys []auth.Key, err error) {
	if file != "" {
		if keys, err = readKeyFile(file); err != nil {
			return nil, fmt.Errorf("--api-keys: %w", err)
		}
	}
	if key := (auth.Key{Name: "default", Secret: secret(apiKeyVar)}); key.Secret != "" {
		if _, err := auth.Keys(key); err != nil {
			return nil, fmt.Errorf("%s: %w", apiKeyVar, err)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// readKeyFile never quotes a line, since any part of one may be a secret.
func readKeyFile(file string) (keys []auth.Key, err error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxKeyFile+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxKeyFile {
		return nil, fmt.Errorf("%s is over the limit of 1 MiB", file)
	}
	for i, line := range strings.Split(string(data), "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		key, err := parseKey(words)
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", file, i+1, err)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s holds no key; on each line write a name, a space and a key", file)
	}
	return keys, nil
}

var errKeyLine = errors.New("write a name, a space and a key, and after them only scope=NAME for each scope")

// parseKey wants scopes marked, so that a remark or a stray word never grants one.
func parseKey(words []string) (auth.Key, error) {
	if len(words) < 2 || strings.HasPrefix(words[1], "scope=") {
		return auth.Key{}, errKeyLine
	}
	key := auth.Key{Name: words[0], Secret: words[1]}
	for _, word := range words[2:] {
		scope, marked := strings.CutPrefix(word, "scope=")
		if !marked {
			return auth.Key{}, errKeyLine
		}
		key.Scopes = append(key.Scopes, scope)
	}
	_, err := auth.Keys(key)
	return key, err
}
