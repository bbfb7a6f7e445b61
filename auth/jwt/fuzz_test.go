package jwt_test

import (
	"encoding/base64"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/kedge-mcp/kedge/auth/jwt"
	"github.com/kedge-mcp/kedge/internal/expect"
)

func FuzzUnsignedToken(f *testing.F) {
	const payload = `{"iss":"` + issuerURL + `","aud":["` + audience + `"],"sub":"ada","exp":4e9,"nbf":0,"scp":["read"],"client_id":"c"}`
	f.Add(`{"alg":"none"}`, payload, "")
	f.Add(`{"alg":"ES256","typ":"at+jwt"}`, payload, string(make([]byte, 64)))
	f.Add(`{"alg":"RS256","kid":"1","crit":["b64"]}`, payload, "x")
	f.Fuzz(func(t *testing.T, header, payload, signature string) {
		synctest.Test(t, func(t *testing.T) {
			s, _ := start(t, jwt.Options{})
			encode := func(part string) string { return base64.RawURLEncoding.EncodeToString([]byte(part)) }
			expect.Equal(t, s.call(encode(header)+"."+encode(payload)+"."+encode(signature)).Code, http.StatusUnauthorized)
		})
	})
}
