package check_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/check"
	"github.com/kedge-mcp/kedge/internal/check/page"
	"github.com/kedge-mcp/kedge/internal/check/probe"
	"github.com/kedge-mcp/kedge/internal/header"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/portable"
	"github.com/kedge-mcp/kedge/internal/sqlsource/sqlitetest"
	"github.com/kedge-mcp/kedge/mcp"
)

func TestWhatKedgeServesIsClean(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "leave.md"), []byte("# Leave\n\nAsk a month ahead.\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	database := sqlitetest.Create(t, "CREATE TABLE berths (id INTEGER PRIMARY KEY, name TEXT)")
	for name, args := range map[string][]string{
		"demo": {"--demo"}, "db": {"--db", database}, "files": {"--files", folder},
		"search": {"--demo", "--search"}, "legacy": {"--demo", "--legacy-sse"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if r := run(t, atURL(serve(t, args...)), check.Options{}); r.Findings != nil || r.Skipped != nil || len(r.Revisions) != 5 || r.Tools == 0 {
				t.Errorf("%d tools in %v, with %+v; skipped %q", r.Tools, r.Revisions, r.Findings, r.Skipped)
			}
		})
	}
}

func TestItIsAGoodGuest(t *testing.T) {
	t.Parallel()
	const most = 80
	for name, fault := range map[string]func(*request) bool{
		"sound":     nil,
		"scattered": func(r *request) bool { return r.session() != "" && r.requests%3 != 0 && r.refuse(404, "") },
		"stubborn": func(r *request) bool {
			return r.is("initialize") && r.Header.Get("Origin") == "" && r.initialize("2025-06-18")
		},
		"broken": func(r *request) bool { return r.is("notifications/initialized") && r.refuse(500, "") },
		"picky":  func(r *request) bool { return r.is("tools/list") && r.m.ID[0] == '"' && r.refuse(400, "") },
	} {
		s := &server{fault: fault}
		run(t, atURL(listen(t, s)), check.Options{})
		s.mu.Lock()
		if len(s.open) > 0 || slices.Contains(s.methods, "tools/call") || fault == nil && s.requests > most {
			t.Errorf("%s: %d sessions left open after %d requests: %q", name, len(s.open), s.requests, s.methods)
		}
		s.mu.Unlock()
	}
}

func TestAnEndlessListIsCutOff(t *testing.T) {
	t.Parallel()
	s := &server{fault: func(r *request) bool {
		return r.is("tools/list") && r.reply(fmt.Sprintf(`{"tools":[],"nextCursor":"%d"}`, r.requests))
	}}
	f := finding(run(t, atURL(listen(t, s)), check.Options{}), "list-fails")
	if f == nil || !strings.Contains(f.Places[0].Detail, "500 pages") || s.requests > 1100 {
		t.Errorf("%+v after %d requests", f, s.requests)
	}
}

func TestAToolThatWritesIsCalledOnce(t *testing.T) {
	t.Parallel()
	for annotations, want := range map[string]int{`{"readOnlyHint":true}`: 2, `{"destructiveHint":false}`: 1} {
		s, calls := &server{tools: tool("annotations", annotations)}, 0
		s.fault = func(r *request) bool {
			if r.is("tools/call") {
				calls++
			}
			return false
		}
		target := atURL(listen(t, s))
		calling(&target)
		if run(t, target, check.Options{}); calls != want {
			t.Errorf("%s: %d calls, want %d", annotations, calls, want)
		}
	}
}

func TestSeveralCausesAreNamedAtOnce(t *testing.T) {
	t.Parallel()
	r := run(t, faulty(func(r *request) bool {
		lost := r.session() != "" && !r.is("initialize") && r.requests%2 == 0
		picky := r.URL.Path != "/mcp" || r.m.Params.Get("sessionContext") != nil || r.is("tools/list") && r.Header.Get(header.Version) == ""
		return lost && r.refuse(404, "") || picky && r.refuse(400, "")
	})(t), check.Options{})
	if want := []string{"version-header", "extra-fields", "trailing-slash", "session-lost"}; !slices.Equal(ids(r), want) {
		t.Errorf("got %v, want %v", ids(r), want)
	}
}

