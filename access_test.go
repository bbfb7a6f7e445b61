package kedge_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/auth/jwt"
	"github.com/kedge-mcp/kedge/internal/authmeta"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestResourceMetadata(t *testing.T) {
	const wellKnown = "/.well-known/oauth-protected-resource"
	alone := func(h http.Handler) http.Handler { return h }
	routed := func(h http.Handler) http.Handler {
		mux := http.NewServeMux()
		mux.Handle("/mcp", h)
		mux.Handle("/v1/", http.StripPrefix("/v1", h))
		return mux
	}
	for name, c := range map[string]struct {
		audience, public   string
		mount              func(http.Handler) http.Handler
		endpoint           string
		location, resource string
	}{
		"on loopback":        {"shop", "", alone, "http://localhost:8080/mcp/", "http://localhost:8080" + wellKnown + "/mcp", "http://localhost:8080/mcp"},
		"at the root":        {"shop", "", alone, "http://localhost/", "http://localhost" + wellKnown, "http://localhost"},
		"behind TLS":         {"https://api.example.com", "", alone, "http://a.example.com/mcp", "https://a.example.com" + wellKnown + "/mcp", "https://a.example.com/mcp"},
		"by its audience":    {"https://a.example.com", "", alone, "http://a.example.com/mcp", "https://a.example.com" + wellKnown, "https://a.example.com"},
		"by its public URL":  {"shop", "https://a.example.com/x/mcp", alone, "http://localhost/mcp", "https://a.example.com" + wellKnown + "/x/mcp", "https://a.example.com/x/mcp"},
		"on one route":       {"shop", "", routed, "http://localhost/mcp", "http://localhost/mcp?oauth-protected-resource", "http://localhost/mcp"},
		"under a prefix":     {"shop", "", routed, "http://localhost/v1/mcp", "http://localhost/v1/mcp?oauth-protected-resource", "http://localhost/v1/mcp"},
		"routed, but public": {"shop", "https://a.example.com", routed, "http://localhost/mcp", "https://a.example.com/mcp?oauth-protected-resource", "https://a.example.com"},
	} {
		expect.Bubble(t, name, func(t *testing.T) {
			v, err := jwt.New("https://login.example.com", c.audience, &jwt.Options{Scopes: []string{"shop"}}) // no request here needs it
			expect.Equal(t, err, nil)
			h := c.mount(serve(t, newShop(nil), &kedge.HTTPOptions{Auth: v, PublicURL: c.public}).handler)
			refused, served := httptest.NewRecorder(), httptest.NewRecorder()
			h.ServeHTTP(refused, httptest.NewRequest(http.MethodPost, c.endpoint, nil))
			expect.Equal(t, refused.Code, 401)
			expect.Equal(t, authmeta.ParseChallenge(refused.Header()).ResourceMetadata, c.location)
			h.ServeHTTP(served, httptest.NewRequest(http.MethodGet, c.location, nil))
			expect.Equal(t, served.Body.String(), fmt.Sprintf(`{"resource":%q,"authorization_servers":["https://login.example.com"],`+
				`"scopes_supported":["shop"],"bearer_methods_supported":["header"]}`, c.resource))
		})
	}
	expect.Bubble(t, "is not there with API keys alone", func(t *testing.T) {
		keys, _ := auth.Keys(auth.Key{Name: "a", Secret: "the-secret-of-ada"})
		w := serve(t, newShop(nil), &kedge.HTTPOptions{Auth: keys})
		expect.Equal(t, w.send("ping", "{}").is(t, 401).header.Get("WWW-Authenticate"), `Bearer realm="mcp"`)
		served := httptest.NewRecorder()
		w.handler.ServeHTTP(served, httptest.NewRequest(http.MethodGet, "http://localhost"+wellKnown, nil))
		expect.Equal(t, served.Code, 404)
	})
}

