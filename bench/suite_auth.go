package main

import (
	"crypto/rand"
	"net/http/httptest"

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
	names := []string{anonymous, seenJWT, apiKey}
	all, err := b.compare(title, names, func(name string) (*subject, error) {
		j, flags := smallJob(false), []string(nil)
		switch name {
		case seenJWT:
			j.call.Bearer, flags = token, []string{"-issuer", issuer.URL, "-audience", audience, "-scope", scope}
		case apiKey:
			j.call.Bearer = rand.Text()
			flags = []string{"-key", j.call.Bearer}
		}
		s, err := j.overHTTP(b, b.lab.Measured, "kedge-auth", flags...)
		if err == nil {
			s.profiled = name == seenJWT
		}
		return s, err
	})
	if err == nil {
		b.printVariants(title, names, all)
		b.judgeCeiling(title, all, seenJWT, anonymous, target)
	}
	return err
}
