package jwt

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/mcp"
)

// clockSkew is how far the issuer's clock may be ahead of ours. Expiry gets no
// such grace: a client can always refresh.
const clockSkew = time.Minute

// algorithms are those with a public key. A shared secret proves nothing here.
var algorithms = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA", "Ed25519"}

var errOpaque = errors.New("the token is not a signed JWT, and introspection is not set up")

// A token is a JWT taken apart. Nothing in it is verified.
type token struct {
	text           string
	header, claims mcp.Object
}

func parse(text string) (*token, error) {
	parts := strings.SplitN(text, ".", 4)
	if len(parts) != 3 {
		return nil, errOpaque
	}
	t := &token{text: text, header: decodePart(parts[0]), claims: decodePart(parts[1])}
	switch alg := t.header.Text("alg"); {
	case t.header == nil:
		return nil, errOpaque
	case t.claims == nil:
		return nil, errors.New("the token's claims are not a JSON object with each name once")
	case !slices.Contains(algorithms, alg):
		return nil, fmt.Errorf("algorithm was %.20q, expected one of %s", alg, strings.Join(algorithms, ", "))
	case t.header.Get("crit") != nil || t.header.Get("b64") != nil:
		return nil, errors.New("the token's header demands an extension that is not supported")
	}
	return t, nil
}

// decodePart returns nil unless part is an object.
func decodePart(part string) mcp.Object {
	data, err := base64.RawURLEncoding.DecodeString(part)
	if err != nil {
		return nil
	}
	object, _ := mcp.ParseObject(data)
	return object
}

// checkUse checks that a token's claims allow its use here and now, by whoever
// bears it. It returns the expiry, which is zero if there is none.
func checkUse(claims mcp.Object, ours audiences) (time.Time, error) {
	if _, err := ours.match(claims); err != nil {
		return time.Time{}, err
	}
	expires, expErr := instant(claims, "exp")
	begins, nbfErr := instant(claims, "nbf")
	switch now := time.Now(); {
	case expErr != nil || nbfErr != nil:
		return expires, errors.Join(expErr, nbfErr)
	case !expires.IsZero() && !now.Before(expires):
		return expires, fmt.Errorf("the token expired at %s, %v ago", expires.Format(time.RFC3339), now.Sub(expires).Round(time.Second))
	case begins.After(now.Add(clockSkew)):
		return expires, fmt.Errorf("the token is not valid until %s; check the clocks", begins.Format(time.RFC3339))
	case claims.Get("cnf") != nil:
		return expires, errors.New("the token is bound to a key (cnf), and this server takes only bearer tokens")
	}
	return expires, nil
}

// instant reads a claim that counts seconds since 1970. It is zero if absent.
func instant(claims mcp.Object, name string) (time.Time, error) {
	raw := claims.Get(name)
	if raw == nil {
		return time.Time{}, nil
	}
	const year5000 = 95_617_584_000
	seconds, err := strconv.ParseFloat(string(raw), 64)
	if err != nil || seconds < 0 || seconds > year5000 {
		return time.Time{}, fmt.Errorf("%s was %.40s, expected a time in seconds", name, raw)
	}
	return time.Unix(int64(seconds), 0).UTC(), nil
}

// audiences are the names of this server.
type audiences []string

// match returns the name by which claims address this server.
func (ours audiences) match(claims mcp.Object) (string, error) {
	var theirs []string
	if one, ok := jsonx.Unquote(claims.Get("aud")); ok {
		theirs = []string{one}
	} else if jsonx.Unmarshal(claims.Get("aud"), &theirs) != nil {
		theirs = nil
	}
	for _, name := range ours {
		if slices.ContainsFunc(theirs, func(aud string) bool { return canonical(aud) == canonical(name) }) {
			return name, nil
		}
	}
	return "", fmt.Errorf("audience was %.200q, expected %q", strings.Join(theirs, " "), strings.Join(ours, " or "))
}

// canonical evens out how clients spell one URL: the case of its host, a default
// port, a final slash. Any other name is exact.
func canonical(audience string) string {
	u, err := url.Parse(audience)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || strings.ContainsAny(audience, "?#@") {
		return audience
	}
	return authmeta.Origin(u) + strings.TrimSuffix(u.EscapedPath(), "/")
}
