package jwt_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/auth/jwt"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/testissuer"
)

const metadata = `resource_metadata="https://mcp.example.com/.well-known/oauth-protected-resource/mcp"`

func TestBadTokens(t *testing.T) {
	now := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).Unix() // where a bubble begins
	good := claims{"iss": issuerURL, "aud": audience, "sub": "ada", "scope": "read", "exp": now + 3600}
	key, sealing, pinned := testissuer.RSAKey("first"), testissuer.NewKey("sealing"), testissuer.RSAKey("pinned")
	sealing.Fields, pinned.Fields = claims{"use": "enc"}, claims{"alg": "PS256"}
	with := func(changes claims) string { return key.Sign(good.With(changes), nil) }
	parts := strings.Split(with(nil), ".")
	encode := base64.RawURLEncoding.EncodeToString
	stranger := testissuer.NewKey("stranger")

	shared := testissuer.Encode(claims{"alg": "HS256", "kid": "first"}) + "." + parts[1]
	mac := hmac.New(sha256.New, []byte(key.Public()["n"].(string)))
	mac.Write([]byte(shared))

	for name, c := range map[string]struct{ token, reason string }{
		"not a JWT":             {"0123456789abcdef", "not a signed JWT"},
		"encrypted":             {parts[0] + ".a.b.c.d", "not a signed JWT"},
		"too long":              {with(claims{"pad": strings.Repeat("x", 40<<10)}), "the limit is 32768"},
		"claims of no shape":    {parts[0] + "." + encode([]byte("[]")) + "." + parts[2], "not a JSON object"},
		"a claim twice":         {parts[0] + "." + encode([]byte(`{"aud":"a","aud":"b"}`)) + "." + parts[2], "each name once"},
		"alg none":              {testissuer.Encode(claims{"alg": "none"}) + "." + parts[1] + ".", "algorithm was 'none'"},
		"no alg":                {key.Sign(good, claims{"alg": nil}), "algorithm was ''"},
		"public key as secret":  {shared + "." + encode(mac.Sum(nil)), "algorithm was 'HS256'"},
		"alg of another family": {key.Sign(good, claims{"alg": "ES256"}), "signature does not match"},
		"alg not the key's":     {pinned.Sign(good, nil), "algorithm was 'RS256', expected 'PS256'"},
		"critical extension":    {key.Sign(good, claims{"crit": []string{"x"}, "x": 1}), "extension"},
		"no signature":          {parts[0] + "." + parts[1] + ".", "signature does not match"},
		"changed claims":        {parts[0] + "." + testissuer.Encode(good.With(claims{"sub": "root"})) + "." + parts[2], "signature does not match"},
		"unknown key":           {stranger.Sign(good, nil), "does not publish the token's key (kid 'stranger')"},
		"borrowed key id":       {stranger.Sign(good, claims{"kid": "first"}), "signature does not match the key 'first'"},
		"key brought along":     {stranger.Sign(good, claims{"kid": nil, "jwk": stranger.Public()}), "does not publish"},
		"key for encryption":    {sealing.Sign(good, nil), "does not publish"},
		"other issuer":          {with(claims{"iss": issuerURL + "2"}), "issuer was '" + issuerURL + "2', expected '" + issuerURL + "'"},
		"issuer with a slash":   {with(claims{"iss": issuerURL + "/"}), "issuer was"},
		"no issuer":             {with(claims{"iss": nil}), "issuer was ''"},
		"other audience":        {with(claims{"aud": "https://other.example.com"}), "audience was 'https://other.example.com', expected '" + audience + " or shop'"},
		"audience above":        {with(claims{"aud": "https://mcp.example.com"}), "audience was"},
		"audience below":        {with(claims{"aud": audience + "/x"}), "audience was"},
		"audience among words":  {with(claims{"aud": "x " + audience}), "audience was"},
		"no audience":           {with(claims{"aud": nil}), "audience was ''"},
		"expired":               {with(claims{"exp": now}), "expired at 2000-01-01T00:00:00Z"},
		"expired in 1970":       {with(claims{"exp": 0}), "expired at 1970"},
		"no expiry":             {with(claims{"exp": nil}), "no expiry"},
		"expiry as text":        {with(claims{"exp": "soon"}), "exp was"},
		"expiry in ms":          {with(claims{"exp": now * 1000}), "expected a time in seconds"},
		"not yet valid":         {with(claims{"nbf": now + 120}), "not valid until"},
		"nobody":                {with(claims{"sub": nil}), "neither a subject nor a client"},
		"bound to a key":        {with(claims{"cnf": claims{"jkt": "x"}}), "bound to a key"},
		"ID token with nonce":   {with(claims{"nonce": "n"}), "ID token"},
		"ID token with at_hash": {with(claims{"at_hash": "h"}), "ID token"},
		"bare ID token":         {with(claims{"aud": "shop", "scope": nil}), "could be an ID token"},
		"Keycloak ID token":     {with(claims{"typ": "ID"}), "typ was 'ID'"},
		"Cognito ID token":      {with(claims{"token_use": "id"}), "token_use was 'id'"},
		"logout token":          {key.Sign(good, claims{"typ": "logout+jwt"}), "type was 'logout+jwt'"},
	} {
		expect.Bubble(t, name, func(t *testing.T) {
			s, issuer := start(t, jwt.Options{Audiences: []string{"shop"}})
			issuer.Publish(key, sealing, pinned)
			s.admits(with(nil), "ada")
			for range 2 {
				expect.Equal(t, s.refuses(c.token, 401, c.reason), `Bearer error="invalid_token", `+metadata)
			}
		})
	}
}

