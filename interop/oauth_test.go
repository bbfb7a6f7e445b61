package interop

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/auth/jwt"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/testenv"
	"github.com/kedge-mcp/kedge/mcp"
)

// serveProtected runs `kedge serve` behind p. Its URL is in its tokens, so its
// port is chosen first.
func serveProtected(t *testing.T, p provider, args ...string) *testenv.Service {
	addr := testenv.FixedAddr(t)
	cmd := exec.Command(testenv.Binary(t, "cmd/kedge"), append([]string{"serve", "--demo", "--store", "memory", "--scope", "shop.read",
		"--listen", addr, "--public-url", "http://" + addr, "--issuer", p.issuer}, args...)...)
	cmd.Env = append(os.Environ(), "KEDGE_INTROSPECTION_SECRET=the secret of the shop")
	return testenv.Serve(t, cmd)
}

func (p person) accessToken(t *testing.T) string {
	t.Helper()
	var file struct {
		Sessions []mcp.Object `json:"sessions"`
	}
	if err := jsonx.Unmarshal(must(os.ReadFile(p.tokenFile()))(t), &file); err != nil || len(file.Sessions) != 1 {
		t.Fatalf("got %d sessions: %v", len(file.Sessions), err)
	}
	return file.Sessions[0].Text("access_token")
}

func (p provider) hasIssued(t *testing.T, want grants) {
	t.Helper()
	if got := p.steer(t, "/grants"); got != want {
		t.Fatalf("the provider has issued %+v, want %+v", got, want)
	}
}

func TestLogin(t *testing.T) {
	t.Parallel()
	p := startProvider(t)
	s, ada := serveProtected(t, p), newPerson(t, p)
	query := []string{"call", s.URL, "run_query", "sql=SELECT 6*7"}
	withToken := func(token string) []string { return append([]string{"-H", "Authorization: Bearer " + token}, query...) }
	ada.kedge(t, 1, "kedge login "+s.URL, query...)

	ada.kedge(t, 0, "Signed in to "+s.URL, "login", s.URL)
	if info := must(os.Stat(ada.tokenFile()))(t); info.Mode().Perm() != 0o600 {
		t.Errorf("the token file has mode %v", info.Mode())
	}
	ada.kedge(t, 0, "42", query...)
	ada.kedge(t, 0, "run_query", "list", "--revision", handshake, s.URL)
	p.hasIssued(t, grants{SignIns: 1})

	// The provider changes its key. The server learns of it from the first new
	// token, and a client whose token it then refuses refreshes that.
	old, bob := ada.accessToken(t), newPerson(t, p)
	p.steer(t, "/rotate")
	bob.kedge(t, 0, "Signed in", "login", s.URL)
	bob.kedge(t, 0, "42", query...)
	ada.kedge(t, 1, "401", withToken(old)...)
	ada.kedge(t, 0, "42", query...)
	p.hasIssued(t, grants{SignIns: 2, Refreshes: 1})

	// A token expires, in real time since the provider's clock is not ours.
	p.steer(t, "/lifetime?seconds=1")
	bob.kedge(t, 0, "Signed in", "login", s.URL)
	p.steer(t, "/lifetime?seconds=3600")
	time.Sleep(time.Second)
	bob.kedge(t, 1, "401", withToken(bob.accessToken(t))...)
	bob.kedge(t, 0, "42", query...)
	p.hasIssued(t, grants{SignIns: 3, Refreshes: 2})

	p.Kill()
	bob.kedge(t, 0, "42", query...)
	bob.kedge(t, 0, "Signed out", "logout", s.URL)
	if left := must(os.ReadFile(bob.tokenFile()))(t); strings.Contains(string(left), "_token") {
		t.Error("a token outlasted logout")
	}
	if log := s.Output(); !strings.Contains(log, "does not publish the token's key") || !strings.Contains(log, "the token expired") || strings.Contains(log, old[len(old)-20:]) {
		t.Error("the log should have the reasons, and no token")
	}
}

func TestWatchOutlastsItsToken(t *testing.T) {
	t.Parallel()
	p := startProvider(t)
	s, ada := serveProtected(t, p), newPerson(t, p)
	p.steer(t, "/lifetime?seconds=2")
	ada.kedge(t, 0, "Signed in", "login", s.URL)
	ada.kedge(t, 0, "Reconnected", "watch", "--timeout", "5s", s.URL)
}

func TestLoginWithOpaqueTokens(t *testing.T) {
	t.Parallel()
	p := startProvider(t)
	p.steer(t, "/format?name=opaque")
	s, ada := serveProtected(t, p, "--introspection-client", "shop"), newPerson(t, p)
	ada.kedge(t, 0, "Signed in", "login", "--no-browser", s.URL)
	if strings.Contains(ada.accessToken(t), ".") {
		t.Fatal("the token is a JWT")
	}
	ada.kedge(t, 0, "42", "call", s.URL, "run_query", "sql=SELECT 6*7")
}

// serveTill serves a tool that needs a scope of its own.
func serveTill(t *testing.T, p provider) string {
	s := kedge.NewServer("till", "1.0.0", nil)
	kedge.AddTool(s, mcp.Tool{Name: "refund", Scopes: []string{"shop.write"}}, func(ctx context.Context, _ struct{}) (string, error) {
		return "refunded by " + kedge.RequestFrom(ctx).Caller.Subject, nil
	})
	web := httptest.NewUnstartedServer(nil)
	url := "http://" + web.Listener.Addr().String() + "/mcp"
	verifier := must(jwt.New(p.issuer, url, &jwt.Options{Scopes: []string{"shop.read"}}))(t)
	mux := http.NewServeMux() // with no route for the metadata
	mux.Handle("/mcp", kedge.NewHTTPHandler(s, &kedge.HTTPOptions{Auth: verifier}))
	web.Config.Handler = mux
	web.Start()
	t.Cleanup(web.Close)
	return url
}

func TestStepUp(t *testing.T) {
	t.Parallel()
	p := startProvider(t)
	url := serveTill(t, p)
	t.Run("in a script", func(t *testing.T) {
		ada := newPerson(t, p)
		ada.kedge(t, 0, "Signed in", "login", url)
		ada.kedge(t, 1, `with the scopes "shop.read shop.write"`, "call", url, "refund")
		ada.kedge(t, 0, "Signed in", "login", "--scope", "shop.read shop.write", url)
		ada.kedge(t, 0, "refunded by ada", "call", url, "refund")
	})
	for _, revision := range []string{handshake, stateless} {
		t.Run("at a terminal/"+revision, func(t *testing.T) {
			keyboard, terminal, err := pty.Open()
			if err != nil {
				t.Fatal(err)
			}
			defer keyboard.Close()
			defer terminal.Close()
			ada, before := newPerson(t, p), p.steer(t, "/grants")
			ada.stdin = terminal
			ada.kedge(t, 1, "kedge login", "call", "--revision", revision, url, "refund")
			ada.kedge(t, 0, "Signed in", "login", url)
			for range 2 {
				ada.kedge(t, 0, "refunded by ada", "call", "--revision", revision, url, "refund")
			}
			p.hasIssued(t, grants{SignIns: before.SignIns + 2})
		})
	}
}

func TestTypeScriptClientSignsIn(t *testing.T) {
	t.Parallel()
	p := startProvider(t)
	s := serveProtected(t, p)
	for _, revision := range []string{handshake, stateless} {
		newPerson(t, p).run(t, testenv.Node(t, "signin.js", revision, s.URL), 0, revision+" [[42]]")
	}
	p.hasIssued(t, grants{SignIns: 2})
}
