package jwt_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kedge-mcp/kedge/auth/jwt"
	"github.com/kedge-mcp/kedge/internal/expect"
	"github.com/kedge-mcp/kedge/internal/testissuer"
)

func TestRotation(t *testing.T) {
	expect.Bubble(t, "a new key works at once, and a withdrawn one stops", func(t *testing.T) {
		s, issuer := start(t, jwt.Options{})
		good := issuer.Claims(audience, "ada", "")
		old := issuer.Sign(good)
		s.admits(old, "ada")
		issuer.Publish(testissuer.NewKey("second"))
		s.admits(issuer.Sign(good), "ada")
		s.refuses(old, 401, "does not publish")
	})
	expect.Bubble(t, "a key replaced under its id", func(t *testing.T) {
		s, issuer := start(t, jwt.Options{})
		s.admits(issuer.Sign(issuer.Claims(audience, "ada", "")), "ada")
		issuer.Publish(testissuer.NewKey("first"))
		s.admits(issuer.Sign(issuer.Claims(audience, "ada", "")), "ada")
	})
	for name, idle := range map[string]time.Duration{"a busy server": time.Minute, "an idle server": 10 * time.Minute} {
		expect.Bubble(t, "a withdrawal alone is noticed by "+name, func(t *testing.T) {
			s, issuer := start(t, jwt.Options{})
			token := issuer.Sign(issuer.Claims(audience, "ada", ""))
			issuer.Publish(testissuer.RSAKey("first"), testissuer.NewKey("second"))
			s.admits(token, "ada")
			issuer.Publish(testissuer.NewKey("second"))
			for synctest.Sleep(idle); idle <= 5*time.Minute; idle += time.Minute {
				s.admits(token, "ada")
				synctest.Sleep(time.Minute)
			}
			s.refuses(token, 401, "does not publish")
		})
	}
	expect.Bubble(t, "unknown keys cause one reading in ten seconds", func(t *testing.T) {
		s, issuer := start(t, jwt.Options{})
		good := issuer.Claims(audience, "ada", "")
		s.admits(issuer.Sign(good), "ada")
		for i := range 150 {
			expect.Equal(t, s.call(testissuer.NewKey(fmt.Sprint(i)).Sign(good, nil)).Code, 401)
			synctest.Sleep(100 * time.Millisecond)
		}
		expect.Equal(t, issuer.Hits("/keys"), 3)
	})
	expect.Bubble(t, "many first callers share one reading", func(t *testing.T) {
		s, issuer := start(t, jwt.Options{})
		token := issuer.Sign(issuer.Claims(audience, "ada", ""))
		var calls sync.WaitGroup
		var admitted atomic.Int32
		for range 50 {
			calls.Go(func() {
				if s.call(token).Code == http.StatusOK {
					admitted.Add(1)
				}
			})
		}
		calls.Wait()
		expect.Equal(t, admitted.Load(), 50)
		expect.Equal(t, issuer.Hits("/keys"), 1)
	})
}

func TestOutage(t *testing.T) {
	expect.Bubble(t, "cached keys work, and nothing else", func(t *testing.T) {
		s, issuer := start(t, jwt.Options{})
		s.admits(issuer.Sign(issuer.Claims(audience, "ada", "")), "ada")
		issuer.SetDown(true)
		synctest.Sleep(48 * time.Hour)
		good, next := issuer.Claims(audience, "bob", ""), testissuer.NewKey("next")
		s.admits(issuer.Sign(good), "bob")
		s.refuses(next.Sign(good, nil), 503, "key 'next' is not among those cached")
		s.refuses(next.Sign(good, claims{"kid": "first"}), 401, "signature")
		s.refuses(next.Sign(good.With(claims{"aud": "x"}), nil), 401, "audience")

		issuer.Publish(next)
		issuer.SetDown(false)
		synctest.Sleep(time.Second)
		s.admits(next.Sign(good, nil), "bob")
	})
	expect.Bubble(t, "one that is long over excuses no withdrawn key", func(t *testing.T) {
		s, issuer := start(t, jwt.Options{})
		token := issuer.Sign(issuer.Claims(audience, "ada", ""))
		s.admits(token, "ada")
		issuer.SetDown(true)
		synctest.Sleep(10 * time.Minute)
		s.admits(token, "ada")
		issuer.Publish(testissuer.NewKey("next"))
		issuer.SetDown(false)
		synctest.Sleep(10 * time.Minute)
		s.refuses(token, 401, "does not publish")
	})
	expect.Bubble(t, "from the start", func(t *testing.T) {
		s, issuer := start(t, jwt.Options{})
		issuer.SetDown(true)
		token := issuer.Sign(issuer.Claims(audience, "ada", ""))
		for range 20 {
			s.refuses(token, 503, "HTTP 502")
		}
		expect.Equal(t, issuer.Hits("/realms/shop/.well-known/openid-configuration"), 1)
		expect.Equal(t, s.refuses("", 401, "no credentials"), "Bearer "+metadata)
		issuer.SetDown(false)
		synctest.Sleep(time.Second)
		s.admits(token, "ada")
	})
	expect.Bubble(t, "an issuer that hangs holds up one request", func(t *testing.T) {
		issuer := testissuer.New(issuerURL)
		var hung atomic.Bool
		v, err := jwt.New(issuerURL, audience, &jwt.Options{Transport: transportTo(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if hung.Load() {
				<-r.Context().Done()
			}
			issuer.ServeHTTP(w, r)
		}))})
		s, token := serve(t, v, err), issuer.Sign(issuer.Claims(audience, "ada", ""))
		expect.Equal(t, v.Load(t.Context()), nil)
		hung.Store(true)
		synctest.Sleep(20 * time.Minute)
		began := time.Now()
		for range 10 {
			s.admits(token, "ada")
			synctest.Sleep(time.Second)
		}
		expect.Equal(t, time.Since(began), 15*time.Second)
		synctest.Sleep(time.Minute)
	})
}