func TestGoodTokens(t *testing.T) {
	expect.Bubble(t, "as issuers write them", func(t *testing.T) {
		s, issuer := start(t, jwt.Options{Audiences: []string{"shop"}})
		rsa, ec, broken := testissuer.RSAKey("rsa"), testissuer.NewKey("ec"), testissuer.NewKey("broken")
		broken.Fields = claims{"kty": "unheard of"}
		issuer.Publish(broken, rsa, ec)
		good := issuer.Claims(audience, "ada", "read write")
		pss := rsa
		pss.Algorithm = "PS256"

		s.admits(rsa.Sign(good.With(claims{"name": "Ada L"}), nil), "ada at "+issuerURL+" [read write] Ada L")
		s.admits(pss.Sign(good, nil), "ada")
		s.admits(ec.Sign(good, claims{"kid": nil, "typ": nil}), "ada")
		s.admits(ec.Sign(good.With(claims{"aud": "shop", "scope": nil}), claims{"typ": "at+jwt"}), "[]")
		s.admits(ec.Sign(good.With(claims{"aud": []string{"x", "HTTPS://MCP.example.com:443/mcp/"}}), nil), "ada")
		s.admits(ec.Sign(good.With(claims{"scope": nil, "scp": []string{"a", "b"}}), nil), "[a b]")
		s.admits(ec.Sign(good.With(claims{"typ": "Bearer", "nonce": "n"}), nil), "ada")
		s.admits(ec.Sign(good.With(claims{"sub": nil, "client_id": "robot"}), nil), "client:robot")
		s.admits(ec.Sign(good.With(claims{"nbf": time.Now().Unix() + 30, "exp": float64(time.Now().Unix()) + 60.5}), nil), "ada")
		expect.Equal(t, issuer.Hits("/keys") <= 2, true)
	})
	expect.Bubble(t, "from an issuer whose name ends in a slash", func(t *testing.T) {
		issuer := testissuer.New("http://localhost/")
		v, err := jwt.New("http://localhost", audience, &jwt.Options{Transport: transportTo(t, issuer)})
		serve(t, v, err).admits(issuer.Sign(issuer.Claims(audience, "ada", "")), "ada")
		expect.Equal(t, v.Resource().Issuers[0], "http://localhost/")
	})
	expect.Bubble(t, "until they expire, though seen before", func(t *testing.T) {
		s, issuer := start(t, jwt.Options{})
		token := issuer.Sign(issuer.Claims(audience, "ada", "").With(claims{"exp": time.Now().Unix() + 60}))
		s.admits(token, "ada")
		synctest.Sleep(59 * time.Second)
		s.admits(token, "ada")
		synctest.Sleep(time.Second)
		s.refuses(token, 401, "expired")
	})
	expect.Bubble(t, "with the required scopes, or broader ones", func(t *testing.T) {
		s, issuer := start(t, jwt.Options{Scopes: []string{"read"}, Implies: map[string][]string{"admin": {"write"}, "write": {"read", "admin"}}})
		expect.Equal(t, s.refuses("", 401, "no credentials"), `Bearer scope="read", `+metadata)
		s.admits(issuer.Sign(issuer.Claims(audience, "ada", "admin")), "[admin write read]")
		for range 2 {
			challenge := s.refuses(issuer.Sign(issuer.Claims(audience, "ada", "other")), 403, "scopes of 'ada' were ['other']")
			expect.Equal(t, challenge, `Bearer error="insufficient_scope", scope="read", `+metadata)
		}
	})
	expect.Bubble(t, "beside API keys", func(t *testing.T) {
		issuer := testissuer.New(issuerURL)
		keys, _ := auth.Keys(auth.Key{Name: "cron", Secret: "the-secret-of-cron"})
		v, err := jwt.New(issuerURL, audience, introspecting(jwt.Options{Transport: transportTo(t, issuer)}))
		s := serve(t, auth.Any(keys, v), err)
		s.admits("the-secret-of-cron", "cron at api-key")
		expect.Equal(t, issuer.Hits("/introspect"), 0)
		s.admits(issuer.Sign(issuer.Claims(audience, "ada", "")), "ada")
		expect.Equal(t, s.refuses("", 401, "no credentials"), "Bearer "+metadata)
		s.refuses("neither", 401, "match no API key; the issuer says")
	})
}

func TestBadSetUp(t *testing.T) {
	for _, c := range []struct {
		issuer, audience string
		opts             *jwt.Options
		want             string
	}{
		{"http://login.example.com", audience, nil, "only on loopback"},
		{"login.example.com", audience, nil, "not an https:// URL"},
		{"https://login.example.com/.well-known/openid-configuration", audience, nil, "/.well-known/"},
		{"https://login.example.com", "", nil, "an audience is needed"},
		{"https://login.example.com", audience, &jwt.Options{ClientID: "x"}, "both"},
		{"https://login.example.com", audience, &jwt.Options{Scopes: []string{"a b"}}, "not a scope"},
	} {
		if _, err := jwt.New(c.issuer, c.audience, c.opts); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func BenchmarkSeenToken(b *testing.B) {
	web := httptest.NewUnstartedServer(nil)
	issuer := testissuer.New("http://" + web.Listener.Addr().String())
	web.Config.Handler = issuer
	web.Start()
	defer web.Close()
	v, err := jwt.New(issuer.URL, audience, nil)
	if err != nil {
		b.Fatal(err)
	}
	r := httptest.NewRequest(http.MethodPost, audience, nil)
	r.Header.Set("Authorization", "Bearer "+issuer.Sign(issuer.Claims(audience, "ada", "read")))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := v.Authenticate(r); err != nil {
			b.Fatal(err)
		}
	}
}
