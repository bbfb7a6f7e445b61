package oauth_test

import (
	"context"
	"errors"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/kedge-mcp/kedge/auth/oauth"
)

// TestMain lets the test binary stand in for another program that shares a token file.
func TestMain(m *testing.M) {
	server := os.Getenv("OAUTH_TEST_SERVER")
	if server == "" {
		goleak.VerifyTestMain(m)
	}
	tr, err := oauth.NewTransport(server, &oauth.Options{Grant: oauth.Stored{}, TokenFile: os.Args[1]})
	if err == nil {
		err = errors.Join(callTogether(context.Background(), 10, tr, server)...)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func tokenFile(t *testing.T) string { return filepath.Join(t.TempDir(), "new", "tokens.json") }

func wantSignIn(t *testing.T, err error, text string) {
	t.Helper()
	if wantError(t, err, text); !errors.Is(err, oauth.ErrSignInRequired) {
		t.Errorf("%v is not ErrSignInRequired", err)
	}
}

func TestStored(t *testing.T) {
	m, file := newMock(t), tokenFile(t)
	stored := m.transport(oauth.Options{TokenFile: file, Grant: oauth.Stored{}})
	wantSignIn(t, call(t.Context(), stored, m.url), "sign in first")
	must(t, stored.Forget(t.Context()))
	if _, err := os.Stat(filepath.Dir(file)); !errors.Is(err, fs.ErrNotExist) || m.registrations > 0 {
		t.Errorf("something was made without a sign-in: %v", err)
	}

	must(t, m.transport(oauth.Options{TokenFile: file}).SignIn(t.Context()), call(t.Context(), stored, m.url))
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the file is %v, %v", info, err)
	}
	wantSignIn(t, call(t.Context(), stored, m.url+"?need=write"), `with the scopes "read write"`)

	m.with(func() { clear(m.access); clear(m.refresh) })
	wantSignIn(t, call(t.Context(), stored, m.url), "invalid_grant")
	wantSignIn(t, call(t.Context(), stored, m.url), "refused the token")
	m.expect(1, 1)
}

func TestStoredRefreshesForAConfidentialClient(t *testing.T) {
	m, file := newMock(t), tokenFile(t)
	m.lifetime = -1
	opts := oauth.Options{TokenFile: file, Issuer: m.issuer.URL, Client: oauth.Client{ID: "app", Secret: "old"}}
	must(t, m.transport(opts).SignIn(t.Context()))
	must(t, call(t.Context(), m.transport(oauth.Options{TokenFile: file, Grant: oauth.Stored{}}), m.url))
	opts.Client.Secret = "new"
	must(t, call(t.Context(), m.transport(opts), m.url))
	wantParams(t, m.grants[1], map[string]string{"basic": "app:old"})
	wantParams(t, m.grants[2], map[string]string{"basic": "app:new"})
}

func TestProgramDoesNotTakeTheUsersToken(t *testing.T) {
	m, file := newMock(t), tokenFile(t)
	opts := oauth.Options{TokenFile: file, Issuer: m.issuer.URL, Client: oauth.Client{ID: "app", Secret: "hush"}}
	must(t, m.transport(opts).SignIn(t.Context()))
	opts.Grant = oauth.ClientCredentials{}
	must(t, call(t.Context(), m.transport(opts), m.url))
	if data, _ := os.ReadFile(file); len(m.grants) != 2 || strings.Contains(string(data), "hush") {
		t.Errorf("after %d grants the file is %s", len(m.grants), data)
	}
}

func TestForget(t *testing.T) {
	m, other, file := newMock(t), newMock(t), tokenFile(t)
	must(t, m.transport(oauth.Options{TokenFile: file}).SignIn(t.Context()), other.transport(oauth.Options{TokenFile: file}).SignIn(t.Context()))
	opts := oauth.Options{TokenFile: file, Grant: oauth.Stored{}}
	tr := m.transport(opts)
	must(t, call(t.Context(), tr, m.url), tr.Forget(t.Context()))
	wantSignIn(t, call(t.Context(), tr, m.url), "sign in first")
	must(t, call(t.Context(), other.transport(opts), other.url))
}

func TestProcessesShareOneRefresh(t *testing.T) {
	m, file := newMock(t), tokenFile(t)
	m.lifetime = -1
	must(t, m.transport(oauth.Options{TokenFile: file}).SignIn(t.Context()))
	m.with(func() { m.lifetime = 3600 })
	results := make(chan error)
	for range 3 {
		cmd := exec.CommandContext(t.Context(), os.Args[0], file)
		cmd.Env, cmd.Stderr = append(os.Environ(), "OAUTH_TEST_SERVER="+m.url, "GORACE=atexit_sleep_ms=0"), os.Stderr
		go func() { results <- cmd.Run() }()
	}
	must(t, <-results, <-results, <-results)
	m.expect(1, 1)
}

func TestTokenFileVariants(t *testing.T) {
	m, file := newMock(t), tokenFile(t)
	must(t, m.transport(oauth.Options{TokenFile: file}).SignIn(t.Context()))
	data, err := os.ReadFile(file)
	must(t, err)
	try := func(text string) error {
		must(t, os.WriteFile(file, []byte(text), 0o600))
		return call(t.Context(), m.transport(oauth.Options{TokenFile: file, Grant: oauth.Stored{}}), m.url)
	}
	good := string(data)
	must(t, try("\uFEFF"+strings.ReplaceAll(good, "\n", "\r\n")))
	wantSignIn(t, try(""), "sign in first")
	wantError(t, try(good[:len(good)-10]), "remove it and sign in again")
	wantError(t, try(`{"theme":"dark"}`), "not a token file")
	wantError(t, try(`{"version":2,"sessions":{}}`), "newer than this program")
	must(t, os.Truncate(file, 16<<20+1))
	wantError(t, call(t.Context(), m.transport(oauth.Options{TokenFile: file, Grant: oauth.Stored{}}), m.url), "larger than 16 MiB")
	if runtime.GOOS != "windows" {
		must(t, os.Chmod(file, 0o644))
		wantError(t, try(good), "open to other users")
	}
}
