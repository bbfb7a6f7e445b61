package page_test

import (
	"bytes"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kedge-mcp/kedge/internal/catalog"
	"github.com/kedge-mcp/kedge/internal/check"
	"github.com/kedge-mcp/kedge/internal/check/page"
	"github.com/kedge-mcp/kedge/internal/check/probe"
	"github.com/kedge-mcp/kedge/internal/jsonx"
	"github.com/kedge-mcp/kedge/internal/testenv"
	"github.com/kedge-mcp/kedge/mcp"
)

const markup = `</title></pre></text><img src=/x><b id=bold>"'&amp;`

// report has markup wherever a server's text can go, and 200 tools.
func report(t *testing.T) *check.Report {
	tools := []string{fmt.Sprintf(`{"name":%q,"description":%q,"inputSchema":{"type":"object","properties":{%[1]q:{}}}}`, markup, markup+"\nArgs:")}
	for i := range 199 {
		tools = append(tools, fmt.Sprintf(`{"name":"harbour_office_family%d_member%d","description":"Serves family%[1]d."}`, i%40, i))
	}
	c, err := catalog.Parse([]byte("[" + strings.Join(tools, ",") + "]"))
	if err != nil {
		t.Fatal(err)
	}
	c.Server = mcp.Implementation{Name: markup + "\u202e"}
	return check.Run(&probe.Evidence{
		Catalog: c, Caller: "Copilot Studio", Skipped: []string{markup}, Capabilities: []string{markup},
		Faults: map[probe.Fault][]string{probe.NullID: {markup}},
		Steps: []probe.Step{
			{Request: "GET metadata", Reply: strings.Repeat("long ", 100), ToIssuer: true},
			{Request: "notifications/initialized"},
			{Request: "tools/list", Reply: markup, Failed: true},
		},
	}, check.Options{})
}

// frame shows the page at the width of a laptop and then of a phone, and writes
// down what the browser made of it.
const frame = `<!doctype html><link rel="icon" href="data:,"><iframe src="/report" width="1200" height="800" onload="measure(this)"></iframe><output></output>
<script>
function measure(frame) {
  const page = frame.contentDocument, all = s => [...page.querySelectorAll(s)], box = e => e.getBoundingClientRect();
  const names = all('.name'), sideways = () => page.documentElement.scrollWidth > page.documentElement.clientWidth;
  const seen = {
    Foreign: all('script, img, #bold').length,
    Server: page.querySelector('dd').textContent,
    Arrows: all('.arrow').length,
    Findings: all('article').length,
    Names: names.length,
    Crowded: names.filter((e, i) => box(e).height < 11 || i > 0 && box(e).top < box(names[i - 1]).bottom - 1).length,
    Clipped: all('svg text').filter(e => box(e).left < box(e.closest('svg')).left || box(e).right > box(e.closest('svg')).right).length,
    Colours: new Set(all('.cells').filter(e => e.getBBox().height > 0).map(e => frame.contentWindow.getComputedStyle(e).fill)).size,
    Sideways: sideways(),
  };
  frame.width = 380;
  seen.Sideways ||= sideways();
  document.querySelector('output').textContent = JSON.stringify(seen);
}
</script>`

type rendering struct {
	Foreign, Arrows, Findings, Names, Crowded, Clipped, Colours int
	Server                                                      string
	Sideways                                                    bool
}

func TestInChromium(t *testing.T) {
	r := report(t)
	var written bytes.Buffer
	if err := page.Write(&written, markup, r); err != nil {
		t.Fatal(err)
	}
	var strays atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch req.URL.Path {
		case "/":
			fmt.Fprint(w, frame)
		case "/report":
			fmt.Fprint(w, written.String())
		default:
			strays.Add(1)
		}
	}))
	defer server.Close()

	dom := chromium(t, server.URL)
	output := regexp.MustCompile(`<output>(.+)</output>`).FindSubmatch(dom)
	var got rendering
	if output == nil || jsonx.Unmarshal([]byte(html.UnescapeString(string(output[1]))), &got) != nil {
		t.Fatalf("the page was not measured: %s", dom)
	}
	want := rendering{Server: markup + `\u202e`, Arrows: 5, Findings: len(r.Findings), Names: 200, Colours: max(got.Colours, 1)}
	if got != want || strays.Load() > 0 {
		t.Errorf("got  %+v, with %d other requests\nwant %+v", got, strays.Load(), want)
	}
}

// chromium returns the document at url, once it has loaded.
func chromium(t *testing.T, url string) []byte {
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + t.TempDir(), "--dump-dom", url,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // without which it refuses root
	}
	var log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "chromium"), args...)
	cmd.Stderr = &log
	dom, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &log)
	}
	return dom
}
