package main

import (
	"crypto/rand"
	"net/http/httptest"

	"github.com/kedge-mcp/kedge/bench/internal/report"
	"github.com/kedge-mcp/kedge/internal/testissuer"
)

// authSuite finds what checking credentials adds to a call to Kedge.
func authSuite() suite {
	return suite{"auth", []workload{{"credentials", withCredentials}}}
}

// withCredentials repeats one token, which the warm-up is the first to send. The
// anonymous call has no Authorization header, so reading one counts as cost.
func withCredentials(b *bench) error {
	const title, target = "Auth: small typed call to Kedge, by credentials", 1.15
	const anonymous, seenJWT, apiKey = "anonymous", "JWT seen before", "API key"
	const audience, scope = "https://mcp.example.com/mcp", "crm.read"
	if len(b.among(kedge)) == 0 {
		return nil
	}
	web := httptest.NewUnstartedServer(nil)
	issuer := testissuer.New("http://" + web.Listener.Addr().String())
	web.Config.Handler = issuer
	web.Start()
	defer web.Close()

	// With these claims the token has the usual size of about 1 KB.
	token := issuer.Sign(issuer.Claims(audience, rand.Text(), scope).With(testissuer.Claims{
		"jti": rand.Text(), "azp": rand.Text(), "sid": rand.Text(), "name": "Ada Example", "email": "ada@example.com",
		"groups": []string{rand.Text(), rand.Text(), rand.Text(), rand.Text(), rand.Text()},
	}))
	all, err := b.compare(title, []string{anonymous, seenJWT, apiKey}, func(name string) (cost, error) {
		l := serverLoad{call: smallCall()}
		switch name {
		case seenJWT:
			l.call.Bearer = token
			return l.overHTTP(b, kedge, "kedge-auth", "-issuer", issuer.URL, "-audience", audience, "-scope", scope) // the one to profile
		case apiKey:
			l.call.Bearer = rand.Text()
			return l.overHTTP(b, name, "kedge-auth", "-key", l.call.Bearer)
		}
		return l.overHTTP(b, name, "kedge-auth")
	})
	if err != nil {
		return err
	}
	ratio := all.ratio(seenJWT, anonymous)
	b.judge(title, "CPU with a JWT at most "+report.Times(target), report.Times(ratio), ratio <= target)
	return nil
}