func introspecting(opts jwt.Options) *jwt.Options {
	opts.ClientID, opts.ClientSecret = testissuer.ClientID, testissuer.ClientSecret
	return &opts
}

func TestIntrospection(t *testing.T) {
	const token = "an-opaque-token+/="
	expect.Bubble(t, "is believed for a minute", func(t *testing.T) {
		s, issuer := start(t, *introspecting(jwt.Options{}))
		issuer.Grant(token, issuer.Claims(audience, "ada", "read").With(claims{"token_type": "Bearer"}))
		s.admits(token, "ada at "+issuerURL+" [read]")
		issuer.Grant(token, nil)
		s.admits(token, "ada")
		expect.Equal(t, issuer.Hits("/introspect"), 1)
		synctest.Sleep(time.Minute)
		s.refuses(token, 401, "not active")
	})
	expect.Bubble(t, "is checked like a JWT", func(t *testing.T) {
		s, issuer := start(t, *introspecting(jwt.Options{}))
		for reason, changes := range map[string]claims{
			"audience was 'x'":               {"aud": "x"},
			"audience was ''":                {"aud": nil},
			"issuer was 'x'":                 {"iss": "x"},
			"expired":                        {"exp": 1},
			"token_type was 'refresh_token'": {"token_type": "refresh_token"},
			"bound to a key":                 {"cnf": claims{"jkt": "x"}},
			"not active":                     {"active": "true"},
		} {
			issuer.Grant(token, issuer.Claims(audience, "ada", "").With(changes))
			s.refuses(token, 401, reason)
		}
	})
	expect.Bubble(t, "is spared a flood of bad tokens", func(t *testing.T) {
		s, issuer := start(t, *introspecting(jwt.Options{}))
		issuer.Grant(token, issuer.Claims(audience, "ada", ""))
		s.admits(token, "ada")
		synctest.Sleep(time.Minute)
		for i := range 300 {
			expect.Equal(t, s.call(fmt.Sprint("junk", i)).Code == 503, i >= 120)
		}
		expect.Equal(t, issuer.Hits("/introspect"), 121)
		s.admits(token, "ada")
		issuer.Grant("new", issuer.Claims(audience, "bob", ""))
		expect.Equal(t, s.call("new").Code, 503)
		synctest.Sleep(time.Second)
		s.admits("new", "bob")
	})
	expect.Bubble(t, "that fails lets nobody in", func(t *testing.T) {
		s, issuer := start(t, *introspecting(jwt.Options{}))
		issuer.Grant(token, issuer.Claims(audience, "ada", ""))
		s.admits(token, "ada")
		issuer.SetDown(true)
		synctest.Sleep(time.Minute)
		s.refuses(token, 503, "HTTP 502")

		s, issuer = start(t, jwt.Options{ClientID: testissuer.ClientID, ClientSecret: "hunter2"})
		issuer.Grant(token, issuer.Claims(audience, "ada", ""))
		s.refuses(token, 503, "check this server's client id and secret")
		expect.Equal(t, strings.Contains(s.log.String(), "hunter2"), false)
	})
}

func TestIntrospectionsOpenAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		issuer := testissuer.New(issuerURL)
		v, err := jwt.New(issuerURL, audience, introspecting(jwt.Options{Transport: transportTo(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/introspect" {
				time.Sleep(2 * time.Second)
			}
			issuer.ServeHTTP(w, r)
		}))}))
		s := serve(t, v, err)
		var admitted, unavailable atomic.Int32
		for i := range 65 {
			token := fmt.Sprint("opaque", i)
			issuer.Grant(token, issuer.Claims(audience, "ada", ""))
			go func() { map[int]*atomic.Int32{200: &admitted, 503: &unavailable}[s.call(token).Code].Add(1) }()
		}
		synctest.Sleep(2 * time.Second)
		expect.Equal(t, admitted.Load(), 32)
		synctest.Sleep(3 * time.Second) // time for a second turn, and not for a third
		expect.Equal(t, [2]int32{admitted.Load(), unavailable.Load()}, [2]int32{64, 1})
		synctest.Sleep(time.Second)
	})
}
