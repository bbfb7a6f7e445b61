//go:build unix

package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge"
	"github.com/kedge-mcp/kedge/client"
	"github.com/kedge-mcp/kedge/internal/testenv"
	"github.com/kedge-mcp/kedge/mcp"
)

func writeConfig(t *testing.T, path, sources string) {
	t.Helper()
	if err := os.WriteFile(path, []byte("version: 1\nserve: {listen: '127.0.0.1:0', store: memory}\nsources:\n"+sources), 0o600); err != nil {
		t.Fatal(err)
	}
}

func dial(t *testing.T, url string) (context.Context, *client.Client) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	c, err := client.Dial(ctx, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return ctx, c
}

func TestAHangupReloads(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path, starts := filepath.Join(dir, "kedge.yaml"), filepath.Join(dir, "starts")
	child := fmt.Sprintf("  kept:\n    command: [sh, -c, 'echo $$ >> starts; exec \"$0\" serve --demo --stdio', %q]\n    isolation: shared\n", testenv.Binary(t, "cmd/kedge"))
	writeConfig(t, path, child+"  old: {demo: true}\n")
	cmd := command(t, dir, "--config", path)
	s := testenv.Serve(t, cmd)
	ctx, c := dial(t, s.URL)
	query := func(tool string, served bool) {
		t.Helper()
		if _, err := client.Call[string](ctx, c, tool, map[string]string{"sql": "SELECT 1"}); (err == nil) != served {
			t.Fatalf("%s: got %v", tool, err)
		}
	}
	reload := func(sources, log string) {
		t.Helper()
		writeConfig(t, path, sources)
		if err := cmd.Process.Signal(syscall.SIGHUP); err != nil {
			t.Fatal(err)
		}
		awaitLog(t, s, log)
	}
	query("kept_run_query", true)
	before, _ := os.ReadFile(starts)
	changes, err := c.Listen(ctx, mcp.Subscription{Tools: true})
	if err != nil {
		t.Fatal(err)
	}
	defer changes.Close()

	reload(child+"  new: {demo: true}\n  bad: {db: absent.sqlite}\n", "the old configuration stays")
	query("old_run_query", true)
	query("new_run_query", false)

	reload(child+"    tools: {run_query: {name: sql}}\n  new: {demo: true}\n", "INFO msg=reloaded")
	if change, err := changes.Next(ctx); err != nil || change != (client.Change{Method: mcp.NotifyToolsChanged}) {
		t.Errorf("got %+v, %v", change, err)
	}
	query("sql", true)
	query("new_run_query", true)
	query("old_run_query", false)
	if after, _ := os.ReadFile(starts); len(before) == 0 || string(after) != string(before) {
		t.Errorf("the processes were %q, and are %q", before, after)
	}
	if err := s.Stop(); err != nil {
		t.Error(err)
	}
}

func TestAnUpstreamGetsTheGatewaysOwnCredentials(t *testing.T) {
	t.Parallel()
	server := kedge.NewServer("vault", "1", nil)
	kedge.AddTool(server, mcp.Tool{Name: "open"}, func(context.Context, struct{}) (string, error) { return "opened", nil })
	endpoint := kedge.NewHTTPHandler(server, nil)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch _, secret, _ := r.BasicAuth(); {
		case strings.HasPrefix(r.URL.Path, "/.well-known/oauth-protected-resource"):
			fmt.Fprintf(w, `{"resource":"http://%s/mcp","authorization_servers":["http://%[1]s"]}`, r.Host)
		case strings.HasPrefix(r.URL.Path, "/.well-known/"):
			fmt.Fprintf(w, `{"issuer":"http://%s","token_endpoint":"http://%[1]s/token"}`, r.Host)
		case r.URL.Path == "/token" && secret == "sesame":
			fmt.Fprint(w, `{"access_token":"ours","token_type":"Bearer"}`)
		case r.Header.Get("Authorization") == "Bearer ours" && r.Header.Get("X-Team") == "deck":
			endpoint.ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", "Bearer")
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(web.Close)
	path := filepath.Join(t.TempDir(), "kedge.yaml")
	writeConfig(t, path, fmt.Sprintf("  vault:\n    url: %s/mcp\n    headers: {X-Team: deck}\n    oauth: {issuer: '%[1]s', client-id: gateway, client-secret: '${SECRET}'}\n", web.URL))
	cmd := command(t, t.TempDir(), "--config", path)
	cmd.Env = append(cmd.Env, "SECRET=sesame")
	ctx, c := dial(t, testenv.Serve(t, cmd).URL)
	if got, err := client.Call[string](ctx, c, "open", nil); got != "opened" {
		t.Errorf("got %q, %v", got, err)
	}
}
