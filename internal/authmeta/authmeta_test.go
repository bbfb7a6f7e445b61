package authmeta

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge/internal/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func parse(text string) *url.URL {
	u, _ := url.Parse(text)
	return u
}

// says reports whether err holds text, or is nil where text is empty.
func says(err error, text string) bool {
	return (err == nil) == (text == "") && strings.Contains(fmt.Sprint(err), text)
}

func TestParseChallenge(t *testing.T) {
	for header, want := range map[string]Challenge{
		``:                             {},
		`Bearer`:                       {Bearer: true},
		`bearer ERROR = invalid_token`: {Bearer: true, Error: "invalid_token"},
		`Basic realm="Bearer scope=x", scope="y"`:          {},
		`Negotiate abc==, Bearer scope="a  b"`:             {Bearer: true, Scopes: []string{"a", "b"}},
		`Bearer error_description="a \"b\", scope=c"`:      {Bearer: true, Description: `a "b", scope=c`},
		`Bearer resource_metadata=https://a/b?c=d error=e`: {Bearer: true, ResourceMetadata: "https://a/b?c=d", Error: "e"},
		"Bearer realm=\"\"\nDPoP error=\"use_dpop_nonce\"": {Bearer: true, DPoP: true, Error: "use_dpop_nonce"},
	} {
		if got := ParseChallenge(http.Header{"Www-Authenticate": strings.Split(header, "\n")}); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", header, got)
		}
	}
}

func TestParseURL(t *testing.T) {
	for text, want := range map[string]string{
		"https://example.com/a":        "",
		"http://LOCALHOST:1":           "",
		"http://[::1]:1":               "",
		"http://example.com":           "plain HTTP",
		"http://localhost.example.com": "plain HTTP",
		"https://a:b@example.com":      "a:xxxxx@",
		"file:///a":                    "not an https",
		"https://":                     "not an https",
		"https://a/\x00":               "bad URL",
	} {
		if _, err := ParseURL(text); !says(err, want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestCovers(t *testing.T) {
	for resource, want := range map[string]bool{
		"https://example.com/a/mcp":      true,
		"https://example.com/a/mcp/":     true,
		"HTTPS://EXAMPLE.com:443":        true,
		"https://example.com/a/m":        false,
		"https://example.com/a/mcp/b":    false,
		"https://example.com:8443/a/mcp": false,
		"http://example.com/a/mcp":       false,
		"":                               false,
	} {
		if Covers(resource, parse("https://example.com/a/mcp?b")) != want {
			t.Errorf("%q: want %v", resource, want)
		}
	}
}

// site serves documents by path, with SELF for its own URL, and records requests.
func site(t *testing.T, documents map[string]string) (self string, paths *[]string) {
	paths = new([]string)
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		*paths = append(*paths, r.URL.Path)
		if doc, ok := documents[r.URL.Path]; ok {
			fmt.Fprint(w, strings.ReplaceAll(doc, "SELF", "http://"+r.Host))
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s.URL, paths
}

func TestEveryLocationIsTried(t *testing.T) {
	self, paths := site(t, map[string]string{
		"/.well-known/oauth-protected-resource/mcp": `<!DOCTYPE html><p>Welcome`,
		"/.well-known/oauth-protected-resource":     `{"resource":"SELF/","authorization_servers":["SELF/t"]}`,
		"/.well-known/openid-configuration/t":       `{"issuer":"SELF"}`,
		"/t/.well-known/openid-configuration":       `{"issuer":"SELF/t/"}`,
	})
	c := NewClient(nil)
	resource, err := c.Resource(t.Context(), parse(self+"/mcp/"), self+"/gone")
	if err != nil || resource.Resource != self+"/" {
		t.Fatal(resource, err)
	}
	if server, err := c.Server(t.Context(), self+"/t"); err != nil || server.Issuer != self+"/t/" {
		t.Fatal(server, err)
	}
	want := []string{
		"/gone", "/.well-known/oauth-protected-resource/mcp", "/.well-known/oauth-protected-resource",
		"/.well-known/oauth-authorization-server/t", "/.well-known/openid-configuration/t", "/t/.well-known/openid-configuration",
	}
	if !slices.Equal(*paths, want) {
		t.Errorf("asked for %q", *paths)
	}
	if _, err := c.Server(t.Context(), self+"/other"); !errors.Is(err, ErrNotFound) {
		t.Error(err)
	}
}

func TestServerMetadata(t *testing.T) {
	const (
		entra  = `"cloud_instance_name":"microsoftonline.com"`
		tenant = "11111111-2222-3333-4444-555555555555"
	)
	for _, test := range []struct{ path, doc, want string }{
		{"/organizations/v2.0", `{"issuer":"SELF/{tenantid}/v2.0",` + entra + `}`, ""},
		{"/example.com/v2.0", `{"issuer":"SELF/` + tenant + `/v2.0",` + entra + `}`, ""},
		{"/organizations/v2.0", `{"issuer":"SELF/{tenantid}/v2.0"}`, "names the issuer"},
		{"/organizations/v2.0", `{"issuer":"https://example.com/{tenantid}/v2.0",` + entra + `}`, "names the issuer"},
		{"/" + tenant + "/v2.0", `{"issuer":"SELF/{tenantid}/v2.0",` + entra + `}`, "names the issuer"},
		{"", `{"issuer":"SELF","jwks_uri":"http://example.com"}`, "plain HTTP"},
		{"", `{"issuer":1}`, "not valid metadata"},
		{"", `{"issuer":"SELF"}` + strings.Repeat(" ", maxBody), "larger than"},
	} {
		self, _ := site(t, map[string]string{test.path + "/.well-known/openid-configuration": test.doc})
		if _, err := NewClient(nil).Server(t.Context(), self+test.path); !says(err, test.want) || errors.Is(err, ErrNotFound) {
			t.Errorf("%.100s: %v", test.doc, err)
		}
	}
}

func TestSilentServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := NewClient(&http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			conn, _ := net.Pipe()
			return conn, nil
		}})
		start := time.Now()
		if _, err := c.Server(t.Context(), "http://localhost"); err == nil || time.Since(start) != Timeout {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
	})
}

