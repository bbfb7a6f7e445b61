package client_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/jsonrpc"
	"github.com/kedge-mcp/kedge/kedgetest"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestEraDetection(t *testing.T) {
	unsupported := func(list string) string { return rpcError(mcp.CodeUnsupportedVersion, `{"supported":[`+list+`]}`) }
	for name, c := range map[string]struct {
		replies []string // to each server/discover
		want    string   // "" if connecting fails
	}{
		"a result":               {[]string{discovered}, stateless},
		"method not found":       {[]string{rpcError(mcp.CodeMethodNotFound, "null")}, handshake},
		"any other error":        {[]string{rpcError(0, "null")}, handshake},
		"an error with no id":    {[]string{`{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"no"}}`}, handshake},
		"no supportedVersions":   {[]string{result("")}, handshake},
		"silence":                {[]string{silence}, handshake},
		"only older revisions":   {[]string{unsupported(`"2025-03-26","2025-06-18"`)}, "2025-06-18"},
		"the revision just sent": {[]string{unsupported(`"2026-07-28"`), discovered}, stateless},
		"the same twice":         {[]string{unsupported(`"2026-07-28"`), unsupported(`"2026-07-28"`)}, ""},
		"only newer revisions":   {[]string{unsupported(`"2099-01-01"`)}, ""},
		"a modern error":         {[]string{rpcError(mcp.CodeMissingCapability, "null")}, ""},
	} {
		expect.Bubble(t, name, func(t *testing.T) {
			sent := new(record)
			got, _, err := script(func(m *jsonrpc.Message) string {
				if m.Method != mcp.MethodDiscover {
					return ""
				}
				return c.replies[sent.count(mcp.MethodDiscover)-1]
			}).connect(t, &client.Options{Trace: sent.trace})
			expect.Equal(t, sent.count(mcp.MethodDiscover), len(c.replies))
			if c.want == "" {
				failure(t, err, "connect")
				expect.Equal(t, sent.count("initialize"), 0)
			} else {
				expect.Equal(t, expect.Must(got, err).Revision(), c.want)
			}
		})
	}
}

func TestAStatelessServerThatIsSlowToStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ready := time.Now().Add(time.Minute)
		c := script(func(m *jsonrpc.Message) string {
			time.Sleep(time.Until(ready))
			return on(mcp.MethodDiscover, discovered)(m) + on("initialize", rpcError(mcp.CodeMethodNotFound, "null"))(m)
		}).client(t, nil)
		expect.Equal(t, c.Revision(), stateless)
	})
}

// slowSignIn takes a minute to answer a 401, as a user at a browser does.
type slowSignIn struct{ http.RoundTripper }

func (s slowSignIn) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := s.RoundTripper.RoundTrip(r)
	if err != nil || resp.StatusCode != http.StatusUnauthorized || r.Method != http.MethodPost {
		return resp, err
	}
	_ = resp.Body.Close()
	time.Sleep(time.Minute)
	r = r.Clone(r.Context())
	r.Body = expect.Must(r.GetBody())
	r.Header.Set("Authorization", "Bearer token")
	return s.RoundTripper.RoundTrip(r)
}

func TestSigningInIsNotSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hc := kedgetest.HTTPClient(t, on(mcp.MethodDiscover, discovered).overHTTP(func(w http.ResponseWriter, r *http.Request, _ *jsonrpc.Message) bool {
			anonymous := r.Header.Get("Authorization") == ""
			if anonymous {
				w.WriteHeader(http.StatusUnauthorized)
			}
			return anonymous
		}))
		hc.Transport = slowSignIn{hc.Transport}
		c := expect.Must(client.Dial(t.Context(), kedgetest.URL, &client.Options{HTTPClient: hc}))
		defer c.Close()
		expect.Equal(t, c.Revision(), stateless)
	})
}

func TestSilenceOverHTTP(t *testing.T) {
	for name, opensStream := range map[string]bool{"no reply": false, "a stream with no events": true} {
		expect.Bubble(t, name, func(t *testing.T) {
			start := time.Now()
			c := expect.Must(dial(t, plain.overHTTP(func(w http.ResponseWriter, r *http.Request, m *jsonrpc.Message) bool {
				if m.Method != mcp.MethodDiscover {
					return false
				}
				if opensStream {
					events(w, nil, ":\n\n")
				}
				<-r.Context().Done()
				return true
			}), client.Options{}))
			expect.Equal(t, c.Revision(), handshake)
			expect.Equal(t, time.Since(start), 5*time.Second)
		})
	}
}

func TestStatusesThatSayNothingOfTheEra(t *testing.T) {
	for status, fallsBack := range map[int]bool{202: true, 400: true, 404: true, 405: true, 422: true, 401: false, 403: false, 429: false, 500: false, 503: false} {
		expect.Bubble(t, strconv.Itoa(status), func(t *testing.T) {
			c, err := dial(t, plain.overHTTP(func(w http.ResponseWriter, _ *http.Request, m *jsonrpc.Message) bool {
				if m.Method == mcp.MethodDiscover {
					http.Error(w, "no", status)
				}
				return m.Method == mcp.MethodDiscover
			}), client.Options{})
			if fallsBack {
				expect.Equal(t, expect.Must(c, err).Revision(), handshake)
			} else {
				expect.Equal(t, failure(t, err, "HTTP").Status, status)
			}
		})
	}
}

func TestAPinnedRevisionIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		older := on("initialize", result(`"protocolVersion":"2025-03-26","capabilities":{}`))
		expect.Equal(t, older.client(t, nil).Revision(), "2025-03-26")
		_, _, err := older.connect(t, &client.Options{Revision: handshake})
		failure(t, err, "2025-03-26")
		_, _, err = older.connect(t, &client.Options{Revision: stateless})
		expect.Equal(t, code(err), mcp.CodeMethodNotFound)
	})
}

func TestCapabilitiesFitTheRevision(t *testing.T) {
	for revision, want := range map[string]string{
		handshake: `{"elicitation":{"form":{},"url":{}}}`, "2025-06-18": `{"elicitation":{}}`, "2025-03-26": `{}`,
	} {
		expect.Bubble(t, revision, func(t *testing.T) {
			declared := new(record)
			script(func(m *jsonrpc.Message) string {
				declared.add(string(m.Params.Get("capabilities")))
				return ""
			}).client(t, &client.Options{Revision: revision, Elicit: answerAs("Ada"), ElicitURL: answerAs("Ada")})
			expect.Equal(t, strings.TrimSpace(declared.String()), want)
		})
	}
}

// onlyLegacy hides the Streamable HTTP of h.
func onlyLegacy(h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && r.URL.RawQuery == "key=secret" {
			w.WriteHeader(http.StatusMethodNotAllowed)
		} else {
			h.ServeHTTP(w, r)
		}
	})
}

func TestFallbackToHTTPAndSSE(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := kedge.NewHTTPHandler(newShop(nil), &kedge.HTTPOptions{LegacySSE: true})
		t.Cleanup(func() { _ = h.Shutdown(t.Context()) })
		c := expect.Must(dial(t, onlyLegacy(h), client.Options{Elicit: answerAs("Ada")}))
		expect.Equal(t, expect.Must(client.Call[string](t.Context(), c, "greet", nil)), "Dr Ada")
	})
}

func TestAnEndpointEventCannotNameAnotherOrigin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := dial(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			expect.Equal(t, r.Host, "localhost")
			if r.Method == http.MethodGet {
				events(w, nil, "event: endpoint\ndata: http://localhost:81/post\n\n")
			} else {
				http.NotFound(w, r)
			}
		}), client.Options{})
		failure(t, err, "another origin")
	})
}
