package auth_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/auth"
	"github.com/kedge-mcp/kedge/mcp"
)

func ask(a auth.Authenticator, headers ...string) (*mcp.Caller, error) {
	r := httptest.NewRequest(http.MethodPost, "/mcp?api_key=alpha-long-secret", nil)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return a.Authenticate(r)
}

func TestKeys(t *testing.T) {
	keys, err := auth.Keys(
		auth.Key{Name: "alpha", Secret: "alpha-long-secret"},
		auth.Key{Name: "alpha", Secret: "alpha-next-secret"},
		auth.Key{Name: "beta", Secret: "beta-long-secret", Scopes: []string{"write"}},
	)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		headers []string
		want    string
	}{
		{[]string{"X-API-Key", "alpha-long-secret"}, "alpha []"},
		{[]string{"Authorization", "alpha-next-secret"}, "alpha []"},
		{[]string{"Authorization", "Bearer beta-long-secret"}, "beta [write]"},
		{[]string{"Authorization", "bearer  beta-long-secret"}, "beta [write]"},
		{[]string{"Authorization", "Bearer a-proxy's-own", "X-API-Key", "alpha-long-secret"}, "alpha []"},
		{[]string{"X-API-Key", "alpha-long-secre"}, "the credentials match no API key"},
		{[]string{"X-API-Key", "ALPHA-LONG-SECRET"}, "the credentials match no API key"},
		{[]string{"Authorization", "Bearer"}, "the credentials match no API key"},
		{[]string{"Authorization", "Bearer " + strings.Repeat("x", 999)}, "the credentials match no API key"},
		{[]string{"X-API-Key", ""}, "the request has no credentials"},
		{nil, "the request has no credentials"},
	} {
		caller, err := ask(keys, c.headers...)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(caller.Subject, " ", caller.Scopes)
		}
		if got != c.want {
			t.Errorf("%.40q: got %s, want %s", c.headers, got, c.want)
		}
	}
}

func TestBadKeys(t *testing.T) {
	for want, keys := range map[string][]auth.Key{
		"no API key":     nil,
		"no name":        {{Secret: "hunter2"}},
		"is empty":       {{Name: "a"}},
		"line break":     {{Name: "a", Secret: "hunter2\n"}},
		"can be guessed": {{Name: "a", Secret: "hunter2-hunter2"}},
		"same secret":    {{Name: "a", Secret: "hunter2-hunter2-"}, {Name: "b", Secret: "hunter2-hunter2-"}},
		"is not a scope": {{Name: "a", Secret: "hunter2-hunter2-", Scopes: []string{"read write"}}},
	} {
		if _, err := auth.Keys(keys...); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q and no secret", err, want)
		}
	}
}

func TestAny(t *testing.T) {
	failing := func(err error) auth.Authenticator {
		return auth.Func(func(*http.Request) (*mcp.Caller, error) { return nil, err })
	}
	bad, none, away := failing(errors.New("bad")), failing(auth.ErrNoCredentials), failing(auth.ErrUnavailable)
	good := auth.Func(func(*http.Request) (*mcp.Caller, error) { return &mcp.Caller{Subject: "ada"}, nil })

	if caller, err := ask(auth.Any(away, bad, good)); err != nil || caller.Subject != "ada" {
		t.Errorf("got %v, %v", caller, err)
	}
	for _, c := range []struct {
		choices    []auth.Authenticator
		none, away bool
	}{
		{nil, true, false},
		{[]auth.Authenticator{none, none}, true, false},
		{[]auth.Authenticator{none, bad, none}, false, false},
		{[]auth.Authenticator{bad, away}, false, true},
	} {
		caller, err := ask(auth.Any(c.choices...))
		if caller != nil || err == nil || errors.Is(err, auth.ErrNoCredentials) != c.none || errors.Is(err, auth.ErrUnavailable) != c.away {
			t.Errorf("%d choices: got %v, %v", len(c.choices), caller, err)
		}
	}
}