func TestIsPrivate(t *testing.T) {
	for want, addrs := range map[bool]string{
		true:  "127.0.0.2 ::1 0.0.0.0 0.1.2.3 :: 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 fd00::1 fe80::1%a ::ffff:10.0.0.1 64:ff9b::a00:1 224.0.0.1",
		false: "203.0.113.1 172.32.0.1 2001:db8::1 64:ff9b::cb00:7101",
	} {
		for addr := range strings.FieldsSeq(addrs) {
			if isPrivate(netip.MustParseAddr(addr)) != want {
				t.Errorf("%s: want %v", addr, want)
			}
		}
	}
}

// Every connection here goes to the one test server, and no name is looked up.
func TestLedBy(t *testing.T) {
	s := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		}
	}))
	defer s.Close()
	base := s.Client().Transport.(*http.Transport).Clone()
	base.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, s.Listener.Addr().String())
	}
	c := NewClient(base)
	c.lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		addrs := []netip.Addr{netip.MustParseAddr("203.0.113.1")}
		if host == "intranet.example.com" {
			addrs = append(addrs, netip.MustParseAddr("10.0.0.1"))
		}
		return addrs, nil
	}
	remote := c.LedBy(parse("https://example.com/mcp"))
	if err := remote.Check(t.Context(), "https://public.example.com"); err != nil {
		t.Error(err)
	}
	if err := remote.Check(t.Context(), "https://intranet.example.com"); !errors.Is(err, ErrPrivate) {
		t.Error(err)
	}
	for location, want := range map[string]error{
		"https://example.com/a":            nil,
		s.URL:                              ErrPrivate,
		"https://example.com/?to=" + s.URL: ErrPrivate,
		"https://rebinds.example.com":      ErrPrivate,
	} {
		if _, err := remote.Get(t.Context(), location); !errors.Is(err, want) {
			t.Errorf("%s: %v", location, err)
		}
		if _, err := c.LedBy(parse("http://localhost")).Get(t.Context(), location); err != nil {
			t.Errorf("%s, for a local server: %v", location, err)
		}
	}
}

func TestIssued(t *testing.T) {
	const host, tenant = "https://example.com/", "11111111-2222-3333-4444-555555555555"
	entra := Server{Issuer: host + "{tenantid}/v2.0", CloudInstance: "microsoftonline.com"}
	other := Server{Issuer: entra.Issuer}
	for iss, want := range map[string]bool{
		host + tenant + "/v2.0":  true,
		host + tenant + "/v2.0/": false,
		host + "a/v2.0":          false,
		tenant:                   false,
	} {
		if entra.Issued(iss) != want || other.Issued(iss) {
			t.Errorf("%s: want %v from Entra alone", iss, want)
		}
	}
}

func TestOnlyTheStartOfAChallengeIsRead(t *testing.T) {
	const last = ", scope=ab"
	for size, want := range map[int]string{64 << 10: "ab", 64<<10 + 1: "a"} {
		header := "Bearer" + strings.Repeat(" ", size-len("Bearer"+last)) + last
		expect.Equal(t, ParseChallenge(http.Header{"Www-Authenticate": {header}}).Scopes, []string{want})
	}
}

func TestRedirectsAreBounded(t *testing.T) {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if rest, more := strings.CutPrefix(r.URL.Path, "/x"); more {
			http.Redirect(w, r, "/"+rest, http.StatusFound)
		}
	}))
	defer s.Close()
	for redirects, want := range map[int]string{5: "", 6: "redirects more than 5 times"} {
		if _, err := NewClient(nil).Get(t.Context(), s.URL+"/"+strings.Repeat("x", redirects)); !says(err, want) {
			t.Errorf("%d redirects: %v", redirects, err)
		}
	}
}