func TestARefusedPingIsNoLostSession(t *testing.T) {
	t.Parallel()
	ready := map[string]bool{}
	for name, fault := range map[string]func(*request) bool{
		"too early": func(r *request) bool {
			ready[r.session()] = ready[r.session()] || r.is("notifications/initialized")
			return r.is("ping") && !ready[r.session()] && r.refuse(400, "the session is not initialized")
		},
		"unknown": func(r *request) bool { return flushes(r) || r.is("ping") && r.refuse(404, "unknown method") },
	} {
		if r := run(t, faulty(fault)(t), check.Options{}); r.Findings != nil {
			t.Errorf("%s: found %v", name, ids(r))
		}
	}
}

func TestRepliesToCopilotStudioAreValidated(t *testing.T) {
	t.Parallel()
	for want, fault := range map[string]func(*request) bool{
		"lacks tools": func(r *request) bool {
			return r.is("tools/list") && strings.HasPrefix(r.UserAgent(), "CopilotStudio") && r.reply(`{"tools":null}`)
		},
		"text/plain": func(r *request) bool {
			if r.is("tools/list") { // as a handler that forgets the header does
				fmt.Fprintf(r.w, `{"jsonrpc":"2.0","id":%s,"result":{"tools":[%s]}}`, r.m.ID, goodTool)
			}
			return r.is("tools/list")
		},
	} {
		r := run(t, faulty(fault)(t), check.Options{})
		if f := finding(r, "invalid-message"); f == nil || !strings.Contains(f.Places[0].Detail, want) {
			t.Errorf("want %q, and found %+v", want, r.Findings)
		}
	}
}

func TestARateLimitIsNoFault(t *testing.T) {
	t.Parallel()
	r := run(t, refusing(429, func(r *request) bool { return r.opened > 4 && r.is("initialize") })(t), check.Options{})
	if r.Findings != nil || r.Skipped == nil {
		t.Errorf("found %v, and skipped %q", ids(r), r.Skipped)
	}
}

func TestAHeldBackListenIsBuffered(t *testing.T) {
	t.Parallel()
	r := run(t, realServer(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get(header.Method) != mcp.MethodListen {
			return false
		}
		_, _ = new(bytes.Buffer).ReadFrom(r.Body)
		<-r.Context().Done()
		return true
	}).with(impatient)(t), check.Options{})
	if finding(r, "buffered-stream") == nil {
		t.Errorf("got %v", ids(r))
	}
}

func TestNoCredentialIsShown(t *testing.T) {
	t.Parallel()
	url := listen(t, &server{fault: func(r *request) bool {
		everything := fmt.Sprint(r.Header.Get("Authorization"), " ", r.URL.RawQuery, " ", r.session(), " ", r.Header.Get("X-Pin"))
		r.tools = tool("description", quoted("Args:\n"+everything), "annotations", `{"readOnlyHint":true}`)
		return (r.URL.Path != "/mcp" || strings.Contains(r.body, `"id":null`)) && r.refuse(400, "bad: "+everything)
	}})
	target := atURL(strings.Replace(url, "//", "//user:pa55word@", 1) + "?code=qu3ry%2Bsecret")
	withKey(&target)
	target.Options.Header.Set("X-Pin", "7391")
	e, err := probe.Run(t.Context(), target)
	if err != nil {
		t.Fatal(err)
	}
	r := check.Run(e, check.Options{})
	shown, _ := jsonx.Marshal(r)
	html := bytes.NewBuffer(shown)
	if err := page.Write(html, "shop", r); err != nil || !strings.Contains(html.String(), "bad: Bearer [hidden]") {
		t.Fatalf("%v: %s", err, shown)
	}
	for _, secret := range []string{"k3y-", "pa55", "qu3ry", "s3ss10n", " 7391"} {
		if strings.Contains(html.String(), secret) {
			t.Errorf("%s is shown", secret)
		}
	}
}

func TestARedirectIsNotFollowedElsewhere(t *testing.T) {
	t.Parallel()
	elsewhere := new(server)
	to := listen(t, elsewhere)
	r := run(t, faulty(func(r *request) bool {
		http.Redirect(r.w, r.Request, to, http.StatusTemporaryRedirect)
		return true
	}).with(withKey)(t), check.Options{})
	if elsewhere.requests > 0 || finding(r, "unreachable") == nil {
		t.Errorf("%d requests went elsewhere; found %v", elsewhere.requests, ids(r))
	}
}