func TestAnAuthenticatorThatNamesNobodyLetsNobodyIn(t *testing.T) {
	expect.Bubble(t, "as when it looks up a key that is not there", func(t *testing.T) {
		var log output
		callers := map[string]*mcp.Caller{"known": {Subject: "ada"}}
		lookUp := auth.Func(func(r *http.Request) (*mcp.Caller, error) { return callers[auth.Bearer(r)], nil })
		w := serve(t, newShop(nil), &kedge.HTTPOptions{Auth: lookUp, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		w.with("Authorization", "Bearer known").send("ping", "{}").is(t, 200)
		w.with("Authorization", "Bearer unknown").send("ping", "{}").is(t, 401)
		expect.InOrder(t, log.text(), "neither a caller nor an error")
	})
}

func TestCORS(t *testing.T) {
	expect.Bubble(t, "is for named origins", func(t *testing.T) {
		const page = "https://app.example.com"
		keys, _ := auth.Keys(auth.Key{Name: "a", Secret: "the-secret-of-ada"})
		w := serve(t, newShop(nil), &kedge.HTTPOptions{Auth: keys, AllowedOrigins: []string{page}})
		preflight := func(origin string) *reply {
			return w.with("Origin", origin, "Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,mcp-param-region").
				do(http.MethodOptions, "", nil)
		}
		h := preflight(page).is(t, 204).header
		expect.Equal(t, h.Get("Access-Control-Allow-Origin"), page)
		expect.Equal(t, h.Get("Access-Control-Allow-Headers"), "authorization,mcp-param-region")
		for key, status := range map[string]int{"wrong": 401, "the-secret-of-ada": 200} {
			h := w.with("Origin", page, "X-API-Key", key).send("ping", "{}").is(t, status).header
			expect.Equal(t, h.Get("Access-Control-Allow-Origin")+" "+h.Get("Vary"), page+" Origin")
			expect.InOrder(t, h.Get("Access-Control-Expose-Headers"), "Mcp-Session-Id", "WWW-Authenticate", "Retry-After")
		}
		for _, origin := range []string{"https://app.example.com.example.org", "null", "http://localhost:3000"} {
			expect.Equal(t, preflight(origin).is(t, 403, "AllowedOrigins").header.Get("Access-Control-Allow-Origin"), "")
		}
	})
}

func TestRateLimit(t *testing.T) {
	pings := func(n int) string {
		return "[" + strings.Repeat(request(1, "ping", "{}")+",", n-1) + request(1, "ping", "{}") + "]"
	}
	expect.Bubble(t, "is each caller's own, and counts a batch's members", func(t *testing.T) {
		w := serve(t, newShop(nil), &kedge.HTTPOptions{Auth: byName, RateLimit: 10}).session("2025-03-26", "{}")
		w.post(pings(6)).is(t, 200)
		expect.Equal(t, w.post(pings(4)).is(t, 429, "10 messages a minute").header.Get("Retry-After"), "12")
		w.post(pings(2)).is(t, 200)
		expect.Equal(t, w.get().is(t, 429).header.Get("Retry-After"), "6")
		w.with("User", "other", "Mcp-Session-Id", "").send("ping", "{}").is(t, 200)
		synctest.Sleep(24 * time.Second)
		w.post(pings(4)).is(t, 200)
		synctest.Sleep(time.Hour)
		w.post(pings(11)).is(t, 413, "split it")
		w.post(pings(10)).is(t, 200)
		w.send("ping", "{}").is(t, 429)
	})
	expect.Bubble(t, "tells anonymous callers apart by address", func(t *testing.T) {
		h := serve(t, newShop(nil), &kedge.HTTPOptions{RateLimit: 1}).handler
		var got []int
		for _, remote := range []string{"192.0.2.1:1", "192.0.2.1:2", "192.0.2.2:1", "[2001:db8::1]:1", "[2001:db8::2]:1", "@", "@"} {
			r, w := httptest.NewRequest(http.MethodPost, shopURL, strings.NewReader(request(1, "ping", "{}"))), httptest.NewRecorder()
			r.RemoteAddr = remote
			h.ServeHTTP(w, r)
			got = append(got, w.Code)
		}
		expect.Equal(t, fmt.Sprint(got), "[200 429 200 200 429 200 429]")
	})
}
