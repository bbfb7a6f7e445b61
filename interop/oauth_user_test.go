package interop

import (
	"bufio"
	"bytes"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/testenv"
)

// A provider is npm's oidc-provider, as node/provider.js runs it.
type provider struct {
	*testenv.Service
	issuer string
}

func startProvider(t *testing.T) provider {
	s := testenv.Serve(t, testenv.Node(t, "provider.js"))
	return provider{s, "http://" + s.Addr}
}

// grants counts the tokens that a provider has issued.
type grants struct {
	SignIns   int `json:"authorization_code"`
	Refreshes int `json:"refresh_token"`
}

// steer posts to one of the provider's controls.
func (p provider) steer(t *testing.T, control string) (g grants) {
	t.Helper()
	_, body := newBrowser(t).visit(t, p.issuer+control, url.Values{})
	if err := jsonx.Unmarshal([]byte(body), &g); err != nil {
		t.Fatal(err)
	}
	return g
}

// A browser follows redirects and keeps cookies.
type browser struct{ http.Client }

func newBrowser(t *testing.T) *browser {
	return &browser{http.Client{Jar: must(cookiejar.New(nil))(t), Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}}
}

// visit gets a page, or posts a form to it, and returns where that led and what was there.
func (b *browser) visit(t *testing.T, page string, form url.Values) (*url.URL, string) {
	t.Helper()
	req := must(http.NewRequest(http.MethodGet, page, nil))(t)
	if form != nil {
		req = must(http.NewRequest(http.MethodPost, page, strings.NewReader(form.Encode())))(t)
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	resp, err := b.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body := string(must(io.ReadAll(resp.Body))(t))
	if resp.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s: %s", resp.Request.URL, resp.Status, body)
	}
	return resp.Request.URL, body
}

var promptForm = regexp.MustCompile(`(?s)<form[^>]* action="([^"]+)".*?name="prompt" value="(\w+)"`)

// signIn fills in the provider's forms, until it sends the browser back.
func (b *browser) signIn(t *testing.T, page string) {
	t.Helper()
	at, body := b.visit(t, page, nil)
	for form := promptForm.FindStringSubmatch(body); form != nil; form = promptForm.FindStringSubmatch(body) {
		action := must(at.Parse(html.UnescapeString(form[1])))(t)
		at, body = b.visit(t, action.String(), url.Values{"prompt": {form[2]}, "login": {"ada"}, "password": {"any"}})
	}
}

// A person runs programs, and signs in at any page of the provider that they print.
type person struct {
	provider provider
	state    string
	stdin    io.Reader
}

func newPerson(t *testing.T, p provider) person { return person{provider: p, state: t.TempDir()} }

func (p person) tokenFile() string { return filepath.Join(p.state, "kedge", "tokens.json") }

// kedge runs the binary, and checks its exit status and that it prints want.
func (p person) kedge(t *testing.T, status int, want string, args ...string) {
	t.Helper()
	cmd := exec.Command(testenv.Binary(t, "cmd/kedge"), args...)
	// With no PATH it cannot start a real browser.
	cmd.Env = append(os.Environ(), "XDG_STATE_HOME="+p.state, "PATH=", "KEDGE_TOKEN=", "GORACE=atexit_sleep_ms=0")
	p.run(t, cmd, status, want)
}

func (p person) run(t *testing.T, cmd *exec.Cmd, status int, want string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout = p.stdin, &stdout
	lines := bufio.NewScanner(must(cmd.StderrPipe())(t))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	kill := func() { _ = cmd.Process.Kill() } // it may have exited
	defer kill()
	defer time.AfterFunc(time.Minute, kill).Stop()
	for lines.Scan() {
		stderr.WriteString(lines.Text() + "\n")
		if page := strings.TrimSpace(lines.Text()); strings.HasPrefix(page, p.provider.issuer+"/auth?") {
			newBrowser(t).signIn(t, page)
		}
	}
	err := cmd.Wait()
	if output := stdout.String() + stderr.String(); cmd.ProcessState.ExitCode() != status || !strings.Contains(output, want) {
		t.Fatalf("%s: got %v, want status %d and %q in:\n%s", cmd, err, status, want, output)
	}
}