func TestEachHostIsHeldToItsOwnList(t *testing.T) {
	t.Parallel()
	listed := `{"tools":[` + tool("inputSchema", `{"type":"object","properties":{"n":{"type":["integer","null"],"exclusiveMinimum":0,"description":"How many to buy"}}}`) + `]}`
	h := portable.Middleware(mcp.HandlerFunc(func(_ context.Context, req *mcp.Request) (mcp.Object, error) {
		if req.Method == mcp.MethodDiscover {
			return mcp.ParseObject([]byte(`{"capabilities":{"tools":{}},"instructions":"Orders."}`))
		}
		return mcp.ParseObject([]byte(listed))
	}), false)
	e, err := probe.Handler(t.Context(), h, mcp.Request{})
	if err != nil {
		t.Fatal(err)
	}
	if r := check.Run(e, check.Options{}); !slices.Equal(ids(r), []string{"type-array"}) || check.HostNames(r.Findings[0].Hosts) != "gemini" {
		t.Errorf("got %+v", r.Findings)
	}
	if r := check.Run(e, check.Options{Hosts: []portable.Host{portable.CopilotStudio}}); r.Findings != nil {
		t.Errorf("for Copilot Studio: %v", ids(r))
	}
}

func saved(tb testing.TB, tools ...string) *probe.Evidence {
	c, err := catalog.Parse([]byte("[" + strings.Join(tools, ",") + "]"))
	if err != nil {
		tb.Fatal(err)
	}
	return &probe.Evidence{Catalog: c}
}

func TestAnyValueInAnyMemberIsSurvived(t *testing.T) {
	t.Parallel()
	values := []string{`null`, `7`, `true`, `""`, `[]`, `{}`, `[null]`, `{"type":null}`, `{"type":"object","properties":[]}`, `{"type":"object","properties":{"":null,"0":7}}`}
	for _, member := range []string{"name", "description", "inputSchema", "outputSchema", "annotations", "_meta"} {
		for _, value := range values {
			r := check.Run(saved(t, tool(member, value), otherTool), check.Options{})
			if err := page.Write(new(bytes.Buffer), "list", r); err != nil || value == "7" && r.Count(check.Error) == 0 {
				t.Errorf("%s as %s: %v, %v", member, value, ids(r), err)
			}
		}
	}
}

func TestTheMapKeepsFamiliesTogether(t *testing.T) {
	t.Parallel()
	var tools []string
	for i, subject := range []string{"invoice", "parcel", "refund", "invoice", "parcel", "refund", "invoice"} {
		tools = append(tools, tool("name", fmt.Sprintf(`"%s_%d"`, subject, i), "description", quoted("Work on one "+subject)))
	}
	names := check.Run(saved(t, tools...), check.Options{}).Map().Names
	if len(names) != 7 || len(slices.CompactFunc(slices.Clone(names), func(a, b string) bool { return a[0] == b[0] })) != 3 {
		t.Errorf("got %v", names)
	}
}

// large is a catalogue whose words are as unevenly common as a language's.
func large(tb testing.TB, n int) *probe.Evidence {
	random := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 4, 4000)
	say := func(n int, between string) string {
		words := make([]string, n)
		for i := range words {
			words[i] = fmt.Sprintf("w%xo", random.Uint64())
		}
		return strings.Join(words, between)
	}
	tools := make([]string, n)
	for i := range tools {
		tools[i] = tool("name", fmt.Sprintf(`"%s_%d"`, say(3, "_"), i), "description", quoted(say(40, " ")), "inputSchema", fmt.Sprintf(
			`{"type":"object","properties":{"a%s":{"type":"string"},"b%s":{"type":["integer","null"],"description":%q},"c%s":{"enum":["x","y"],"description":%q}}}`,
			say(1, ""), say(1, ""), say(12, " "), say(1, ""), say(12, " ")))
	}
	return saved(tb, tools...)
}

func TestThePageIsBounded(t *testing.T) {
	t.Parallel()
	var html bytes.Buffer
	if err := page.Write(&html, "list", check.Run(large(t, 400), check.Options{})); err != nil {
		t.Fatal(err)
	}
	if names := strings.Count(html.String(), `<text class="name`); names != 200 || html.Len() > 2e6 {
		t.Errorf("%d names in %d bytes", names, html.Len())
	}
}

func Benchmark5000Tools(b *testing.B) {
	e := large(b, 5000)
	for b.Loop() {
		check.Run(e, check.Options{})
	}
}
