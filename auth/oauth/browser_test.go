package oauth_test

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/auth/oauth"
)

func TestSignInIsRefused(t *testing.T) {
	answer := func(query string) func(*mock) {
		return func(m *mock) {
			m.answer = func(v url.Values) {
				extra, _ := url.ParseQuery(strings.ReplaceAll(query, "ISSUER", m.issuer.URL))
				for name := range extra {
					v[name] = extra[name]
				}
			}
		}
	}
	for name, test := range map[string]struct {
		prepare func(*mock)
		want    string
	}{
		"no PKCE":             {func(m *mock) { delete(m.metadata, "code_challenge_methods_supported") }, "S256"},
		"no registration":     {func(m *mock) { delete(m.metadata, "registration_endpoint") }, "give its client id"},
		"script for a page":   {func(m *mock) { m.metadata["authorization_endpoint"] = "javascript:alert(1)" }, "not an https:// URL"},
		"other metadata":      {func(m *mock) { m.metadata["issuer"] = m.resource.URL }, "names the issuer"},
		"other resource":      {func(m *mock) { m.prm["resource"] = m.url + "2" }, "not the server"},
		"promised iss":        {func(m *mock) { m.metadata["authorization_response_iss_parameter_supported"] = true }, "no iss"},
		"iss with a slash":    {answer("iss=ISSUER/"), "came from the issuer"},
		"error from a forger": {answer("iss=other&error=access_denied"), "came from the issuer"},
		"user says no":        {answer("iss=ISSUER&error=access_denied"), "access_denied"},
		"no code":             {answer("code="), "no code"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMock(t)
			test.prepare(m)
			wantError(t, call(t.Context(), m.transport(oauth.Options{}), m.url), test.want)
			if len(m.grants) > 0 {
				t.Error("a token was asked for")
			}
		})
	}
}

func TestWrongStateDoesNotEndTheSignIn(t *testing.T) {
	m := newMock(t)
	open := func(ctx context.Context, page string) error {
		u, _ := url.Parse(page)
		for _, query := range []string{"?code=forged&state=wrong", "?error=access_denied"} {
			if _, text, err := visit(ctx, u.Query().Get("redirect_uri")+query); !strings.Contains(text, "not the sign-in") {
				t.Errorf("%s: %q, %v", query, text, err)
			}
		}
		return agree(ctx, page)
	}
	must(t, call(t.Context(), m.transport(oauth.Options{Grant: oauth.Browser{Open: open}}), m.url))
}

func TestRefusalStaysText(t *testing.T) {
	m := newMock(t)
	m.answer = func(v url.Values) { v.Set("error", "access_denied"); v.Set("error_description", "<b>\x1b[2J") }
	open := func(ctx context.Context, page string) error {
		header, text, err := visit(ctx, page)
		if !strings.HasPrefix(header.Get("Content-Type"), "text/plain") || header.Get("X-Content-Type-Options") != "nosniff" || !strings.Contains(text, "<b>") {
			t.Errorf("the page is %q, with %v", text, header)
		}
		return err
	}
	err := m.transport(oauth.Options{Grant: oauth.Browser{Open: open}}).SignIn(t.Context())
	wantError(t, err, `<b>\x1b[2J`)
	if refusal, ok := errors.AsType[*oauth.Error](err); !ok || refusal.Code != "access_denied" {
		t.Errorf("got %#v", err)
	}
}

func TestSignInPassesToTheNextRequest(t *testing.T) {
	m := newMock(t)
	first, giveUp := context.WithCancel(t.Context())
	pages := make(chan string, 2)
	tr := m.transport(oauth.Options{Grant: oauth.Browser{Open: func(_ context.Context, page string) error {
		pages <- page
		giveUp()
		return nil
	}}})
	wantError(t, call(first, tr, m.url), "canceled")
	second := make(chan error)
	go func() { second <- call(t.Context(), tr, m.url) }()
	must(t, agree(t.Context(), <-pages), <-second)
	if len(pages) > 0 {
		t.Error("a second page was opened")
	}
}

// The check for leaked goroutines is what sees the listener close.
func TestForgetEndsASignIn(t *testing.T) {
	m := newMock(t)
	ctx, giveUp := context.WithCancel(t.Context())
	tr := m.transport(oauth.Options{Grant: oauth.Browser{Open: func(context.Context, string) error { giveUp(); return nil }}})
	wantError(t, tr.SignIn(ctx), "canceled")
	must(t, tr.Forget(t.Context()))
}

func TestChoiceOfClient(t *testing.T) {
	const document = "https://example.com/client.json"
	for _, test := range []struct {
		client    oauth.Client
		documents bool
		want      string
	}{
		{oauth.Client{ID: "mine", MetadataURL: document}, true, "mine"},
		{oauth.Client{MetadataURL: document}, true, document},
		{oauth.Client{MetadataURL: document}, false, "client-1"},
	} {
		m := newMock(t)
		m.metadata["client_id_metadata_document_supported"] = test.documents
		m.metadata["scopes_supported"] = []string{"offline_access"}
		must(t, call(t.Context(), m.transport(oauth.Options{Client: test.client}), m.url))
		wantParams(t, m.signIns[0], map[string]string{"client_id": test.want, "scope": "offline_access read", "prompt": "consent"})
	}
}

func TestOpenBrowser(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in browser is a shell script")
	}
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	wantError(t, oauth.OpenBrowser(t.Context(), "https://example.com"), "no browser")
	for _, name := range []string{"xdg-open", "open"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\nprintf '%s|' \"$@\" >>\"$PATH/args\"\n"), 0o700))
	}
	for _, page := range []string{"file:///etc/hosts", "javascript:alert(1)", "--help", "http://example.com"} {
		if oauth.OpenBrowser(t.Context(), page) == nil {
			t.Errorf("%q was opened", page)
		}
	}
	must(t, oauth.OpenBrowser(t.Context(), "https://example.com/?a=$(b c)&d=\u009b"))
	if args, _ := os.ReadFile(filepath.Join(dir, "args")); string(args) != "https://example.com/?a=%24(b%20c)&d=%C2%9B|" {
		t.Errorf("the browser got %q", args)
	}
}
